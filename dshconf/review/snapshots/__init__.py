"""Record a profile for review, load such a record, and compare two."""
