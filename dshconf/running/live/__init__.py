"""Watch a real boot from the inside."""
