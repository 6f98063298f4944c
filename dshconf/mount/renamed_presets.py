"""Tell the former name of a shipped preset from a preset of the user's own that has that name."""

from __future__ import annotations

from dshconf.composition.layers import Layer
from dshconf.home.preset_folders import USER_FOLDER, old_roster_config
from dshconf.home.stack import Stack
from dshconf.plugins.installed_packages import peek_bundle
from dshconf.runtime.files import exists
from dshconf.runtime.roles import RENAMED_PRESETS
from dshconf.syntax.values import children, leaves, value_at


def renamed_preset(stack: Stack, name: str) -> str | None:
    """Return what dsh now calls a preset that is missing. None if the name may mean one that failed to load."""
    if name not in RENAMED_PRESETS:
        return None
    roots = [stack.selection.home / USER_FOLDER]
    for _, root in children(value_at(old_roster_config(stack), "roots")):
        if isinstance(path := value_at(root, "path"), str):
            roots.append(stack.runtime.machine.expand(path))
    if any(exists(root / name) for root in roots):
        return None
    if any(_may_define(stack, layer, name) for layer in stack.layers if not layer.is_shipped):
        return None
    return RENAMED_PRESETS[name]


def _may_define(stack: Stack, layer: Layer, name: str) -> bool:
    if layer.kind == "bundle" and layer.status != "loaded":
        layer = peek_bundle(stack, layer.name)
    if layer.status in ("skipped", "broken"):
        return True
    return any(path[-2:] == ("config", "id") and value == name for path, value in leaves(list(layer.patches)))
