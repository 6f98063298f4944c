"""The command line: one module a command, with no rules of its own."""
