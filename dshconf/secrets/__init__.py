"""Which values are secrets, and their masking."""
