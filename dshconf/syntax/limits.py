"""The limits on the input that dshconf takes. docs/limits.md states the same figures."""

FILE_BYTES = 8 * 1024 * 1024
FILE_VALUES = 300_000
NESTING = 100  # js-yaml's own limit; we also hold the depth reached through aliases to it
GROUP_NESTING = NESTING // 2  # a group is two levels, and patches can nest groups without end
EXPANDED_VALUES = 200_000  # values that aliases add to one file, or to the composed rows
EXPANDED_CHARACTERS = 32 * 1024 * 1024
DAMAGED_CHARACTERS = 1024 * 1024  # of a file that libyaml refuses; js-yaml and salvage are far slower
DAMAGED_ENTRIES = 200  # of one file; the rest of it is then not read
EXPRESSION_SECONDS = 0.1  # processor time for one !!js expression
EXPRESSIONS_SECONDS = 0.7  # time that the slow expressions of one run may waste together
EXPRESSION_BYTES = 64 * 1024 * 1024
EXPRESSION_RESULT_CHARACTERS = 1024 * 1024
SCRIPT_TOKENS = 600_000  # words and signs of JavaScript that are parsed at once: over 1 MB, if minified
ENV_CHARACTERS = 1024 * 1024  # of a .env; systems pass a program little more than this
LEGIBLE_BUNDLES = 200  # names that are made out in a manifest that does not parse
PACKAGE_BYTES = 256 * 1024 * 1024  # of a previewed archive, unpacked, or folder
PACKAGE_FILES = 50_000
REACHED_FILES = 5000  # that are followed from one row, outside installed packages
MCP_SERVERS = 200  # in one imported file
PRESET_FILES, PRESET_BYTES = 500, 8 * 1024 * 1024  # beside the rows of an old preset, which `migrate` copies
CHECKPOINT_FILES, CHECKPOINT_BYTES = 2000, 32 * 1024 * 1024
INSTALL_SECONDS = 300.0  # for pnpm to fetch a previewed package
PACK_SECONDS = 30.0  # for pnpm to pack the empty stand-ins of a bundle's files
MEASURE_SECONDS = 13.0  # for all the dumps that measure a dsh which was not tested
BOOT_SECONDS = 60.0  # for a trial boot, unless the user gives another time
CATALOG_SECONDS = 600.0  # likewise, for building a catalog
