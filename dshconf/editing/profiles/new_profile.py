"""`new`: a profile's folder, filled out of sight and then given its name in one step."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Location, Tell
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.patches import as_path, inserted_rows
from dshconf.editing.plan import Plan, inspect_with, to_bytes, to_text
from dshconf.editing.profiles.config_paths import ConfigPaths
from dshconf.editing.profiles.templates import check_template, fill_template, find_template
from dshconf.editing.scaffold import add_starters, package_name, profile_dir, starter_files
from dshconf.editing.store.history import History
from dshconf.editing.store.transaction import commit
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.editing.writes import current_bytes, move_folder
from dshconf.fs.atomic import leftovers, temporary_name
from dshconf.fs.copying import copy_for_good
from dshconf.fs.folders import remove_tree, resolved
from dshconf.fs.lock import locked
from dshconf.fs.owners import adopt_tree, make_folder
from dshconf.fs.privacy import no_more_open
from dshconf.home.profiles import BUNDLES_KEY, DEPENDENCY_SECTIONS, PATCH_FILE, ProfileFolder, check_name, profile_names
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.syntax.document import UnreadableError, decode, split_lines
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value, children, same, value_at

Fill = Callable[[Path], None]
# dsh writes these again at each boot, or holds them only while it writes.
_GENERATED = re.compile(r"cordis\.yml|package\.json\.lock.*|\.git|\.dshconf-.*\.tmp")
_OWN_FILES = ("package.json", PATCH_FILE, "compatibility.json", "pnpm-lock.yaml", "pnpm-workspace.yaml")
_INSTALL_RECORDS = ("package.json", "pnpm-lock.yaml", "node_modules/.modules.yaml")


@frozen(eq=False)
class NewProfile:
    selection: Selection  # of the profile to be
    source: str
    bundles: tuple[str, ...]
    fill: Fill  # writes its files into an empty folder, which is not yet in its final place

    @property
    def directory(self) -> Path:
        return profile_dir(self.selection)


def plan_new(selection: Selection, source: str, tell: Tell | None = None) -> NewProfile:
    """Plan a new profile. Each kind of source differs only in its bundles and its `fill`."""
    check_name(selection.profile, selection.runtime)
    _check_free(selection)
    runtime = selection.runtime
    if source not in (profiles := profile_names(selection.home, runtime)):
        check_name(source, runtime)
        template = find_template(source, profiles)
        check_template(template, runtime)
        fill = partial(fill_template, template, selection.profile, runtime)
        return NewProfile(selection, f"template:{template.name}", template.bundles, fill)
    origin = Inspection.load(replace(selection, profile=source, user_layers=False, overlays=())).stack.profile
    bundles = tuple(str(listed.name) for listed in origin.bundles)
    starters = {} if origin.exists else starter_files(selection.profile, bundles, runtime, source)
    paths = ConfigPaths(replace(selection, profile=source, overlays=()), selection.profile)
    fill = partial(_copy, origin, starters, profile_dir(selection), paths, tell)
    return NewProfile(selection, source, bundles, fill)


def create_profile(new: NewProfile, tell: Tell | None = None) -> Inspection:
    History.of(new.selection).prepare()  # so that no copy is made in vain
    profiles = new.directory.parent
    make_folder(profiles)
    for leftover in leftovers(profiles):
        remove_tree(leftover)
    # One level down, so that half a copy is never taken for a profile.
    folder = profiles / temporary_name() / "profile"
    try:
        folder.parent.mkdir(mode=0o700)  # a copy gets its mode only after its bytes
        folder.mkdir()
        new.fill(folder)
        adopt_tree(folder.parent)
        _check_free(new.selection)
        # The plan only gives the folder its name, so it has no rows to compare.
        empty = inspect_with(new.selection, [(new.directory / "package.json", b"{}")])
        writes = (move_folder(folder, new.directory),)
        commit(Plan(f"new --from {new.source}", empty, empty, writes, creates_profile=True), tell=tell)
    finally:
        remove_tree(folder.parent)
    return Inspection.load(new.selection)


def paths_to_source(new: NewProfile) -> Iterator[Finding]:
    """Name each line of the copy's patch that still leads into the source.

    Such a path was not rewritten, since it may be one that a plugin is to keep the agent away from.
    """
    file, source = new.directory / PATCH_FILE, profile_dir(replace(new.selection, profile=new.source))
    between = r"""(?:[/\\]+|["'], *["'])"""  # as in a path, or in the arguments of `join`
    places = (("profiles", new.source), ("..", new.source), resolved(source).parts[1:])
    spellings = "|".join(between.join(map(re.escape, parts)) for parts in places)
    pattern = re.compile(rf"(?:{spellings})(?![\w.-])", re.IGNORECASE if os.name == "nt" else 0)
    for number, line in enumerate(split_lines(decode(current_bytes(file) or b"")), 1):
        if pattern.search(line) and not line.lstrip().startswith("#"):
            message = msg(
                'this path still leads into "{profile}", so both profiles use the same files', profile=new.source
            )
            hint = msg("unless you mean that, point it into {folder} before you start the copy", folder=new.directory)
            yield Finding("shared-path", "warning", message, hint, Location(None, str(file), number))


def _check_free(selection: Selection) -> None:
    name, folder = selection.profile, profile_dir(selection)
    if selection.runtime.stock_bundles(name):
        message = msg('"{name}" is one of dsh\'s own profiles', name=name)
        raise refusal("profile-exists", message, msg("choose another name"))
    if os.path.lexists(folder):
        message = msg("{folder} already exists, and `new` never overwrites", folder=folder)
        raise refusal("profile-exists", message, msg("choose another name"))


def _copy(
    origin: ProfileFolder, starters: dict[str, bytes], final: Path, paths: ConfigPaths, tell: Tell | None, folder: Path
) -> None:
    """A shipped profile's folder can hold a patch and plugins before dsh adds the `starters` that it lacks."""
    if origin.directory.is_dir():
        _copy_folder(resolved(origin.directory), folder, resolved(final), tell)
    add_starters(starters, folder)
    _relocate(folder, origin, final, paths)


def _copy_folder(source: Path, folder: Path, final: Path, tell: Tell | None) -> None:
    """Under dsh's lock no install is half done. dsh waits only 2 s for it, so it is held just before and after."""

    def lock() -> contextlib.AbstractContextManager[None]:
        # Nobody can be installing into a read-only folder.
        return locked(source / "package.json", tell=tell) if os.access(source, os.W_OK) else contextlib.nullcontext()

    for file in (source / name for name in _OWN_FILES):
        if file.exists() and not file.is_file():
            message, place = msg("this is not a regular file, so nothing was created"), Location(None, str(file))
            raise refusal("unreadable-file", message, msg("put a regular file in its place"), place)
    with lock():
        records = {name: current_bytes(source / name) for name in _INSTALL_RECORDS}
    own = [source / name for name in _OWN_FILES if (source / name).is_file()]
    others = [entry.name for entry in source.iterdir() if entry not in own and not _GENERATED.fullmatch(entry.name)]
    copy_for_good(source, others, folder, final, tell)
    with lock():
        if changed := next((name for name, data in records.items() if current_bytes(source / name) != data), None):
            message = msg("the profile's packages were changed while it was being copied, so nothing was created")
            raise refusal("changed-meanwhile", message, msg("try again"), Location(None, str(source / changed)))
        for entry in own:
            # A linked dotfile is copied, or an edit of the new profile would change the old one.
            copy = Path(shutil.copy(entry, folder))
            mode = copy.stat().st_mode & 0o777 | 0o200
            copy.chmod(no_more_open(mode, entry, final / entry.name) if entry.is_symlink() else mode)
    folder.chmod(no_more_open(source.stat().st_mode & 0o777, source, final) | 0o700)


def _relocate(folder: Path, origin: ProfileFolder, final: Path, paths: ConfigPaths) -> None:
    """Make the copy in `folder` name its `final` place, not the original. An unreadable file stays as copied."""
    if origin.problem is None:
        _relocate_manifest(folder / "package.json", origin, final)
    if (folder / PATCH_FILE).is_file():
        with contextlib.suppress(UnreadableError):
            _relocate_patch(folder / PATCH_FILE, origin, paths)


def _inside(path: str, base: Path, origin: ProfileFolder) -> str | None:
    """A path from `base` that leads into the original, as one that starts at the profile."""
    full = Path(os.path.normpath(base / path))
    roots = (origin.directory, resolved(origin.directory))
    return next((f"./{full.relative_to(root).as_posix()}" for root in roots if full.is_relative_to(root)), None)


def _relocate_manifest(file: Path, origin: ProfileFolder, final: Path) -> None:
    text = to_text(file.read_bytes())
    old = new = json.loads(text)
    if old.get("name") == package_name(origin.name):
        new = with_value(new, ("name",), package_name(final.name))
    if origin.notices:  # dsh mends an outdated list only under the shipped name
        new = with_value(new, BUNDLES_KEY, [listed.name for listed in origin.bundles])
    source, copy = resolved(origin.directory), resolved(final)
    for section in DEPENDENCY_SECTIONS:
        for name, spec in children(value_at(old, section)):
            if isinstance(spec, str) and (local := re.fullmatch(r"(link:|file:)(?!//)(.+)", spec)):
                path = local[2]
                if os.path.isabs(path) or path.startswith(".."):
                    outside = path if source.parent == copy.parent else os.path.normpath(source / path)
                    new = with_value(new, (section, name), local[1] + (_inside(path, source, origin) or outside))
    file.write_bytes(to_bytes(Splicer(text, is_json=True).revise((), old, new).text))


def _relocate_patch(file: Path, origin: ProfileFolder, paths: ConfigPaths) -> None:
    """A plugin outside its profile cannot import dsh's packages, so a full path to the original would break it."""
    data = file.read_bytes()
    old, new = (read_yaml(decode(data), None).value for _ in range(2))
    rows: list[Value] = [row for _, patch in children(new) if isinstance(patch, dict) for row in inserted_rows(patch)]
    for row in rows:
        if isinstance(name := value_at(row, "name"), str):
            path = as_path(name)
            if os.path.isabs(path) or path.startswith("../"):
                row["name"] = _inside(path, origin.directory, origin) or name
    paths.relocate(new)
    changed = to_bytes(Splicer.of(to_text(data)).revise((), old, new).text)
    if same(read_yaml(decode(changed), None).value, new):
        file.write_bytes(changed)
