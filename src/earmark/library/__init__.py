"""A collector's work on a library of music."""
