"""The terminal interface: a view over the same code as the commands, with no rules of its own."""
