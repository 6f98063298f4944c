"""Read a dsh home: profiles, patch files, presets, settings and `.env` files."""
