"""Text to values with positions, and back."""
