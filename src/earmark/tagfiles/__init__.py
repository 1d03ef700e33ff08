"""A file's own tags: reading and writing."""
