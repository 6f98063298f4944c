"""Fixes that need the composed rows, and so a stack in which every layer can be read."""

from __future__ import annotations

import contextlib
import json

from dshconf.analysis.blame import Dropped, RowHistory
from dshconf.analysis.explain import row_key
from dshconf.analysis.tools import choose_preset
from dshconf.composition.rows import Row
from dshconf.editing.fixes.context import FixContext, Repair
from dshconf.editing.plan import Write, foresee, to_bytes, to_text
from dshconf.editing.rows.edits import rewrite
from dshconf.editing.rows.targets import EditedFile, choose_row
from dshconf.editing.shared_files import Reader
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import BUNDLES_KEY
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.manifest import json_lines
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, same, value_at


def repeated_insert(context: FixContext) -> Repair | None:
    """The later row wins an id. Without it the earlier one stays, which is the same only if the two are alike."""
    rows = context.inspection.rows
    for path, written in context.on_line():
        if not (isinstance(written, dict) and path[1:2] == ("insert",) and len(path) == 3):
            continue
        twins = [row for row in rows if row.id == written.get("id") and not row.preset]
        later = next((row for row in reversed(twins[1:]) if row.origin == context.finding.location), None)
        earlier = twins[twins.index(later) - 1] if later else None
        if not (later and earlier and (earlier.name, earlier.parent) == (later.name, later.parent)):
            continue
        patch = context.document.value[path[0]]
        alone = len(patch["insert"]) == 1
        if same(earlier.data, _as_inserted(later)):
            text, what, safe = context.changed(path[:1] if alone else path, ABSENT), "removes the repeat", True
        elif alone:
            own = {key: value for key, value in written.items() if key != "name"}
            text = context.changed(path[:1], own if len(own) > 1 else ABSENT)
            what, safe = "keeps the earlier row, and patches it instead", False
        else:
            continue
        if earlier.origin.file == later.origin.file:
            return Repair(text, what, safe)
        # Another profile may have the row only from this file.
        others = context.file_text.possible_readers
        if all(_has_from_elsewhere(reader, later.id) for reader in others.known):
            return Repair(text, what, safe and not (context.file_text.is_portable or others.unread))
    return None


def _has_from_elsewhere(reader: Reader, row_id: str | None) -> bool:
    namesakes = (row for row in reader.inspection.rows if row.id == row_id and not row.preset)
    return any(row.origin.file != str(reader.file) for row in namesakes)


def _as_inserted(row: Row) -> Mapping:
    data = row.data
    for event in reversed(row.composition.replacements.get(id(data), ())):
        data = with_value(data, (event.key,), event.old)
    return data


def repeated_bundle(context: FixContext) -> Repair | None:
    names, lines = value_at(json.loads(context.text), *BUNDLES_KEY), json_lines(context.text)
    for index, name in enumerate(names):
        if name in names[:index] and lines[*BUNDLES_KEY, index] == context.number:
            text = Splicer(context.text, is_json=True).remove((*BUNDLES_KEY, index)).text
            return Repair(text, "removes the repeat", names[index - 1] == name)  # else it outranks those in between
    return None


def dropped_keys(context: FixContext) -> Repair | None:
    place, message = context.finding.location, context.finding.message
    reported = {related.location for related in context.finding.related}
    named = (row for row in context.inspection.rows if "config" in row.data and f'"{row.label}"' in message)
    for row in (row for row in named if row.origin_of("config") == place):
        dropped = [lost for lost in RowHistory().blame(row).dropped if lost.path[0] == "config"]
        wanted = {_up_to_a_list(lost.path) for lost in dropped if lost.origin in reported}
        restored = [lost for lost in dropped if _up_to_a_list(lost.path) in wanted]
        data = row.data
        for lost in restored:
            data = with_value(data, lost.path, lost.value)
        text = None if same(data, row.data) else _with_config(context, row, data["config"])
        if text and all(_lost_the_same(reader, row, restored) for reader in context.file_text.readers.known):
            return Repair(text, "restates them", safe=False)
    return None


def _with_config(context: FixContext, row: Row, config: Value) -> str | None:
    """Where a config is written out once, reading the file again proves the change, and nothing needs composing."""
    target = _target(context, context.inspection, context.text)
    if target is None:
        return None
    written = [path for path, value in context.on_line() if path[-1] == "config" and same(value, row.data["config"])]
    if len(written) == 1 and not context.document.aliased:
        path, events = written[0], row.composition.replacements.get(id(row.data), ())
        if len(path) == 2 and same([event.old for event in events if event.key == "config"][-1:], [config]):
            is_all = context.document.value[path[0]].keys() <= {"id", "name", "config"}
            path, config = path[:1] if is_all else path, ABSENT
        with contextlib.suppress(UnreadableError):
            return context.changed(path, config)
    own = choose_row(target.through(context.inspection).rows, row_key(row), None)
    return to_text(rewrite(target, own, {**own.data, "config": config})[0].after or b"")


def _lost_the_same(reader: Reader, row: Row, restored: list[Dropped]) -> bool:
    """Whether another profile would get back only values of its own, and none of this profile's."""
    place = str(reader.file), row.origin_of("config").line
    for other in reader.inspection.rows:
        if other.id == row.id and "config" in other.data and other.origin_of("config")[1:] == place:
            own = {lost.path: lost.value for lost in RowHistory().blame(other).dropped}
            if not all(same(own.get(lost.path, ABSENT), lost.value) for lost in restored):
                return False
    return True


def _up_to_a_list(path: KeyPath) -> KeyPath:
    return path[: next((n for n, key in enumerate(path) if isinstance(key, int)), len(path))]


def into_preset(context: FixContext) -> Repair | None:
    """Move a patch to the row of its id in the default preset, or in the only one that has it."""
    if (found := context.patch()) is None:
        return None
    path, patch = found
    presets = {row.preset for row in context.inspection.rows if row.preset and row.id == patch.get("id")}
    preset = next(iter(presets)) if len(presets) == 1 else choose_preset(context.inspection.mount, None)
    if preset not in presets or "insert" in patch or context.inspection.stack.runtime.behaviour.presets != "rows":
        return None
    stays = context.file_text.serves_others(patch["id"])
    text = context.text if stays else context.changed(path, ABSENT)
    inspection = foresee(context.inspection, [Write(context.file_text.file, None, to_bytes(text))])
    for key in (key for key in patch if key not in ("id", "name")):
        target = _target(context, inspection, text)
        twins = (
            [r for r in target.through(inspection).rows if (r.preset, r.id) == (preset, patch["id"])] if target else []
        )
        if not (target and twins):
            return None
        if not same(value_at(twins[-1].data, key), patch[key]):
            write, inspection = rewrite(target, twins[-1], {**twins[-1].data, key: patch[key]})
            text = to_text(write.after or b"")
    # The copy would outrank one that another profile has made for itself.
    changes = (change for reader in context.file_text.readers.known for change in reader.changes(text))
    if any((change.row.preset, change.row.id) != (preset, patch["id"]) for change in changes):
        return None
    what = f'makes the change in a copy of preset "{preset}", which will not follow upgrades'
    return Repair(text, what + (", and keeps this entry for other profiles" if stays else ""), False, stays)


def _target(context: FixContext, inspection: Inspection, text: str) -> EditedFile | None:
    file = context.file_text.file
    own = (n for n, layer in enumerate(inspection.stack.layers) if layer.is_users and layer.name == str(file))
    position = max(own, default=None)
    return None if position is None else EditedFile(inspection, position, file, to_bytes(text), text)
