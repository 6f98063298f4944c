"""The search of `doctor`: apply remedies to a profile in memory, try the result, and go on until dsh works."""
