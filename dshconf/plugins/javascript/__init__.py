"""Read JavaScript without running it."""
