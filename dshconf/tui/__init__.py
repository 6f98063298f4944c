"""The terminal interface: it calls the same operations as the commands, and has no rules of its own."""
