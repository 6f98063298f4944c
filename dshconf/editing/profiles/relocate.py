"""Make a copied profile speak of itself, where its files named the original."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from dshconf.composition.patches import as_path, inserted_rows
from dshconf.editing.plan import to_bytes, to_text
from dshconf.editing.scaffold import package_name
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.installation.home.profiles import BUNDLES_KEY, PATCH_FILE, ProfileFolder
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value, children, same, value_at


def relocate(folder: Path, origin: ProfileFolder, final: Path) -> None:
    """Rewrite a copied profile in `folder` for its `final` place. A file that cannot be read stays as copied."""
    if origin.problem is None:
        _manifest(folder / "package.json", origin, final)
    if (folder / PATCH_FILE).is_file():
        with contextlib.suppress(UnreadableError):
            _patch(folder / PATCH_FILE, origin)


def _inside(path: str, base: Path, origin: ProfileFolder) -> str | None:
    """A path from `base` that leads into the original, as one that starts at the profile."""
    full = Path(os.path.normpath(base / path))
    roots = (origin.directory, Path(os.path.realpath(origin.directory)))
    return next((f"./{full.relative_to(root).as_posix()}" for root in roots if full.is_relative_to(root)), None)


def _manifest(file: Path, origin: ProfileFolder, final: Path) -> None:
    text = to_text(file.read_bytes())
    old = new = json.loads(text)
    if old.get("name") == package_name(origin.name):
        new = with_value(new, ("name",), package_name(final.name))
    if origin.notices:  # dsh mends an outdated list only under the shipped name
        new = with_value(new, BUNDLES_KEY, [listed.name for listed in origin.bundles])
    source, copy = Path(os.path.realpath(origin.directory)), Path(os.path.realpath(final))
    for name, spec in children(value_at(old, "dependencies")):
        if isinstance(spec, str) and (local := re.fullmatch(r"(link:|file:)(?!//)(.+)", spec)):
            path = local[2]
            if os.path.isabs(path) or path.startswith(".."):
                outside = path if source.parent == copy.parent else os.path.normpath(source / path)
                new = with_value(new, ("dependencies", name), local[1] + (_inside(path, source, origin) or outside))
    file.write_bytes(to_bytes(Splicer(text, is_json=True).revise((), old, new).text))


def _patch(file: Path, origin: ProfileFolder) -> None:
    """A plugin outside its profile cannot import dsh's packages, so a full path to the original would break it."""
    data = file.read_bytes()
    old, new = (read_yaml(decode(data), None).value for _ in range(2))
    rows: list[Value] = [row for _, patch in children(new) if isinstance(patch, dict) for row in inserted_rows(patch)]
    for row in rows:
        if isinstance(name := value_at(row, "name"), str):
            path = as_path(name)
            if os.path.isabs(path) or path.startswith("../"):
                row["name"] = _inside(path, origin.directory, origin) or name
    changed = to_bytes(Splicer.of(to_text(data)).revise((), old, new).text)
    if same(read_yaml(decode(changed), None).value, new):
        file.write_bytes(changed)
