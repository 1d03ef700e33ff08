"""Features of a song's social tags."""
