"""Keep the states of a profile, compare with one, and plan the way back to it."""
