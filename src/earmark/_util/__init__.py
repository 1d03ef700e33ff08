"""Hashing, atomic files, workers, text and array types."""
