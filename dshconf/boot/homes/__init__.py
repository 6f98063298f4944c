"""Build the temporary homes that dsh boots in: shadow, replica and isolated."""
