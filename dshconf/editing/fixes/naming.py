"""Fixes for a patch that names the wrong key or row. Each rests on a guess, so none is safe."""

from __future__ import annotations

from dataclasses import replace
from difflib import SequenceMatcher

from dshconf.analysis.secrets import is_secret_name
from dshconf.editing.fixes.context import FixContext, Repair
from dshconf.syntax.values import ABSENT, KeyPath, value_at


def misspelt_key(context: FixContext) -> Repair | None:
    for path, _ in context.on_line():
        if context.guess and _can_rename(context, path, context.guess) and _is_alike(str(path[-1]), context.guess):
            return Repair(context.renamed(path, context.guess), f"renames the key to {context.guess}", safe=False)
    return None


def _is_alike(key: str, meant: str) -> bool:
    """A hint also offers any longer name that holds the key, which is too far a guess to act on.

    `apiKey` is no slip for `apiKeyEnv` either: the secret would stand, unmasked, where a variable's name belongs.
    """
    if is_secret_name(key) and not is_secret_name(meant):
        return False
    return SequenceMatcher(None, key.lower(), meant.lower()).ratio() >= 0.7


def invented_switch(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        is_switch = path[-1] in ("enabled", "enable", "active", "disable") and isinstance(value, bool)
        if is_switch and context.is_about(path[:-1]) and _can_rename(context, path, "disabled"):
            off = value if path[-1] == "disable" else not value
            renamed = replace(context, file_text=replace(context.file_text, text=context.renamed(path, "disabled")))
            text = renamed.changed((*path[:-1], "disabled"), off)
            return Repair(text, f"writes `disabled: {str(off).lower()}`", safe=False)
    return None


def _can_rename(context: FixContext, path: KeyPath, meant: str) -> bool:
    """The finding names this key, and the new name is free."""
    key, message = path[-1], context.finding.message
    is_named = f'"{key}"' in message or f".{key}, " in message
    return isinstance(key, str) and is_named and value_at(context.document.value, *path[:-1], meant) is ABSENT


def retarget(context: FixContext) -> Repair | None:
    if context.guess and (found := context.patch()) and not context.file_text.serves_others(found[1].get("id")):
        return Repair(
            context.changed((*found[0], "id"), context.guess), f'aims the patch at "{context.guess}"', safe=False
        )
    return None


def missing_insert(context: FixContext) -> Repair | None:
    found = context.patch()
    if not (found and "insert:`" in context.finding.hint and "name" in found[1] and "insert" not in found[1]):
        return None
    if context.file_text.serves_others(found[1].get("id")):
        return None
    path, wrapped = found[0], {"insert": [found[1]]}
    text = context.proved(context.file_text.splicer.put(path, wrapped).text, path, wrapped)
    return Repair(text, "inserts it as a new row", safe=False)


def wrong_name(context: FixContext) -> Repair | None:
    for path, _ in context.on_line():
        if path[1:] == ("name",) and context.is_about(path[:1]) and len(context.document.value[path[0]]) > 2:
            return Repair(context.changed(path, ABSENT), "removes `name`, so that the patch applies", safe=False)
    return None


def merge_key(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        sources = value if isinstance(value, list) else [value]
        if path[-1] == "<<" and all(isinstance(source, dict) for source in sources):
            own = {key: item for key, item in value_at(context.document.value, *path[:-1]).items() if key != "<<"}
            merged = {key: item for source in (*reversed(sources), own) for key, item in source.items()}
            return Repair(context.changed(path[:-1], merged), "writes the merged keys out", safe=False)
    return None
