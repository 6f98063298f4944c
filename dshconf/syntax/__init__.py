"""Parse text into values with positions, and write values as text."""
