"""The results of experiments, as numbers and as a figure."""
