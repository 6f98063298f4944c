"""What a change means, as text, JSON and Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import NamedTuple

from dshconf.analysis.diff import TreeChange
from dshconf.analysis.secrets.harmless_forms import FINGERPRINT
from dshconf.analysis.secrets.masking import MASK
from dshconf.messages import listing
from dshconf.report.diff import SIGNS, changes_text
from dshconf.report.findings import STYLES
from dshconf.report.markdown import code, fenced, prose
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, shorten, table, text_of
from dshconf.snapshots.summary_diff import AspectChange
from dshconf.syntax.values import Mapping

_HEADINGS = {"env": "variable", "tool": "tools", "skipped": "skipped patch"}


class _Sentence(NamedTuple):
    shift: AspectChange
    lead: str
    names: Sequence[str] = ()
    value: str = ""  # in YAML

    @property
    def heading(self) -> str:
        return _HEADINGS.get(self.shift.subject, self.shift.subject)


def summary_changes_json(summary_changes: Sequence[AspectChange], show: Presenter) -> list[Mapping]:
    keys = [field.name for field in fields(AspectChange) if field.name != "title"]
    return [{key: (value := getattr(shift, key)) and show.text(value) for key in keys} for shift in summary_changes]


def summary_changes_text(summary_changes: Sequence[AspectChange], show: Presenter) -> list[Line]:
    cells: list[Line] = []
    for sentence in _sentences(summary_changes):
        shift = sentence.shift
        sign, style = SIGNS.get(shift.kind, SIGNS["changed"])
        if shift.severity:
            style = STYLES[shift.severity] if shift.kind == "added" else "green"
        text = show.text(f"{sign} {sentence.lead} {sentence.value or ', '.join(sentence.names)}")
        cells.append([Span(sentence.heading, "bold"), Span(text, style)])
    return table(cells)


def summary_changes_markdown(summary_changes: Sequence[AspectChange], show: Presenter) -> list[str]:
    shifts = [replace(shift, name=show.name(shift.name)) if _is_named(shift) else shift for shift in summary_changes]
    items = []
    for sentence in _sentences(shifts):
        item = f"- **{sentence.heading.capitalize()}:** {prose(show.text(sentence.lead))}"
        if sentence.names:
            item += " " + ", ".join(code(show.name(name)) for name in sentence.names)
        if sentence.value:
            item += " " + code(show.text(sentence.value))
        items.append(item)
    return items


def _is_named(shift: AspectChange) -> bool:
    """Tell whether a change goes by a harmless name. A key may be the user's text, and a folder may be private."""
    if shift.subject == "file":
        return shift.name.startswith(("$DSH_HOME/", "./"))
    return shift.subject not in ("setting", "skipped")


def changes_markdown(changes: Sequence[TreeChange], show: Presenter) -> list[str]:
    def signed(line: Line) -> Line:
        """A `diff` block is coloured by the first column."""
        text = "".join(map(text_of, line))
        body = text.lstrip(" ")
        return [body[0] + " " * (len(text) - len(body)) + body[1:] if body[:1] in ("+", "-") else text]

    return fenced(map(signed, changes_text(changes, show)), "diff", "Rows and values") if changes else []


def _sentences(summary_changes: Sequence[AspectChange]) -> list[_Sentence]:
    """Presets that gain or lose the same tools share a line."""
    tools: dict[tuple[str, str | None], list[AspectChange]] = defaultdict(list)
    for shift in summary_changes:
        if shift.subject == "tool":
            tools[_tool_verb(shift), shift.preset].append(shift)
    presets: dict[tuple[str, ...], list[AspectChange]] = defaultdict(list)
    for (verb, _), members in tools.items():
        presets[verb, *(shift.name for shift in members)].append(members[0])
    shared = {}
    for (verb, *names), firsts in presets.items():
        where = listing((shift.preset for shift in firsts if shift.preset), limit=20)
        lead = f"{verb}{f' in {where}' if where else ''}:"
        shared[firsts[0]] = _Sentence(firsts[0], lead, names)
    return [shared.get(s) or _sentence(s) for s in summary_changes if s.subject != "tool" or s in shared]


def _tool_verb(shift: AspectChange) -> str:
    if shift.kind == "changed":
        return "now certain" if shift.new == shift.name else "now in doubt"
    return "gained" if shift.kind == "added" else "lost"


def _sentence(shift: AspectChange) -> _Sentence:
    if shift.subject not in ("setting", "skipped"):
        return _Sentence(shift, _phrase(shift))
    lead = f"{shift.name} {shift.kind}:"
    values = [shorten(FINGERPRINT.sub(MASK, text), 200) for text in (shift.old, shift.new) if text]
    if len(values) == 2 and values[0] == values[1]:
        return _Sentence(shift, f"{lead} a secret, or the end of a long value")
    return _Sentence(shift, lead, value=" -> ".join(values))


def _phrase(shift: AspectChange) -> str:
    if shift.subject == "risk":
        verb = "gained" if shift.kind == "added" else "lost"
        return f"{verb} {shift.severity} {shift.name}: {shift.title.render()}"
    if shift.kind == "reordered":
        return f"reordered to {shift.new} (was {shift.old})"
    if shift.old and shift.new and shift.old.startswith(("sha256:", "scrypt:")):
        return f"{shift.name} has other content" + " under the same version" * (shift.subject in ("bundle", "package"))
    if shift.old and shift.new:
        return f"{shift.name} {shift.kind} from {shift.old} to {shift.new}"
    return " ".join(filter(None, (shift.name, shift.old or shift.new, shift.kind)))
