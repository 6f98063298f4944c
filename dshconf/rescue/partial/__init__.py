"""Split a broken profile into the parts that can still be used."""
