"""The state of a profile: the exact bytes of what configures it, and what is installed."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import as_path
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.inspection import Inspection
from dshconf.installation.files import Texts, read_bytes
from dshconf.installation.home.credentials import CREDENTIALS_FILE
from dshconf.installation.home.preset_folders import MOVED_FOLDER, USER_FOLDER
from dshconf.installation.home.profiles import LOCK_FILE, PATCH_FILE, PNPM_SETTINGS, SETTINGS_FILE
from dshconf.installation.home.stack import Selection, load_stack
from dshconf.installation.packages.digests import shallow_digest
from dshconf.installation.packages.entry_points import split_specifier
from dshconf.installation.packages.script_files import script_files
from dshconf.installation.runtime.roles import INCLUDE_PLUGINS
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import as_text, value_at

MANIFEST, _EXEMPTIONS = "package.json", "compatibility.json"
_IN_PROFILE = (MANIFEST, LOCK_FILE, PNPM_SETTINGS, _EXEMPTIONS, PATCH_FILE)
_NEVER = ("node_modules", ".git", CREDENTIALS_FILE, ".npmrc")


class Content(NamedTuple):
    data: bytes
    mode: int


class Installed(NamedTuple):
    version: str | None
    digest: str


@dataclass(frozen=True)
class State:
    """A file goes by its path from the home, or if it lies outside by its absolute path."""

    runtime: str
    files: dict[str, Content]
    packages: dict[str, Installed]
    omitted: tuple[str, ...] = ()  # files that could not be read, or were past the limit


def fixed_files(selection: Selection) -> list[Path]:
    """List the files that configure a profile whatever they say. dsh rewrites some of them as it starts."""
    home = selection.home
    return [*(profile_dir(selection) / name for name in _IN_PROFILE), home / PATCH_FILE, home / SETTINGS_FILE]


def preset_folders(selection: Selection) -> tuple[Path, Path]:
    return selection.home / USER_FOLDER, profile_dir(selection) / MOVED_FOLDER


def with_files(state: State, selection: Selection, files: Iterable[Path]) -> State:
    """Add those of some files that exist, and that the state lacks."""
    found, omitted = dict(state.files), list(state.omitted)
    size = sum(len(content.data) for content in found.values())
    for file in files:
        name = (file.relative_to(selection.home) if file.is_relative_to(selection.home) else file).as_posix()
        if name in found or name in omitted or not os.path.lexists(file):
            continue
        try:
            if len(found) >= limits.CHECKPOINT_FILES or size + file.stat().st_size > limits.CHECKPOINT_BYTES:
                omitted.append(name)
            else:
                found[name] = Content(read_bytes(file), file.stat().st_mode & 0o777)
                size += len(found[name].data)
        except (UnreadableError, OSError):
            omitted.append(name)
    return replace(state, files=found, omitted=tuple(omitted))


def fixed_state(selection: Selection) -> State:
    return with_files(State(selection.runtime.version, {}, {}), selection, fixed_files(selection))


def capture(inspection: Inspection, fixed: State | None = None, *, like: State | None = None) -> State:
    """Read a profile's state, with the `fixed` files that were read earlier, and also all that `like` has."""
    selection = inspection.stack.selection
    others = [file for folder in preset_folders(selection) for file in _files_below(folder)]
    others += [*_local_code(inspection), *(selection.home / name for name in (like.files if like else ()))]
    known = set(fixed_files(selection))
    state = with_files(fixed or fixed_state(selection), selection, (file for file in others if file not in known))
    return replace(state, packages=dict(_packages(inspection, like.packages if like else ())))


def _is_kept(name: str) -> bool:
    return name not in _NEVER and not name.startswith((".env", ".dshconf-"))


def _files_below(top: Path) -> Iterator[Path]:
    for count, (parent, folders, names) in enumerate(os.walk(top, followlinks=True)):
        folders[:] = sorted(filter(_is_kept, folders)) if count < limits.CHECKPOINT_FILES else []
        yield from (Path(parent, name) for name in sorted(names) if _is_kept(name))


def _local_code(inspection: Inspection) -> Iterator[Path]:
    """Find the plugins and included lists that the user's own rows name, and the files that those load."""
    stack = inspection.stack
    bundles = {layer.name for layer in stack.layers if layer.bundle}
    tops = {Path(os.path.realpath(top)): top for top in (stack.profile.directory, stack.selection.home)}
    for row in inspection.composed_rows:
        name = as_text(value_at(row.data, "config", "path")) if row.name in INCLUDE_PLUGINS else row.name or ""
        is_local = row.name in INCLUDE_PLUGINS or name.startswith(("file:", "./", "../")) or os.path.isabs(name)
        if is_local and row.origin.layer not in bundles and "\0" not in name:
            for file in script_files(stack.profile.directory / as_path(name)):
                top = next((top for top in tops if file.is_relative_to(top)), None)
                below = file.relative_to(top) if top else file
                if all(map(_is_kept, below.parts)):
                    yield tops[top] / below if top else file


def _packages(inspection: Inspection, others: Iterable[str]) -> Iterator[tuple[str, Installed]]:
    """Find the profile's dependencies, its bundles and its rows' packages. Their own dependencies are in the lock."""
    stack = inspection.stack
    wanted = value_at(stack.profile.manifest, "dependencies")
    names = {*others, *(wanted if isinstance(wanted, dict) else ())}
    names |= {split_specifier(row.name)[0] for row in inspection.composed_rows if row.name and SCOPE not in row.name}
    folders = {name: stack.profile.directory / "node_modules" / name for name in names if name[:1] not in "./"}
    for layer in stack.layers:
        if layer.bundle and (found := layer.bundle.found) and found.anchor == "profile":
            folders[layer.name] = Path(found.directory)
    for name, folder in sorted(folders.items()):
        if os.path.isfile(folder / MANIFEST):
            version = stack.texts.optional_manifest(folder / MANIFEST).get("version")
            yield name, Installed(version if isinstance(version, str) else None, shallow_digest(folder))


def inspect_at(selection: Selection, state: State) -> Inspection:
    """Read a profile as a state has it, with the packages that are installed today."""
    stock = {"dsh": {"profile": {"bundles": selection.runtime.stock_bundles(selection.profile)}}}
    like_absent = {PATCH_FILE: "[]", _EXEMPTIONS: "{}", SETTINGS_FILE: "", MANIFEST: json.dumps(stock)}
    texts = Texts()
    for file in fixed_files(selection):
        name = file.relative_to(selection.home).as_posix()
        if name in state.files:
            texts.seen[str(file)] = decode(state.files[name].data)
        elif file.name in like_absent and name not in state.omitted and os.path.lexists(file):
            texts.seen[str(file)] = like_absent[file.name]
    return Inspection(load_stack(selection, texts))
