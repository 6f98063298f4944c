"""A planned or finished write: the lines that change, and what they do."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from dshconf.analysis.diff import TreeChange
from dshconf.analysis.secrets.masking import replace_spans
from dshconf.comparison.effects import Effect
from dshconf.editing.writes import Write
from dshconf.findings import counted
from dshconf.fs.steps import Chmod, Move, Swap
from dshconf.hints import LIVE, Command, phrase
from dshconf.installation.home.profiles import LOCK_FILE
from dshconf.messages import listing
from dshconf.operations.edit import Written
from dshconf.report.diff import change_json, changes_text, diff_summary
from dshconf.report.excerpts import secret_spans
from dshconf.report.findings import finding_json, location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, shorten
from dshconf.syntax.document import decode, looks_like_utf16, split_lines
from dshconf.syntax.values import Mapping

_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}
_MOST_LINES = 60
_MOST_TOOLS = 40
_LIST = phrase(Command("tools", options=(LIVE,)), " lists them")
_LONGEST_LINE = 4000


def text_diff(write: Write, show: Presenter) -> list[str]:
    """Return the hunks of a unified diff. Lines are compared as they are, and masked afterwards."""
    if write.is_secret:
        return []
    sides = [_lines(write.before), _lines(write.after)]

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


def _lines(data: bytes | None) -> list[str]:
    text = decode(data or b"")
    if looks_like_utf16(text):
        return ["(text saved as UTF-16)"]
    if "\0" in text:
        return [f"({len(data or b''):,} bytes that are not text)"]
    lines = split_lines(text)
    return lines if lines[-1] else lines[:-1]


def _masked(lines: list[str], index: int, show: Presenter) -> str:
    line = lines[index]
    if show.show_secrets:
        return line
    if len(line) > _LONGEST_LINE:
        return f"({len(line):,} characters; --show-secrets prints them)"
    return replace_spans(line, [*secret_spans(lines, index), *show.secrets.spans(line)])


def _unseen_change(write: Write) -> str:
    if write.before == write.after:
        return "it is already as it was before that write"
    if write.before is None or write.after is None:
        return "it is empty"
    old, new = (data.removeprefix(b"\xef\xbb\xbf").splitlines() for data in (write.before, write.after))
    return "only its byte order mark or line ends change" if old == new else "only text that is not UTF-8 changes"


def _other_change(write: Write) -> str | None:
    """Say what a write does, if it is not about the bytes of a file."""
    step = write.step
    if isinstance(step, Move):
        return f"moved to {step.target}"
    if isinstance(step, Chmod) and step.before != step.after:
        return f"mode {step.before:o} becomes {step.after:o}"
    if not isinstance(step, Swap) or step.before == step.after:
        return None
    old, new = step.before, step.after
    if new and new.kind == "link":
        return f"now a link to {new.target}"
    if new and new.kind == "folder":
        return "now a folder" if old else "new folder"
    if old and old.kind != "file":
        return f"a file in place of the {old.kind}" if new else f"{old.kind} deleted"
    return None


def _new_mode(write: Write) -> str:
    """Say which mode a file gets together with its new bytes, if it is another one."""
    old, new = write.old_mode, write.mode
    return f" (mode {old:o} becomes {new:o})" if old is not None and new not in (None, old) else ""


def file_diff_text(write: Write, show: Presenter, *, whole: bool) -> list[Line]:
    if change := _other_change(write):
        return [[Span(f"{write.file} ({change})", "bold")]]
    is_unshown = write.is_secret or (write.is_data and write.file.name == LOCK_FILE)
    if write.before == write.after:
        state = ""
    elif write.before is None:
        state = " (new file)"
    elif write.after is None:
        state = " (deleted)"
    else:
        state = " (changed)" if is_unshown else ""
    is_one_line = is_unshown or (write.is_data and state)
    state += _new_mode(write)
    if not show.quotes_files:
        return [[Span(f"{show.path(str(write.file))}{state or ' (changed)'}", "bold")]]
    if is_one_line:
        return [[Span(f"{write.file}{state}", "bold")]]
    hunks = text_diff(write, show) or [f"({_unseen_change(write)})"]
    shown = hunks if whole or len(hunks) <= _MOST_LINES else hunks[: _MOST_LINES // 2]
    lines: list[Line] = [[Span(f"{write.file}{state}", "bold")]]
    lines += [[Span(line if whole else shorten(line, 200), _STYLES.get(line[0], "dim"))] for line in shown]
    if len(shown) < len(hunks):
        lines.append([Span(f"… and {counted(len(hunks) - len(shown), 'more line')}", "dim")])
    return lines


def plan_text(written: Written, show: Presenter, *, with_effect: bool = True) -> list[Line]:
    """Show a plan. Without a record it is a preview, which leaves out no line."""
    plan, record = written
    summary = show.text(plan.summary)
    if not plan.writes:
        return [[Span("nothing to change", "bold"), f": {summary}"]]
    lines: list[Line] = [[Span("done" if record else "dry run, nothing written", "bold"), f": {summary}"]]
    if plan.scaffold:
        lines.append([f"{'created' if record else 'would create'} profile {plan.selection.profile}, as dsh would"])
    for fix in plan.fixes:
        grade = Span("" if fix.safe else " (unsafe)", "yellow")
        lines.append([f"  {show.place(fix.finding.location)}: {show.text(fix.what)}", grade])
    for write in plan.named_writes:
        shown = file_diff_text(write, show, whole=record is None)
        lines += shown if write.is_data and write is not plan.named_writes[0] and not shown[1:] else [[], *shown]
    if not with_effect:
        return lines
    effect = diff_summary(plan.changes) if plan.changes or plan.knows_effect else "no row changed"
    if bool(plan.before.stack.fatal) != bool(plan.after.stack.fatal):  # the rows are then those that could be read
        readable = "dsh can no longer read its files" if plan.after.stack.fatal else "dsh can read its files again"
        effect = f"{readable}; {effect}" if plan.changes else readable
    lines += [[], [Span(f"effect: {effect}", "bold")]]
    changes = changes_text(_outside_whole_presets(plan.changes), show)
    if record and len(changes) > _MOST_LINES:
        changes[_MOST_LINES // 2 :] = [[Span(f"… and {len(changes) - _MOST_LINES // 2} more lines", "dim")]]
    return [*lines, *changes, *_effect_text(plan.effect, show)]


def _outside_whole_presets(changes: Sequence[TreeChange]) -> list[TreeChange]:
    """Leave out the rows of a preset that comes or goes as a whole."""
    whole = {(c.kind, c.row.defines_preset) for c in changes if c.kind in ("added", "removed") and not c.path}
    return [change for change in changes if not (change.row.preset and (change.kind, change.row.preset) in whole)]


def _effect_text(effect: Effect, show: Presenter) -> list[Line]:
    alike: dict[tuple[str, Style, tuple[str, ...]], list[str]] = {}
    for change in effect.tools:
        for key in (("gained", _STYLES["+"], change.gained), ("lost", _STYLES["-"], change.lost)):
            if key[2]:
                alike.setdefault(key, []).extend([change.preset] if change.preset else [])
    lines: list[Line] = [
        [
            Span(f"tools {verb}{f' in preset {listing(presets)}' if presets else ''}: ", style),
            show.text(", ".join(names) if len(names) <= _MOST_TOOLS else listing(names, limit=_MOST_TOOLS)),
        ]
        for (verb, style, names), presets in alike.items()
    ]
    if effect.unknown:
        rows = listing(dict.fromkeys(row.label for row in effect.unknown))
        lines.append([Span("tools not all known: ", "yellow"), show.text(f"those of {rows}; "), show.hint(_LIST)])
    if effect.broken:
        rows = listing(dict.fromkeys(row.label for row in effect.broken), limit=12)
        lines.append([Span("rows that stop working: ", "red"), show.text(rows)])
    return lines


def file_json(write: Write, show: Presenter) -> Mapping:
    change = _other_change(write)
    lines = [f"({change})"] if change else text_diff(write, show)
    return {"file": str(write.file), "diff": "".join(f"{line}\n" for line in lines)}


def plan_json(written: Written, show: Presenter) -> Mapping:
    plan, record = written
    return {
        "summary": show.text(plan.summary),
        "changed": bool(plan.writes),
        "record": record.number if record else None,
        "createsProfile": bool(plan.scaffold),
        "files": [file_json(write, show) for write in plan.named_writes],
        "fixes": [
            {
                "rule": fix.finding.rule_id,
                **location_json(fix.finding.location),
                "what": show.text(fix.what),
                "safe": fix.safe,
            }
            for fix in plan.fixes
        ],
        "changes": [change_json(change, show) for change in plan.changes],
        "tools": [
            {"preset": change.preset, "gained": list(change.gained), "lost": list(change.lost)}
            for change in plan.effect.tools
        ],
        "brokenRows": [show.text(row.address) for row in plan.effect.broken],
        "undecided": [finding_json(finding, show) for finding in plan.undecided],
        "notices": [finding_json(finding, show) for finding in written.notices],
    }
