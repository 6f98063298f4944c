"""The preset folders of 0.1.x. From 0.2.1 on, presets are rows and these folders are ignored."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.layers import Layer, Source
from dshconf.composition.patches import anchor_names
from dshconf.home.stack import Stack
from dshconf.runtime.files import File, is_file, join, list_dir
from dshconf.runtime.roles import SAVED_PRESET
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value, value_at

USER_FOLDER = ".agent-presets"
MOVED_FOLDER = "presets"  # in the profile, since only there can a plugin of a preset import dsh's packages
ROWS_FILE, ABOUT_FILE = "agent.cordis.yml", "preset.yml"


@frozen
class PresetFolder:
    """A preset's rows, as a layer that inserts them."""

    id: str
    layer: Layer


def preset_files(root: File) -> dict[str, File]:
    folders = (folder for folder in list_dir(root) if re.fullmatch(r"[a-z0-9][a-z0-9-]*", folder.name))
    return {folder.name: folder / ROWS_FILE for folder in folders if is_file(folder / ROWS_FILE)}


def load_preset_folders(stack: Stack, roster_config: Value) -> list[PresetFolder]:
    """Load shipped presets, then the roster's own roots, then the home's. The first of an id wins."""
    runtime = stack.runtime
    roots: list[tuple[str | None, File]] = []
    if runtime.behaviour.shipped_presets and value_at(roster_config, "includeShippedRoot") is not False:
        package, folder = runtime.behaviour.shipped_presets
        roots += [(package, join(directory, folder)) for directory in runtime.lookup(package)][:1]
    configured = value_at(roster_config, "roots")
    for root in configured if isinstance(configured, list) else ():
        if isinstance(path := value_at(root, "path"), str):
            roots.append((None, runtime.machine.expand(path)))
    if value_at(roster_config, "includeUserRoot") is not False:
        roots.append((None, stack.selection.home / USER_FOLDER))
    found: dict[str, PresetFolder] = {}
    for owner, directory in roots:
        for name, file in preset_files(directory).items():
            if name not in found:
                found[name] = PresetFolder(name, _layer(name, owner, file, stack))
    return list(found.values())


def old_roster_config(stack: Stack) -> Value:
    """Return the config that the user's patches give the roster of 0.1.x, whether or not this dsh has that row."""
    patches = (patch for layer in stack.layers if layer.is_users for patch in layer.patches)
    configs = [patch["config"] for patch in patches if patch.get("id") == SAVED_PRESET and "config" in patch]
    return configs[-1] if configs else None


def _layer(preset: str, package: str | None, file: File, stack: Stack) -> Layer:
    layer = Layer(package or str(file), "bundle" if package else "home", "loaded", (str(file),))
    try:
        document = read_yaml(stack.texts.read(file), stack.runtime.patch_parser)
        if not isinstance(document.value, list):
            cause = msg("this file is not a list of rows")
            raise UnreadableError("not-a-patch-list", cause, msg("start each with `- `"), 1)
    except UnreadableError as error:
        message = msg('{cause}; preset "{preset}" will not mount', cause=error.cause, preset=preset)
        problem = Finding(error.rule_id, "warning", message, error.hint, Location(layer.name, str(file), error.line))
        return replace(layer, status="skipped", problems=(problem,))
    patches = [{"insert": document.value}]
    if isinstance(file, Path):  # a preset's `./x.js` lies beside it
        anchor_names(patches, str(file), absolute=False)
    return replace(layer, sources=(Source(str(file), replace(document, value=patches)),))
