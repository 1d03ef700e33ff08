"""The review app: a local server over the library's functions, and its page."""
