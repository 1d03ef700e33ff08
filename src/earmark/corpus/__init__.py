"""Songs and their own labels, from folders, tables, benchmarks and playlists."""
