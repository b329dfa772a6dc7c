"""Scoring memories and running experiments: the lab's measures joined to corpora and the learner."""
