"""Changes to the user's files: a planner proves one on text, and `transaction` writes it."""
