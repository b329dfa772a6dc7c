"""Measures of a lexicon against what was really said and shown."""
