"""Features of a song's lyrics."""
