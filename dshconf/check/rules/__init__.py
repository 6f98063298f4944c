"""The rules of `check`, one a file. A rule's docstring is its published page, and its examples are run as tests.

An example is a heading, `Bad:` or `Good:`, and fenced files. The heading may give the arguments of `check`, as in
`Bad (web):`; they are `sdk` otherwise. A fence may name a path below the profile's folder, and then an encoding or
`removed`; the path is cordis.patch.yml otherwise. The good example starts from the bad one's files.
"""

from importlib import import_module
from types import ModuleType

SECTIONS = {
    "Unreadable files": (
        "yaml-syntax",
        "list-already-ended",
        "empty-patch-file",
        "not-a-patch-list",
        "insert-not-a-list",
        "unquoted-value",
        "tab-indentation",
        "full-width-punctuation",
        "wrong-encoding",
        "manifest-bom",
        "invalid-json",
        "launch-only-variable",
        "unreadable-file",
        "beyond-dshconf",
        "alias-expansion",
    ),
    "Read, but not as meant": (
        "text-as-boolean",
        "unquoted-expression",
        "wrong-js-tag",
        "unfilled-placeholder",
        "merge-key",
        "unknown-patch-key",
        "ignored-beside-insert",
        "entry-list",
        "expression-throws",
        "invalid-shape",
    ),
    "Patches with no effect": (
        "unknown-target",
        "name-mismatch",
        "not-a-group",
        "unreachable-row",
        "preset-twin",
        "overridden-patch",
        "redundant-patch",
    ),
    "Configs": ("dropped-config-keys", "invalid-config", "misspelt-config-key", "missing-command", "permission-fails"),
    "Duplicates": ("duplicate-id", "duplicate-plugin", "duplicate-service", "duplicate-tool"),
    "Bundles and packages": (
        "bundle-not-installed",
        "not-a-bundle",
        "bundle-patch-missing",
        "unpublished-file",
        "incompatible-version",
        "ignored-exemption",
        "unlisted-bundle",
        "unused-package",
        "missing-base-bundle",
        "missing-app-bundle",
        "bundle-order",
        "repeated-bundle",
        "outdated-bundle-list",
        "missing-plugin",
        "unreachable-import",
        "shadowed-package",
    ),
    "Services": ("missing-service", "lost-provider", "failed-at-boot"),
    "Presets": ("misplaced-row", "leaked-service", "duplicate-preset", "unknown-preset", "ignored-preset-folder"),
}
RULES = tuple(name for names in SECTIONS.values() for name in names)


def load_rule(name: str) -> ModuleType:
    """A module with a docstring and `check(subject)`."""
    return import_module(f"{__name__}.{name.replace('-', '_')}")
