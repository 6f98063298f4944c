"""What earlier boots showed, kept in the private cache. It gives hints, and no verdict rests on it."""
