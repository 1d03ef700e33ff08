"""A learned library: its index, its tags as they stand, and rankings of its songs."""
