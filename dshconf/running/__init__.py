"""Everything that starts the real runtime."""
