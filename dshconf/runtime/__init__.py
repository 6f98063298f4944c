"""Find a dsh, and read what it is: its version's behaviours and its catalog of plugins."""
