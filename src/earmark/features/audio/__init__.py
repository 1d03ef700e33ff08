"""Features of a song's audio."""
