"""A planned or finished write: the lines that change, and what they do."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from pathlib import Path

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import EMPTY, Message, joined, listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import LIVE, Command
from dshconf.base.results import INLINE, Key, result
from dshconf.composition.diff import TreeChange
from dshconf.editing.writes import Write
from dshconf.fs.steps import Chmod, Move, Swap
from dshconf.home.profiles import LOCK_FILE
from dshconf.operations.edit import Written
from dshconf.report.diff import Change, change_of, changes_text, diff_summary
from dshconf.report.encoding import result_of
from dshconf.report.excerpts import secret_spans
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, aside, joint, shorten, titled
from dshconf.review.comparison.effects import Effect, ToolChange
from dshconf.secrets.masking import replace_spans
from dshconf.syntax.document import decode, looks_like_utf16, split_lines, zero_bytes_error

_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}
_MOST_LINES = 60
_MOST_TOOLS = 40
_LIST = msg("`{command}` lists them", command=Command("tools", options=(LIVE,)))
_LONGEST_LINE = 4000


@result()
class FileDiff(NamedTuple):
    file: Path
    diff: str


@result(location=INLINE)
class AppliedFix(NamedTuple):
    rule: str
    location: Location | None
    what: Message
    safe: bool


@result(creates_profile=Key("createsProfile"), broken_rows=Key("brokenRows"))
class EditOutcome(NamedTuple):
    summary: str
    changed: bool
    record: int | None  # its number in the history, if anything was written
    creates_profile: bool
    files: list[Write]
    fixes: list[AppliedFix]
    changes: list[Change]
    tools: tuple[ToolChange, ...]
    broken_rows: list[str]
    undecided: tuple[Finding, ...]  # the parts that were not written, for want of an answer or a yes
    notices: list[Finding]


@result_of(Write)
def _file_diff(write: Write, show: Presenter) -> FileDiff:
    change = _other_change(write)
    lines = [f"({show.words(change)})"] if change else _text_diff(write, show)
    return FileDiff(write.file, "".join(f"{line}\n" for line in lines))


@result_of(Written)
def _outcome(written: Written, show: Presenter) -> EditOutcome:
    plan, record = written
    return EditOutcome(
        summary=show.text(plan.summary),
        changed=bool(plan.writes),
        record=record.number if record else None,
        creates_profile=bool(plan.scaffold),
        files=plan.named_writes,
        fixes=[AppliedFix(fix.finding.rule_id, fix.finding.location, fix.what, fix.safe) for fix in plan.fixes],
        changes=[change_of(change, show) for change in plan.changes],
        tools=plan.effect.tools,
        broken_rows=[show.text(row.address) for row in plan.effect.broken],
        undecided=plan.undecided,
        notices=written.notices,
    )


def _text_diff(write: Write, show: Presenter) -> list[str]:
    """Return the hunks of a unified diff. Lines are compared as they are, and masked afterwards."""
    if write.is_secret:
        return []
    sides = [_lines(write.before, show), _lines(write.after, show)]

    def shown(sign: str, side: int, start: int, end: int) -> list[str]:
        return [sign + _masked(sides[side], index, show) for index in range(start, end)]

    lines: list[str] = []
    for hunk in difflib.SequenceMatcher(None, sides[0], sides[1]).get_grouped_opcodes(2):
        ranges = [(hunk[0][1], hunk[-1][2]), (hunk[0][3], hunk[-1][4])]
        lines.append("@@ -{} +{} @@".format(*(f"{start + (end > start)},{end - start}" for start, end in ranges)))
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                lines += shown(" ", 1, new_start, new_end)
            else:
                lines += shown("-", 0, old_start, old_end) + shown("+", 1, new_start, new_end)
    return lines


def _lines(data: bytes | None, show: Presenter) -> list[str]:
    text = decode(data or b"")
    if looks_like_utf16(text) and not zero_bytes_error(text):
        return [show.words(msg("(text saved as UTF-16)"))]
    if "\0" in text:
        return [show.words(msg("({size:,} bytes that are not text)", size=len(data or b"")))]
    lines = split_lines(text)
    return lines if lines[-1] else lines[:-1]


def _masked(lines: list[str], index: int, show: Presenter) -> str:
    line = lines[index]
    if show.show_secrets:
        return line
    if len(line) > _LONGEST_LINE:
        return show.words(msg("({length:,} characters; --show-secrets prints them)", length=len(line)))
    return replace_spans(line, [*secret_spans(lines, index), *show.secrets.spans(line)])


def _unseen_change(write: Write) -> str:
    if write.before == write.after:
        return say("it is already as it was before that write")
    if write.before is None or write.after is None:
        return say("it is empty")
    old, new = (data.removeprefix(b"\xef\xbb\xbf").splitlines() for data in (write.before, write.after))
    if old == new:
        return say("only its byte order mark or line ends change")
    return say("only text that is not UTF-8 changes")


def _other_change(write: Write) -> Message:
    """Say what a write does, if it is not about the bytes of a file."""
    step = write.step
    if isinstance(step, Move):
        return msg("moved to {path}", path=step.target)
    if isinstance(step, Chmod) and step.before != step.after:
        return msg("mode {old:o} becomes {new:o}", old=step.before, new=step.after)
    if not isinstance(step, Swap) or step.before == step.after:
        return EMPTY
    old, new = step.before, step.after
    if new and new.kind == "link":
        return msg("now a link to {path}", path=new.target)
    if new and new.kind == "folder":
        return msg("now a folder") if old else msg("new folder")
    if old and old.kind == "link":
        return msg("a file in place of the link") if new else msg("link deleted")
    if old and old.kind == "folder":
        return msg("a file in place of the folder") if new else msg("folder deleted")
    return EMPTY


def file_diff_text(write: Write, show: Presenter, *, whole: bool) -> list[Line]:
    def title(file: object, *remarks: Message) -> Line:
        return [Span(str(file) + "".join(aside(show.words(remark)) for remark in remarks), "bold")]

    if change := _other_change(write):
        return [title(write.file, change)]
    is_unshown = write.is_secret or (write.is_data and write.file.name == LOCK_FILE)
    remarks = []
    if write.before != write.after and None in (write.before, write.after):
        remarks.append(msg("new file") if write.before is None else msg("deleted"))
    elif write.before != write.after and is_unshown:
        remarks.append(msg("changed"))
    is_one_line = is_unshown or (write.is_data and bool(remarks))
    if write.old_mode is not None and write.mode not in (None, write.old_mode):
        remarks.append(msg("mode {old:o} becomes {new:o}", old=write.old_mode, new=write.mode))
    if not show.quotes_files:
        return [title(show.path(str(write.file)), *(remarks or [msg("changed")]))]
    lines = [title(write.file, *remarks)]
    if is_one_line:
        return lines
    hunks = _text_diff(write, show) or [f"({_unseen_change(write)})"]
    lines += [[Span(line if whole else shorten(line, 200), _STYLES.get(line[0], "dim"))] for line in hunks]
    return lines if whole else [lines[0], *_abridged(lines[1:])]


def _abridged(lines: list[Line]) -> list[Line]:
    if len(lines) <= _MOST_LINES:
        return lines
    rest = plural("… and {count} more line", "… and {count} more lines", len(lines) - _MOST_LINES // 2)
    return [*lines[: _MOST_LINES // 2], [Span(rest.render(), "dim")]]


def plan_text(written: Written, show: Presenter, *, with_effect: bool = True, with_rows: bool = True) -> list[Line]:
    """Show a plan. Without a record it is a preview, which leaves out no line."""
    plan, record = written
    summary, profile = show.text(plan.summary), plan.selection.profile
    if not plan.writes:
        return [[Span(say("nothing to change"), "bold"), joint(": ") + summary]]
    lines: list[Line] = [
        [Span(say("done") if record else say("dry run, nothing written"), "bold"), joint(": ") + summary]
    ]
    if plan.scaffold and record:
        lines.append([say("created profile {profile}, as dsh would", profile=profile)])
    elif plan.scaffold:
        lines.append([say("would create profile {profile}, as dsh would", profile=profile)])
    for fix in plan.fixes:
        grade = Span("" if fix.safe else aside(say("unsafe")), "yellow")
        lines.append(["  ", titled(show.place(fix.finding.location), show.text(fix.what)), grade])
    for write in plan.named_writes:
        shown = file_diff_text(write, show, whole=record is None)
        lines += shown if write.is_data and write is not plan.named_writes[0] and not shown[1:] else [[], *shown]
    if not with_effect:
        return lines
    effect = diff_summary(plan.changes) if plan.changes or plan.knows_effect else say("no row changed")
    if bool(plan.before.stack.fatal) != bool(plan.after.stack.fatal):  # the rows are then those that could be read
        readable = say("dsh can read its files again")
        if plan.after.stack.fatal:
            readable = say("dsh can no longer read its files")
        effect = readable + joint("; ") + effect if plan.changes else readable
    lines += [[], [Span(say("effect: {effect}", effect=effect), "bold")]]
    changes = changes_text(_outside_whole_presets(plan.changes), show) if with_rows else []
    return [*lines, *(_abridged(changes) if record else changes), *_effect_text(plan.effect, show)]


def _outside_whole_presets(changes: Sequence[TreeChange]) -> list[TreeChange]:
    """Leave out the rows of a preset that comes or goes as a whole."""
    whole = {(c.kind, c.row.defines_preset) for c in changes if c.kind in ("added", "removed") and not c.path}
    return [change for change in changes if not (change.row.preset and (change.kind, change.row.preset) in whole)]


def _effect_text(effect: Effect, show: Presenter) -> list[Line]:
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for change in effect.tools:
        for sign, names in (("+", change.gained), ("-", change.lost)):
            if names:
                alike.setdefault((sign, names), []).extend([change.preset] if change.preset else [])
    lines: list[Line] = []
    for (sign, names), presets in alike.items():
        where = listing(presets)
        if sign == "+":
            title = say("tools gained in preset {presets}", presets=where) if presets else say("tools gained")
        else:
            title = say("tools lost in preset {presets}", presets=where) if presets else say("tools lost")
        tools = joined(names) if len(names) <= _MOST_TOOLS else listing(names, limit=_MOST_TOOLS)
        lines.append([Span(titled(title), _STYLES[sign]), show.text(tools)])
    if effect.unknown:
        rows = msg("those of {rows}", rows=listing(dict.fromkeys(row.label for row in effect.unknown)))
        lines.append(
            [Span(titled(say("tools not all known")), "yellow"), show.text(rows) + joint("; "), show.hint(_LIST)]
        )
    if effect.broken:
        rows = listing(dict.fromkeys(row.label for row in effect.broken), limit=12)
        lines.append([Span(titled(say("rows that stop working")), "red"), show.text(rows)])
    return lines
