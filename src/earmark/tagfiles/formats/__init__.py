"""The bytes of each format of tag."""
