"""Training and evaluating the phoneme network."""
