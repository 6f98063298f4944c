"""Fixes that serve several rules. What only a fix needs is imported on use, since every `check` loads this."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.base.messages import Message, msg
from dshconf.editing.fixes.context import FixContext
from dshconf.inspection import Inspection
from dshconf.mount.tools import choose_preset
from dshconf.runtime.roles import RENAMED_PRESETS
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.repairs import Mend, Repair, repairs
from dshconf.syntax.values import ABSENT, same, value_at

if TYPE_CHECKING:
    from difflib import SequenceMatcher

    from dshconf.editing.rows.targets import EditedFile


def repair_file(context: FixContext) -> Repair | None:
    """Undo the first damage to the file's encoding or to its JSON."""
    return next(repairs(context.text.encode("utf-8", "surrogateescape"), context.file_text.file.name), None)


def rename_key(context: FixContext) -> Repair | None:
    """Give the finding's key the name that it suggests."""
    key, meant = context.finding.key[-1], context.finding.suggestion
    for path, _ in context.on_line():
        if meant and path[-1] == key and context.can_rename(path, meant) and _is_alike(str(key), meant):
            return corrected(str(key), meant, context.renamed(path, meant), msg("renames the key to {key}", key=meant))
    return None


def use_suggestion(context: FixContext) -> Repair | None:
    """Give the finding's key the value that it suggests."""
    meant = context.finding.suggestion
    for path, value in context.on_line():
        if meant and path[-1] == context.finding.key[-1] and isinstance(value, str):
            return corrected(value, meant, context.changed(path, meant), msg("changes it to {name}", name=meant))
    return None


def corrected(written: str, meant: str, text: str, what: Message) -> Repair:
    """Return the repair that puts one name for another. It is a mend only for a typo, or a short or former name."""
    if RENAMED_PRESETS.get(written) == meant:
        return Mend(text, what, safe=False)
    if is_typo(written, meant) or meant.startswith(f"{written}-"):
        return Mend(text, what, safe=False)
    return Repair(text, what, safe=False)


def is_typo(written: str, meant: str) -> bool:
    """Tell whether two names differ by one letter, or by two that are swapped."""
    in_common = sum(block.size for block in _matcher(written, meant).get_matching_blocks())
    return max(len(written), len(meant)) - in_common <= 1


def _matcher(one: str, other: str) -> SequenceMatcher[str]:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, one.lower(), other.lower())


def _is_alike(key: str, meant: str) -> bool:
    """A hint also offers any longer name that holds the key, which is too far a guess to act on.

    `apiKey` is no slip for `apiKeyEnv` either: the secret would stand, unmasked, where a variable's name belongs.
    """
    if is_secret_name(key) and not is_secret_name(meant):
        return False
    return _matcher(key, meant).ratio() >= 0.7


def move_into_preset(context: FixContext) -> Repair | None:
    """Move a patch to the row of its id in the default preset, or in the only one that has it."""
    from dshconf.editing.plan import foresee, to_bytes, to_text
    from dshconf.editing.rows.edits import rewrite
    from dshconf.editing.writes import Write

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
        target = edited_file(context, inspection, text)
        rows = target.through(inspection).rows if target else []
        twins = [row for row in rows if (row.preset, row.id) == (preset, patch["id"])]
        if not (target and twins):
            return None
        if not same(value_at(twins[-1].data, key), patch[key]):
            write, inspection = rewrite(target, twins[-1], {**twins[-1].data, key: patch[key]})
            text = to_text(write.after or b"")
    # The copy would outrank one that another profile has made for itself.
    changes = (change for reader in context.file_text.readers.known for change in reader.changes(text))
    if any((change.row.preset, change.row.id) != (preset, patch["id"]) for change in changes):
        return None
    what = msg('makes the change in a copy of preset "{preset}", which will not follow upgrades', preset=preset)
    if stays:
        what = msg(
            'makes the change in a copy of preset "{preset}", which will not follow upgrades, '
            "and keeps this entry for other profiles",
            preset=preset,
        )
    return Mend(text, what, False, stays)


def edited_file(context: FixContext, inspection: Inspection, text: str) -> EditedFile | None:
    """Return the finding's file with this text as the layer to edit, if it is one of the user's."""
    from dshconf.editing.plan import to_bytes
    from dshconf.editing.rows.targets import EditedFile

    file = context.file_text.file
    own = (n for n, layer in enumerate(inspection.stack.layers) if layer.is_users and layer.name == str(file))
    position = max(own, default=None)
    return None if position is None else EditedFile(inspection, position, file, to_bytes(text), text)
