"""Features of a song's cover."""
