"""Bring what an older dsh left in a home into the form that this one reads."""
