"""What a change means, as text, JSON and Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dshconf.base.messages import Message, joined, listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.recognition import recalled
from dshconf.base.results import result
from dshconf.composition.diff import TreeChange
from dshconf.report.diff import SIGNS, changes_text
from dshconf.report.findings import SEVERITIES, STYLES
from dshconf.report.markdown import code, fenced, prose
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, shorten, table, text_of
from dshconf.review.snapshots.summary_diff import Aspect, AspectChange, what_happened
from dshconf.secrets.harmless_forms import FINGERPRINT
from dshconf.secrets.masking import MASK

_HEADINGS = {
    "runtime": msg("runtime"),
    "platform": msg("platform"),
    "env": msg("variable"),
    "bundle": msg("bundle"),
    "package": msg("package"),
    "code": msg("code"),
    "file": msg("file"),
    "setting": msg("setting"),
    "skipped": msg("skipped patch"),
    "preset": msg("preset"),
    "tool": msg("tools"),
    "risk": msg("risk"),
}


@result()
@dataclass(frozen=True, kw_only=True)
class SummaryChange:
    """A change to a bundle, code, tool or risk. For a risk `name` is its rule, and `old` or `new` its title."""

    subject: Literal[
        "runtime",
        "platform",
        "env",
        "bundle",
        "package",
        "code",
        "file",
        "setting",
        "skipped",
        "preset",
        "tool",
        "risk",
    ]
    kind: Literal["added", "removed", "changed", "upgraded", "downgraded", "reordered"]
    name: str
    old: str | None
    new: str | None
    preset: str | None
    severity: Literal["error", "warning", "note", None]


def summary_change_of(shift: AspectChange, show: Presenter) -> SummaryChange:
    return SummaryChange(
        subject=shift.subject,
        kind=shift.kind,
        name=show.text(shift.name),
        old=shift.old and show.text(shift.old),
        new=shift.new and show.text(shift.new),
        preset=shift.preset and show.text(shift.preset),
        severity=shift.severity,
    )


def changed_count(subject: Aspect, count: int) -> Message:
    return {
        "runtime": plural("{count} runtime changed", "{count} runtimes changed", count),
        "platform": plural("{count} platform changed", "{count} platforms changed", count),
        "env": plural("{count} variable changed", "{count} variables changed", count),
        "bundle": plural("{count} bundle changed", "{count} bundles changed", count),
        "package": plural("{count} package changed", "{count} packages changed", count),
        "code": plural("{count} piece of code changed", "{count} pieces of code changed", count),
        "file": plural("{count} file changed", "{count} files changed", count),
        "setting": plural("{count} setting changed", "{count} settings changed", count),
        "skipped": plural("{count} skipped patch changed", "{count} skipped patches changed", count),
        "preset": plural("{count} preset changed", "{count} presets changed", count),
        "tool": plural("{count} tool changed", "{count} tools changed", count),
        "risk": plural("{count} risk changed", "{count} risks changed", count),
    }[subject]


class _Sentence(NamedTuple):
    shift: AspectChange
    lead: Message
    names: Sequence[str] = ()
    value: str = ""  # in YAML

    @property
    def heading(self) -> str:
        return _HEADINGS[self.shift.subject].render()


def summary_changes_text(summary_changes: Sequence[AspectChange], show: Presenter) -> list[Line]:
    cells: list[Line] = []
    for sentence in _sentences(summary_changes):
        shift = sentence.shift
        sign, style = SIGNS.get(shift.kind, SIGNS["changed"])
        if shift.severity:
            style = STYLES[shift.severity] if shift.kind == "added" else "green"
        text = show.text(joined([sign, sentence.lead, sentence.value or ", ".join(sentence.names)], " "))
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

    return fenced(map(signed, changes_text(changes, show)), "diff", say("Rows and values")) if changes else []


def _sentences(summary_changes: Sequence[AspectChange]) -> list[_Sentence]:
    """Presets that gain or lose the same tools share a line."""
    tools: dict[tuple[str, str | None], list[AspectChange]] = defaultdict(list)
    for shift in summary_changes:
        if shift.subject == "tool":
            tools[_tool_event(shift), shift.preset].append(shift)
    presets: dict[tuple[str, ...], list[AspectChange]] = defaultdict(list)
    for (event, _), members in tools.items():
        presets[event, *(shift.name for shift in members)].append(members[0])
    shared = {}
    for (event, *names), firsts in presets.items():
        where = listing((shift.preset for shift in firsts if shift.preset), limit=20)
        leads = {
            "added": (msg("gained:"), msg("gained in {presets}:", presets=where)),
            "removed": (msg("lost:"), msg("lost in {presets}:", presets=where)),
            "certain": (msg("now certain:"), msg("now certain in {presets}:", presets=where)),
            "doubtful": (msg("now in doubt:"), msg("now in doubt in {presets}:", presets=where)),
        }
        shared[firsts[0]] = _Sentence(firsts[0], leads[event][bool(where)], names)
    sentences = []
    for shift in summary_changes:
        if shift.subject != "tool":
            sentences.append(_sentence(shift))
        elif shift in shared:
            sentences.append(shared[shift])
    return sentences


def _tool_event(shift: AspectChange) -> str:
    if shift.kind == "changed":
        return "certain" if shift.new == shift.name else "doubtful"
    return shift.kind


def _sentence(shift: AspectChange) -> _Sentence:
    if shift.subject not in ("setting", "skipped"):
        return _Sentence(shift, _phrase(shift))
    event = what_happened(shift.name, shift.kind)
    values = [shorten(FINGERPRINT.sub(MASK, text), 200) for text in (shift.old, shift.new) if text]
    if len(values) == 2 and values[0] == values[1]:
        return _Sentence(shift, msg("{change}: a secret, or the end of a long value", change=event))
    return _Sentence(shift, msg("{change}:", change=event), value=" -> ".join(values))


def _phrase(shift: AspectChange) -> Message:
    name, old, new = shift.label or shift.name, shift.old, shift.new
    if shift.subject == "risk":
        risk = joined([SEVERITIES[shift.severity or "note"], name], " ")
        event = msg("gained {risk}", risk=risk) if shift.kind == "added" else msg("lost {risk}", risk=risk)
        return joined([event, recalled(str(shift.title))], ": ")  # a snapshot holds it as text
    if shift.title:
        return shift.title
    if shift.kind == "reordered":
        return msg("reordered to {new} (was {old})", new=new, old=old)
    if not (old and new):
        return what_happened(joined([name, old or new or ""], " "), shift.kind)
    if old.startswith(("sha256:", "scrypt:")):
        if shift.subject in ("bundle", "package"):
            return msg("{name} has other content under the same version", name=name)
        return msg("{name} has other content", name=name)
    if shift.kind == "upgraded":
        return msg("{name} upgraded from {old} to {new}", name=name, old=old, new=new)
    if shift.kind == "downgraded":
        return msg("{name} downgraded from {old} to {new}", name=name, old=old, new=new)
    return msg("{name} changed from {old} to {new}", name=name, old=old, new=new)
