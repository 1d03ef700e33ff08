"""Writing tags into a library's files: the plan, carrying it out, its journal, and undoing it."""
