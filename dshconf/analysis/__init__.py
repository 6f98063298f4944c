"""Answers, computed from facts that are handed in. Nothing here reads the disk."""
