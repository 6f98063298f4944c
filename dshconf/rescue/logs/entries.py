"""Read the rows that failed or wait, in each of the forms in which dsh and its web page list them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.frozen import frozen
from dshconf.boot.process.error_output import STACK_FRAME
from dshconf.composition.layers import SCOPE
from dshconf.plugins.entry_points import package_of
from dshconf.rescue.logs.starts import LoggedStart
from dshconf.runtime.desktop_apps import APP_PLUGIN

# These go into suggested commands, so they hold nothing that a shell or an option parser would act on.
PACKAGE = r"(?:@\w[\w.-]{0,100}/)?\w[\w.-]{0,100}"
ROW = r"[\w@][\w@./:-]{0,100}"
_NAME = r"[^\s()]{1,300}"
_MOST_ENTRIES = 300
_LONGEST_ERROR = 60  # in lines

_NESTED = re.compile(rf"failed to \w+ loader entry (?P<row>{ROW}|…) \((?P<name>{_NAME})\):")
_DETAIL = r"(?=pending \(|failed to import|import failed|failed$|disabled expression|\w*Error\b)"
_LISTED = re.compile(rf"(?<!\S)(?P<row>{ROW}) \((?P<name>{_NAME})\): {_DETAIL}")
_UNDER_HEADING = re.compile(rf" *(?P<row>{ROW}) \((?P<name>{_NAME})\): ")
_BY_NAME = re.compile(rf"(?<!\S)(?P<name>{PACKAGE}(?:/[\w./-]+)?): (?=pending \(wait|import failed|failed$)")
_IN_TABLE = re.compile(rf"(?<!\S)Package: (?P<name>{_NAME})$")
_TABLE_ROW = re.compile(rf"(?<!\S)(?P<row>{ROW})(?P<required> \(required\))?$")
_WAITING_ROW = re.compile(rf"(?<!\S)(?P<row>{ROW})(?P<required> \(required\))? +(?P<lacks>[\w.]+(?:, [\w.]+)*)$")
_UNRESOLVED = re.compile(rf'row "(?P<row>{ROW})" names a plugin that (?=cannot be resolved: (?P<name>{_NAME}))')
_ONLY_NAMES = re.compile(r"renderer boot failed \(plugins: ([^)]+)\): |plugin\(s\) failed to load: ([^;]+); ")
_IN_CONSOLE = re.compile(
    rf'(?=(?:duplicate factory registration for|loaded without registering) "(?P<name>{PACKAGE})")'
    rf"|(?=bundle script \S{{0,100}}?/plugins/(?P<served>{PACKAGE})/client\.js)"
)
_LACKS = re.compile(r"pending \(waiting (?:for )?services?: ([\w., ]+)")
_PRESET = re.compile(r'preset "([^"]+)" failed to mount')
_PAGE = re.compile(r"Failed to load plugins|web boot: |renderer boot failed|--- renderer console")
_OF_PAGE = re.compile(r"missed the module table|loaded without registering|bundle script |duplicate factory")
_ENDS_ERROR = re.compile(r" *(?:dsh[\w-]*(?: web)?: |\[cause\]|\}|Plugins waiting|Full diagnostics|Node\.js v|--- )")
_GENERATED_ID = re.compile(r"[0-9a-f]{8}|…")


@frozen
class LoggedRow:
    """A row that did not start. `at` is the index of its line, and `error` runs on through its stack trace."""

    at: int
    row: str | None
    name: str | None  # of its plugin
    error: str = ""
    lacks: tuple[str, ...] = ()
    is_required: bool = False
    in_page: bool = False
    preset: str | None = None

    @property
    def package(self) -> str | None:
        """None for a local file, and where the log gives no name."""
        package = package_of(self.name or "")
        return package if re.fullmatch(PACKAGE, package) else None

    @property
    def is_dshs(self) -> bool:
        """True for a part of dsh, or of the app that runs it."""
        return (self.name or "").startswith(SCOPE) or self.package == APP_PLUGIN

    @property
    def label(self) -> str:
        return self.row or self.name or ""


def read_entries(start: LoggedStart) -> list[LoggedRow]:
    """List each row once. Node.js repeats an error with each of its causes."""
    heads = list(_heads(start))[:_MOST_ENTRIES]
    page_begins = next((at for at, _ in start.matches(_PAGE)), len(start.lines))
    entries: dict[tuple[str | None, str | None], LoggedRow] = {}
    for head in heads:
        entry = _with_error(start, head, min((other.at for other in heads if other.at > head.at), default=None))
        if entry.at >= page_begins or _OF_PAGE.search(entry.error):
            entry = replace(entry, in_page=True, row=None)
        elif _GENERATED_ID.fullmatch(entry.row or ""):
            entry = replace(entry, row=None)
        known = entries.setdefault((entry.row, entry.name), entry)
        if known is not entry and entry.in_page and not _OF_PAGE.search(known.error) and _OF_PAGE.search(entry.error):
            entries[entry.row, entry.name] = entry  # the console gives the reason that the page left out
    return list(entries.values())


def _heads(start: LoggedStart) -> Iterator[LoggedRow]:
    """Yield each entry with the part of its error that is on its own line."""
    is_waiting = is_listing = False
    for at, (_, text) in enumerate(start.lines):
        if STACK_FRAME.match(text):
            continue
        waiting = _WAITING_ROW.search(text) if is_waiting else None
        is_waiting = bool(waiting) or text.endswith("Missing services")
        is_listing = is_listing or "did not activate" in text
        if waiting:
            lacks = tuple(waiting["lacks"].split(", "))
            yield LoggedRow(at, waiting["row"], None, lacks=lacks, is_required=bool(waiting["required"]))
        elif package := _IN_TABLE.search(text):
            above = _TABLE_ROW.search(start.lines[at - 1].text) if at else None
            row = above["row"] if above else None
            yield LoggedRow(at, row, package["name"], is_required=bool(above and above["required"]))
        else:
            yield from _in_line(at, text, is_listing=is_listing)


def _in_line(at: int, text: str, *, is_listing: bool) -> Iterator[LoggedRow]:
    preset = _PRESET.search(text)
    nested = list(_NESTED.finditer(text))
    found = nested[-1] if nested else _LISTED.search(text) or _UNRESOLVED.search(text)
    if not found and is_listing:
        found = _UNDER_HEADING.match(text)
    if found and not found["name"].startswith("cordis:"):
        yield LoggedRow(at, found["row"], found["name"], text[found.end() :], preset=preset[1] if preset else None)
    elif named := list(_BY_NAME.finditer(text)):  # a copy of the page may have them all on one line
        ends = [*(each.start() for each in named[1:]), len(text)]
        yield from (
            LoggedRow(at, None, each["name"], text[each.end() : end]) for each, end in zip(named, ends, strict=True)
        )
    elif names := _ONLY_NAMES.search(text):
        for name in re.findall(r"[^\s,]+", names[1] or names[2]):
            yield LoggedRow(at, None, name, text[names.end() :])
    elif console := _IN_CONSOLE.search(text):
        yield LoggedRow(at, None, console["name"] or console["served"], text[console.start() :])


def _with_error(start: LoggedStart, head: LoggedRow, next_head: int | None) -> LoggedRow:
    if head.lacks:
        return head
    if lacks := _LACKS.match(head.error.strip()):
        return replace(head, lacks=tuple(re.findall(r"[\w.]+", lacks[1])) or ("unknown",))
    end = min(next_head or len(start.lines), head.at + _LONGEST_ERROR)
    if next_head == end and _IN_TABLE.search(start.lines[end].text):
        end -= 1  # the next row's id
    lines = [head.error] if head.error.strip() else []
    for line in start.lines[head.at + 1 : end]:
        if _ENDS_ERROR.match(line.text):
            break
        lines.append(line.text)
    return replace(head, error="\n".join(lines).strip())
