"""Long-term memory: keeps experience in one SQLite file, and finds the lexicon in it by mutual information."""
