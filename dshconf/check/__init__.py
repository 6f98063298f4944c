"""Find the faults of a profile by its rules, and plan their fixes."""
