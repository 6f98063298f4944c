"""Find `{{references}}` in prompt text that dsh cannot fill in. Each fails every turn that gets the text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import did_you_mean
from dshconf.base.messages import joined, listing, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.mount.config_schemas import held_at, schema_at
from dshconf.mount.registrants import registrants
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop
from dshconf.runtime import roles

KIND, RULE = "prompt variable", "bad-prompt-variable"
# An opening pair that is never closed is plain text.
_REFERENCE, _NAME = lazy_pattern(r"\{\{(?:([^{}]*)\}\})?"), lazy_pattern(r"[a-z][a-z0-9_]*")


def prompt_fault(mount: Mount, preset: str | None) -> Stop | None:
    """Return the first bad reference in the prompt of a new session of this preset."""
    rows = [mounted for mounted in mount.session_rows(preset) if mounted.may_run]
    personas = [mounted for mounted in rows if mounted.row.name == roles.PERSONA and mounted.row.preset]
    for mounted in personas or (m for m in rows if m.row.name == roles.SYSTEM_PROMPT):
        keys = roles.PROMPT_KEYS[mounted.row.name or ""]
        is_complete = held_at(mounted.config, "complete") is True
        if stop := next(_faults(mount, mounted, [key for key in keys if not (is_complete and key == "suffix")]), None):
            return stop
    return None


def plan_mode_faults(mount: Mount) -> Iterator[Stop]:
    """Yield the bad references in text that a session gets only while it plans."""
    for mounted in mount.rows.values():
        if mounted.row.name == roles.PLAN_MODE and mounted.may_run:
            yield from _faults(mount, mounted, list(roles.PROMPT_KEYS[roles.PLAN_MODE]))


def _faults(mount: Mount, mounted: Mounted, keys: list[str]) -> Iterator[Stop]:
    for key in keys:
        text, schema = held_at(mounted.config, key), mounted.package.plugin.schema
        if not isinstance(text, str) or "{{" not in text or mount.inputs.is_shipped(mounted.origin_of(key)):
            continue
        if schema and not schema_at(schema, (key,)):  # the key is that of another version
            continue
        last = text.rfind("}}")
        references = dict.fromkeys(found[1] for found in _REFERENCE.finditer(text) if found.end() <= last + 2)
        yield from filter(None, (_fault(mount, mounted, key, name) for name in references))


def _fault(mount: Mount, mounted: Mounted, key: str, name: str | None) -> Stop | None:
    known = list(mount.inputs.catalog.packages_with_name(KIND))
    if name in known:
        return None
    row, text = named(mounted.row), "{{" + (name or "") + "}}"
    hint = msg("dsh has no way to escape `{{{{`, so put a space between the braces if they are meant as text")
    if name is None or not _NAME.fullmatch(name):
        if name is None or len(name) > 40:
            text = "{{"
        if name and name.strip().lower() in known:
            hint = msg("write `{text}`", text="{{" + name.strip().lower() + "}}")
        message = msg(
            "config.{key} of {row} holds `{text}`, which is no well-formed prompt variable", key=key, row=row, text=text
        )
        return mounted.stop_at(RULE, message, hint, key)
    others = registrants(mount, KIND, name)
    if others.likely:
        return None
    hint = did_you_mean(name, known) or joined([msg("the variables are {names}", names=listing(known)), hint], "; ")
    message = msg(
        "config.{key} of {row} holds `{text}`, and no row registers that prompt variable", key=key, row=row, text=text
    )
    return replace(mounted.stop_at(RULE, message, hint, key, related=others.related), proviso=others.proviso)
