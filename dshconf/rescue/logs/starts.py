"""Find the last start of dsh in a log, and what the log says of it: the profile, the version and the outcome."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from dshconf.base.findings import Finding, Location, Severity
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message
from dshconf.boot.process.error_output import STACK_FRAME
from dshconf.rescue.logs.lines import LogLine
from dshconf.runtime.behaviours import DESKTOP_APP
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.secrets.masking import Secrets, replace_spans
from dshconf.secrets.passwords import written_spans

_LONGEST_QUOTE = 300
# dsh repeats a value that a schema refuses. It may be a password that was written without quotes, or a whole config.
_REFUSED_VALUE = re.compile(r" but got (.+?)(?= \(at [^()]*\)(?: - |$)| - \$|$)")
# A report holds one start, and tells of its failure several times.
_REPORT = re.compile(r"WARNING: Raw diagnostics|source: (?:host|web-boot|renderer|main)$")
_REPEATS = re.compile(r" +\[stack\]: \[Getter|--- auxiliary diagnostics")
_LAUNCH = re.compile(
    r"starting \d{4}-|.{0,200}?[$%>#] ?(?:npx (?:-y )?\S{0,20}|pnpm )?dsh(?:@\S+)? "
    r"(?:web|--profile \S+|plugin --profile \S+ add)(?: [ -~]*)?$"
)
_FATAL = (
    r"dsh[\w-]*: (?:startup failed|plugin tree failed|failed to (?:parse|read)|cannot resolve profile|profile )"
    r"|Error: dsh[\w-]*: |dsh[\w-]*: fatal [\w ]+: Error: dsh"
)
# What dsh prints once in a start, in the order of their ranks.
_EVENTS = {
    "skip": (0, re.compile(r"dsh[\w-]*: (?:skipping profile bundle|disabling profile plugin)")),
    "install": (0, re.compile(r"dsh: (?:initialized profile|pnpm (?:was )?not found)")),
    "warning": (1, re.compile(r"dsh[\w-]*: warning: \d+ entr")),
    "address": (1, re.compile(r"dsh web: http")),
    "page": (2, re.compile(r"(?:HARNESS )?Failed to load plugins|dsh[\w-]*: renderer boot failed")),
    "turn": (2, re.compile(r"dsh: [A-Z][A-Z_]+: ")),
    "session": (
        2,
        re.compile(r"failed to create session |agent-presets: preset |dsh: format v|Error: DeepSeek search"),
    ),
    "crash": (3, re.compile(r"dsh[\w-]*: fatal uncaught exception: (?!Error: dsh)")),
    "fatal": (3, re.compile(_FATAL)),
    "end": (4, re.compile(r"Node\.js v\d|Full diagnostics: \S|dsh: (?:pnpm|plugin command) failed")),
}
_ERROR = re.compile(r"\w*Error\b|\W*ERR_PNPM")
_OF_A_CRASH = re.compile(r"dsh-app-boot|ERR_PNPM|^Node\.js v\d")
_DID_NOT_START = re.compile(
    r"startup failed: |plugin tree failed to load|fatal load failure|host preparation failed"
    r"|^(?:Error: dsh[\w-]*: |Node\.js v\d)"
    r"|^dsh[\w-]*: (?:failed to (?:parse|read)|cannot resolve profile)"
)
_DID_START = re.compile(
    r"dsh web: http|: warning: \d+ entr|^dsh: [A-Z][A-Z_]+: |Failed to load plugins|web boot: |renderer boot failed"
    r"|^phase: running|failed to create session|^agent-presets: preset"
)
_PROFILES = (
    re.compile(r"^ *profile: '([^']+)',$"),
    re.compile(
        r"[\\/]profiles[\\/]+(?!node_modules)(\w[\w.%+ -]{0,80}?)"
        r"(?:[\\/]+(?:node_modules|package\.json|cordis|pnpm-|\.plugin-manager|#|$)|[;'\"]|$)"
    ),
    re.compile(r"dsh(?: plugin)? --profile[ =](\w[\w.-]*)"),
    re.compile(r"\bdsh (web)(?:: http|$| --)"),
)
_MAKERS_APP = re.compile(rf"^app: (?:DeepSeek Harness|{DESKTOP_APP}) ")
_VERSION = re.compile(
    rf"(?:dshVersion: '|incompatible with dsh |{_MAKERS_APP.pattern}|@deepseek-ai\+dsh(?:-app-boot)?@)"
    r"(\d+\.\d+\.\d+(?:-[a-z]+\.\d+)?)"
)


@frozen
class LoggedStart:
    """The lines of one start of dsh. `name` is what the log is called."""

    name: str
    lines: list[LogLine]
    profile: str | None
    version: str | None
    did_start: bool | None
    follows_another: bool

    def matches(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield the index of each line that holds a pattern, with the match."""
        for at, line in enumerate(self.lines):
            if found := pattern.search(line.text):
                yield at, found

    def text_from(self, at: int, count: int) -> str:
        return "\n".join(line.text for line in self.lines[at : at + count])

    def place(self, at: int) -> Location:
        return Location(None, self.name, self.lines[at].number)

    def finding(self, at: int, rule: str, message: Message, hint: Message, severity: Severity = "error") -> Finding:
        return Finding(rule, severity, message, hint, self.place(at))


def last_start(lines: list[LogLine], name: str) -> LoggedStart:
    beginning = _last_beginning(lines)
    follows_another = any(_event(line.text) or _ERROR.match(line.text) for line in lines[:beginning])
    lines = lines[beginning:]
    repeats = next((at for at, line in enumerate(lines) if _REPEATS.match(line.text)), None)
    if repeats and any(_REPORT.match(line.text) for line in lines[:repeats]):
        lines = lines[:repeats]
    texts = [line.text for line in lines]
    profile = next(filter(None, (_first(pattern, texts) for pattern in _PROFILES)), None)
    if not profile and any(map(_MAKERS_APP.match, texts)):
        profile = DESKTOP_PROFILE
    profile = profile and _profile_name(profile)
    return LoggedStart(name, lines, profile, _first(_VERSION, texts), _did_start(texts), follows_another)


def _last_beginning(lines: list[LogLine]) -> int:
    """dsh marks no beginning, so a new start shows by a line that cannot follow the earlier ones."""
    beginning, in_report = 0, False
    seen: dict[str, int] = {}  # the index of each event of this start
    for at, line in enumerate(lines):
        if _REPORT.match(line.text) or (_LAUNCH.match(line.text) and at + 1 < len(lines)):
            beginning, seen, in_report = at, {}, bool(_REPORT.match(line.text))
            continue
        if in_report:
            continue
        event = _event(line.text)
        if line.text == "}" and "fatal" in seen:
            event = "end"
        if "end" in seen and event != "end" and (event or _is_crash(lines[at : at + 15])):
            beginning, seen = seen["end"] + 1, {}
        elif event and _begins_anew(event, seen):
            beginning, seen = at, {}
        if event:
            seen[event] = at
    return beginning


def _event(text: str) -> str | None:
    return next((name for name, (_, pattern) in _EVENTS.items() if pattern.match(text)), None)


def _is_crash(lines: list[LogLine]) -> bool:
    """Tell an error that ends another dsh from an app's report that the last one has ended."""
    return bool(_ERROR.match(lines[0].text)) and any(_OF_A_CRASH.search(line.text) for line in lines)


def _begins_anew(event: str, seen: dict[str, int]) -> bool:
    if event in seen and event not in ("skip", "install", "session", "end"):
        return True
    if event == "fatal" and "warning" in seen:
        return True
    return any(_EVENTS[earlier][0] > _EVENTS[event][0] for earlier in seen)


def _first(pattern: re.Pattern[str], texts: list[str]) -> str | None:
    return next((found[1] for found in map(pattern.search, texts) if found), None)


def _profile_name(written: str) -> str | None:
    name = unquote(written)
    return name if re.fullmatch(r"\w[\w.+ -]*", name) else None


def _did_start(texts: list[str]) -> bool | None:
    if "phase: running" in texts:
        return True
    if any(map(_DID_NOT_START.search, texts)) or ("phase: startup" in texts and "source: host" in texts):
        return False
    return True if any(map(_DID_START.search, texts)) else None


def quote(text: str) -> str:
    """Put words of a log on one short line, without stack frames or secrets."""
    kept = dict.fromkeys(line.strip() for line in text.split("\n") if not STACK_FRAME.match(line))
    line = " ".join(kept)[: 4 * _LONGEST_QUOTE].removesuffix(" {")
    # Paths and names of files look random to the search for passwords, and are what a reader needs most.
    spans = [span for span in written_spans(line) if "node_modules" not in line[slice(*span)]]
    spans += [found.span(1) for found in _REFUSED_VALUE.finditer(line)]
    line = replace_spans(line, [*spans, *Secrets().spans(line)])
    if len(line) > _LONGEST_QUOTE:
        return line[:_LONGEST_QUOTE].rpartition(" ")[0] + " ..."
    return line
