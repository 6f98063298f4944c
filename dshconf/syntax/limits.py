"""How much input dshconf takes on. docs/limits.md states the same figures."""

FILE_BYTES = 8 * 1024 * 1024
NESTING = 100  # js-yaml's own limit; we also hold the depth reached through aliases to it
EXPANDED_VALUES = 200_000  # values that aliases add to one file, or to the composed rows
EXPANDED_CHARACTERS = 32 * 1024 * 1024
