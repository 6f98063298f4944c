"""Make the removal of a bundle last, and record that it was meant.

Some versions of dsh list every bundle under `dependencies` again after each install. They pass over
`optionalDependencies`, whose packages pnpm keeps all the same.
"""

from __future__ import annotations

from dshconf.editing.text.keys import with_value
from dshconf.home.profiles import DEPENDENCY_SECTIONS, DOCTOR_KEY, REMOVED_KEY
from dshconf.home.stack import Stack
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, value_at

_REQUIRED, _OPTIONAL = DEPENDENCY_SECTIONS


def with_removal(manifest: Mapping, name: str, stack: Stack) -> Mapping:
    """Record the version that is taken off, so that `check` speaks up again once another one is installed."""
    if stack.runtime.behaviour.relists_bundles:
        manifest = _moved(manifest, name, _REQUIRED, _OPTIONAL)
    own = stack.texts.optional_manifest(stack.profile.directory / "node_modules" / name / "package.json")
    if value_at(own, "dsh", "bundle") is not ABSENT:
        manifest = with_value(manifest, (*REMOVED_KEY, name), own.get("version"))
    return manifest


def with_reason(manifest: Mapping, name: str, reason: str | None, names: list[Value]) -> Mapping:
    """Record why `doctor` takes a bundle off `names`. Without a reason it is the user's choice, for good."""
    if reason is None:
        return _without(manifest, (*DOCTOR_KEY, name))
    later = names[names.index(name) + 1 :] if name in names else []
    record: Mapping = {"reason": reason, "before": later[0] if later else None}
    with_record: Mapping = with_value(manifest, (*DOCTOR_KEY, name), record)
    return with_record


def without_removal(manifest: Mapping, name: str) -> Mapping:
    manifest = _without(_moved(manifest, name, _OPTIONAL, _REQUIRED), (*DOCTOR_KEY, name))
    return _without(manifest, (*REMOVED_KEY, name))


def without_package(manifest: Mapping, name: str) -> Mapping:
    """Take out every mention of a package, apart from the bundle list."""
    return _without(without_removal(manifest, name), (_REQUIRED, name))


def _moved(manifest: Mapping, name: str, source: str, target: str) -> Mapping:
    spec = value_at(manifest, source, name)
    if spec is ABSENT:
        return manifest
    return _without(with_value(manifest, (target, name), spec), (source, name))


def _without(manifest: Mapping, path: KeyPath) -> Mapping:
    """Remove a key, and each mapping above it that this leaves empty. dsh's manifests always have `dependencies`."""
    if value_at(manifest, *path) is ABSENT:
        return manifest
    rest: Mapping = with_value(manifest, path, ABSENT)
    above = path[:-1]
    if above and above != (_REQUIRED,) and value_at(rest, *above) == {}:
        return _without(rest, above)
    return rest
