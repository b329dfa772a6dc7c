"""The API, one module for each of its subjects."""
