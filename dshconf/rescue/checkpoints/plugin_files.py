"""Which files belong to a local plugin, so that a restore may write them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dshconf.composition.patches import is_path
from dshconf.composition.rows import Row
from dshconf.fs.folders import resolved
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.plugins.reach.model import Reach
from dshconf.plugins.script_cache import cached_answer
from dshconf.rescue.checkpoints.state import PathNames, is_in_home
from dshconf.runtime.roles import INCLUDE_PLUGINS
from dshconf.syntax.values import leaves, value_at

_QUOTED_FILE = re.compile(rb"""["'`]([\w@./-]{1,200}\.\w{1,4})["'`]""")


def local_rows(inspection: Inspection) -> Iterator[Row]:
    """Yield the user's own rows that name a plugin or an included list by its path."""
    bundles = {layer.name for layer in inspection.stack.layers if layer.bundle}
    for row in inspection.composed_rows:
        is_local = row.name in INCLUDE_PLUGINS or is_path(row.name or "")
        if is_local and row.origin.layer not in bundles:
            yield row


def plugin_files(stack: Stack, reach: Reach, names: PathNames) -> list[Path]:
    """List what a plugin loads, its own manifests, and the scripts in the home that its code names, such as workers."""
    files = list(reach.loaded)
    helpers = {file for file in reach.mentioned if is_in_home(names.of(file))}
    for file in files:  # the list grows meanwhile
        if not helpers:
            break
        for name in cached_answer(stack, file, "quoted files", quoted_files) or ():
            helper = resolved(file.parent / name)
            if helper in helpers:
                helpers.remove(helper)
                files.append(helper)
    for manifest, entry in reach.manifests.items():
        if is_in_home(names.of(manifest)) or _is_own_manifest(stack, manifest, resolved(entry)):
            files.append(manifest)
    return files


def quoted_files(text: str) -> list[str]:
    """List the strings in a script's code that are nothing but the name of a file."""
    from dshconf.plugins.javascript.module import JsModule

    module, names = JsModule(text.encode()), []
    for found in _QUOTED_FILE.finditer(module.source):
        token = module.node_at(found.start(1))
        if token and token.type == "string_fragment" and token.text == found[1]:
            names.append(found[1].decode())
    return names


def _is_own_manifest(stack: Stack, manifest: Path, entry: Path) -> bool:
    """Tell a plugin's package.json from that of a project in which the plugin merely lies."""
    fields = stack.texts.optional_manifest(manifest)
    for _, main in leaves([value_at(fields, "main"), value_at(fields, "exports")]):
        if isinstance(main, str) and Path(os.path.normpath(manifest.parent / main)) == entry:
            return True
    return manifest.parent == entry.parent and not any(key in fields for key in ("main", "exports", "scripts"))
