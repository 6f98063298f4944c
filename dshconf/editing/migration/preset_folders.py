"""Turn the preset folders of 0.1.x into rows of the profile's patch, with copies of their local files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location, Related, notice
from dshconf.base.messages import listing, msg, plural
from dshconf.composition.rows import children_path, preset_ids
from dshconf.editing.copies import bundled_preset
from dshconf.editing.migration.draft import MigrationDraft
from dshconf.editing.migration.merges import Merge
from dshconf.editing.migration.old_defaults import OldPreset
from dshconf.editing.migration.preset_gains import without_gains
from dshconf.editing.migration.questions import OriginQuestion, which_parent, which_version
from dshconf.editing.migration.relocation import relocated
from dshconf.editing.plan import Base, foresee
from dshconf.editing.rebase import outline
from dshconf.editing.rows.presets import preset_row
from dshconf.editing.secret_copies import Holder
from dshconf.editing.writes import Write, current_bytes, implied
from dshconf.fs.entries import DiskEntry
from dshconf.fs.folders import plain
from dshconf.fs.privacy import no_more_open
from dshconf.fs.steps import Swap
from dshconf.home.preset_folders import ABOUT_FILE, MOVED_FOLDER, ROWS_FILE, PresetFolder, load_preset_folders
from dshconf.inspection import Inspection
from dshconf.mount.blockers import preset_registry
from dshconf.runtime.catalog import Catalog
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, Mapping, Value, as_text, same, value_at


def migrate_preset_folders(draft: MigrationDraft, roster_config: Value, parents: dict[str, str]) -> None:
    """Move the folders that the old roster's config finds. 0.1.x never read one with a shipped preset's name.

    `parents` has the shipped preset that each is a copy of, as far as the user has said.
    """
    inspection = draft.inspection
    if inspection.stack.runtime.behaviour.presets != "rows" or not preset_registry(inspection.mount):
        return
    folders = load_preset_folders(inspection.stack, roster_config)
    if unknown := parents.keys() - {folder.id for folder in folders}:
        message = msg('there is no preset folder "{folder}"', folder=min(unknown))
        raise refusal("bad-option", message, msg("give the name of its folder"))
    for folder in folders:
        if folder.id in preset_ids(inspection.rows):
            continue
        if any(folder.id in preset_ids(earlier.rows) for earlier in draft.earlier_results):
            message = msg(
                'preset "{preset}" is not moved again, since you have removed it after an earlier migration',
                preset=folder.id,
            )
            hint = msg("delete its folder, or rename the folder to have it moved")
            draft.notices.append(notice("removed-since", message, hint, Location(None, folder.layer.files[0])))
            continue
        draft.left += folder.layer.problems
        if folder.layer.problems:
            continue
        candidates = draft.defaults.of_preset(_written(folder), parents.get(folder.id))
        try:
            _move(draft, folder, candidates)
        except DshconfError as error:
            draft.left += (replace(finding, severity="warning") for finding in error.findings)


def _written(folder: PresetFolder) -> Value:
    return folder.layer.sources[0].document.value[0]["insert"]


def _merged(merge: Merge, rows: Value, old: OldPreset | None) -> Value:
    """Return the rows with what dsh has changed since `old`."""
    if old and (theirs := bundled_preset(merge.draft.inspection, old.name)) is not ABSENT:
        rows = merge.rebased(old.rows, rows, theirs, follows_rows=old.is_copied)
    return merge.rows(rows)


def _open_question(merge: Merge, preset: str, rows: Value, candidates: Sequence[OldPreset]) -> OriginQuestion | None:
    """Return what has to be asked, unless every candidate gives the same rows."""
    results = [_merged(merge.anew(), rows, old) for old in candidates]
    if all(same(result, results[0]) for result in results):
        return None
    if len({old.name for old in candidates}) > 1:
        return which_parent(preset, (old.name for old in candidates), merge.place)
    return which_version(merge.subject, (old.version for old in candidates), merge.place)


def _move(draft: MigrationDraft, folder: PresetFolder, candidates: Sequence[OldPreset]) -> None:
    source, stack = Path(folder.layer.files[0]).parent, draft.inspection.stack
    place, relative = Location(None, folder.layer.files[0]), f"{MOVED_FOLDER}/{folder.id}"
    merge = Merge(draft, msg('preset "{preset}"', preset=folder.id), place)
    destination = stack.profile.directory / relative
    files = list(_copies(source, destination, place))
    with_files = plural(
        "becomes a row, with {count} file in {folder}/",
        "becomes a row, with {count} files in {folder}/",
        len(files),
        folder=relative,
    )
    merge.did("preset-moved", with_files if files else msg("becomes a row"))
    written = _written(folder)
    rows = relocated(written, source, relative)
    old = next(iter(candidates), None)
    if question := _open_question(merge, folder.id, rows, candidates):
        if old and old.is_copied:
            draft.questions.append(question)
            return
        old = None  # It is no copy, so its values are the user's own.
    theirs = bundled_preset(draft.inspection, old.name) if old else ABSENT
    merged = _merged(merge, rows, old)
    lost = [Related(place, finding.message) for finding in merge.lost_restrictions]
    lost += [Related(place, message) for message in merge.lost_hooks]
    if not draft.allows(msg('moving preset "{preset}" widens what it allowed', preset=folder.id), place, lost):
        return
    rows = without_gains(merge, folder.id, rows, merged, is_moved=True)
    merge.report_conflicts(rows)
    if old:
        had, has = _tools(written, old.catalog), _tools(rows, draft.inspection.catalog)
        if gained := sorted(has - had):
            merge.did("tools-changed", msg("gains the tools {tools}", tools=listing(gained, limit=40)))
        if gone := sorted(had - has):
            merge.did("tools-changed", msg("loses the tools {tools}", tools=listing(gone, limit=40)))
    row = preset_row({"id": folder.id, **_about(draft.inspection, source), "plugins": rows})
    if taken := next((each for each in draft.inspection.rows if each.id == row["id"] and not each.preset), None):
        message = msg(
            'preset "{preset}" cannot be moved, since the id "{row}" is taken', preset=folder.id, row=taken.id
        )
        raise refusal("duplicate-id", message, msg("rename that row, or the folder"), taken.origin)
    target = draft.open(draft.profile_patch.file)
    draft.holders.append(Holder(folder.layer.files[0], folder.layer.sources[0].document, moves_whole=True))
    writes = [*_folders(source, destination, files), *files, target.write_of(target.text_with_rows(row))]
    after = foresee(draft.inspection, writes)
    if files:
        arriving = {**stack.selection.arriving, destination: source}
        with_copies = replace(after.stack, selection=replace(stack.selection, arriving=arriving))
        after = replace(after, stack=with_copies, known_packages=None)  # those were looked up without the copies
    draft.write(after, *writes)
    if old and old.is_copied and theirs is not ABSENT:
        merge.bases.append(Base(os.path.realpath(target.file), row["id"], outline(theirs), old.name))
    merge.commit()


def _about(inspection: Inspection, source: Path) -> Mapping:
    """Read a preset's title, description and place in the list. 0.1.x also does without them."""
    stack = inspection.stack
    try:
        about = read_yaml(stack.texts.read(source / ABOUT_FILE), stack.runtime.patch_parser).value
    except UnreadableError:
        return {}
    kinds = {"name": (str,), "description": (str,), "order": (int, float)}
    return {key: value for key in kinds if type(value := value_at(about, key)) in kinds[key]}


def _copies(source: Path, target: Path, place: Location) -> Iterator[Write]:
    """Plan a copy of each file beside the rows. Links are followed, since they may point out of the folder."""
    count = size = 0
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = sorted(name for name in folders if name != ".git")
        for file in (Path(plain(parent), name) for name in sorted(names)):
            data = None if file in (source / ROWS_FILE, source / ABOUT_FILE) else current_bytes(file)
            count, size = count + 1, size + len(data or b"")
            if count > limits.PRESET_FILES or size > limits.PRESET_BYTES:
                message = msg(
                    "this preset is not moved: its folder is past dshconf's limit of {files} files and {megabytes} MB",
                    files=limits.PRESET_FILES,
                    megabytes=limits.PRESET_BYTES >> 20,
                )
                raise refusal("beyond-dshconf", message, msg("install its packages in the profile instead"), place)
            copy = target / file.relative_to(source)
            if data is not None and (found := current_bytes(copy)) != data:
                if found is not None:
                    message = msg("another file is where this preset's would go, so the preset is not moved")
                    raise refusal("cannot-edit", message, msg("move that file away"), Location(None, str(copy)))
                yield Write(copy, None, data, is_data=True, mode=no_more_open(file.stat().st_mode & 0o777, file, copy))


def _folders(source: Path, target: Path, files: Sequence[Write]) -> Iterator[Write]:
    """Plan the folders of the copies, with the modes of the originals."""
    above = {folder for write in files for folder in write.file.parents if folder.is_relative_to(target)}
    for folder in sorted(above):
        if not os.path.lexists(folder):
            original = source / folder.relative_to(target)
            mode = no_more_open(original.stat().st_mode & 0o777, original, folder) | 0o700
            yield implied(Swap(folder, None, DiskEntry("folder", mode=mode)))


def _tools(rows: Value, catalog: Catalog) -> set[str]:
    """List the tools of dsh's own plugins among some rows, on any system."""
    found: set[str] = set()
    for row in (row for row in rows if isinstance(row, dict) and row.get("disabled") is not True):
        if path := children_path(row):
            found |= _tools(value_at(row, *path), catalog)
        elif plugin := catalog.plugin(as_text(row.get("name"))):
            found |= {tool.name for tool in plugin.tools(row.get("config")) if not tool.off_by}
    return found
