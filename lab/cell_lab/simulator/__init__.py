"""Toys, a caregiver and whole corpora, made from a seed."""
