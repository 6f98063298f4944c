"""How much input dshconf takes on. docs/limits.md states the same figures."""

FILE_BYTES = 8 * 1024 * 1024
NESTING = 100  # js-yaml's own limit; we also hold the depth reached through aliases to it
EXPANDED_VALUES = 200_000  # values that aliases add to one file, or to the composed rows
EXPANDED_CHARACTERS = 32 * 1024 * 1024
EXPRESSION_SECONDS = 0.1  # processor time for one !!js expression
EXPRESSIONS_SECONDS = 0.7  # time that the slow expressions of one run may waste together
EXPRESSION_BYTES = 64 * 1024 * 1024
EXPRESSION_RESULT_CHARACTERS = 1024 * 1024
