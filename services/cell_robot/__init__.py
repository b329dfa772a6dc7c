"""The robot: where it looks, how its arm gets there, its face and its voice."""
