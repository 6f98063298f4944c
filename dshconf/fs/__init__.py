"""Files, folders and links on every system, with their modes and owners."""
