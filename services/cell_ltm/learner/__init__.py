"""The default method. docs/method.md explains it; method.py is where to start reading."""
