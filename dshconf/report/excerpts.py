"""Lines of a file to show beside a finding, with their secrets hidden even when the file does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.names import is_bag, is_likely_secret_name, is_secret_place
from dshconf.secrets.passwords import written_spans

_KEY = lazy_pattern(r"""["'“]?([\w.-]{1,80})["'”]?\s*[:：=](?!//)\s*""")
_LEAD = lazy_pattern(r"[\s\u3000#]*(?:[-－]\s*(?![-\w])|-\s+)*")
_FLOW_VALUE = lazy_pattern(r""""(?:[^"\\]|\\.)*"(?=\s*[,}\]]|\s*$)|'(?:[^']|'')*'(?=\s*[,}\]]|\s*$)|[^,}"']+|.*""")
_FLAG = lazy_pattern(r"""(--?[\w-]+)["']?(?:\s*,\s*|\s+)(?!-)("[^"]*"|'[^']*'|[^\s,\]]+)""")
_FALLBACK = lazy_pattern(r"env\.(\w+)\s*(?:\?\?|\|\|)\s*(?=(.*))")
_KEY_WITHOUT_COLON = lazy_pattern(r"([\w.-]{1,80})(?:\s+[|>][-+\d]*)?\s*$")
# A value that only reads a variable, as `mcp import` writes it.
_READ = r"process\.env\.[A-Z][A-Z\d_]*(?: \?\? '(?:\$\{\w+\})?')?"
_REFERENCE = lazy_pattern(rf"""\s*([\w-]{{1,80}}): !!js (?:{_READ}|"`(?:Bearer|Basic|token) \$\{{{_READ}\}}`")\s*""")
_STRUCTURE = ("id", "name", "config", "disabled", "insert", "args", "command")
_ANCESTOR_LINES = 500
# A row's id, and the row and the key that a policy names.
_NAME = lazy_pattern(
    r"""(?:^\s*(?:-\s+\{?|\{)\s*"?id|(?<![\w-])row)"?: *["']?(?P<row>[\w@/.-]+)["']?(?=\s*(?:[,}#]|$))"""
    r"""|(?<![\w-])key"?: *["']?(?P<key>config(?:\.[\w@/*-]+)*|disabled|name|inject)["']?(?=\s*(?:[,}#]|$))"""
)


def secret_spans(lines: Sequence[str], index: int) -> Iterator[tuple[int, int]]:
    """Return where `lines[index]` may hold a secret. In doubt it hides more."""
    return iter(outside_names(lines[index], _possible_spans(lines, index)))


def outside_names(line: str, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Drop the spans that start in a row's id or a policy's key, and hold nothing else."""
    spans = list(spans)
    if not spans:
        return []
    names = [found.span(found.lastgroup or 0) for found in _NAME.finditer(line)]
    kept = []
    for start, end in spans:
        if not any(first - 1 <= start < last and not line[last:end].strip("'\", }") for first, last in names):
            kept.append((start, end))
    return kept


def _possible_spans(lines: Sequence[str], index: int) -> Iterator[tuple[int, int]]:
    if "!!js" in lines[index] and (reference := _REFERENCE.fullmatch(lines[index])):
        yield from (span for span in written_spans(lines[index]) if span[0] < reference.end(1))
        return
    # Nobody knows how wide a stray tab was meant to be.
    tabbed = "\t" in "".join(lines[max(0, index - _ANCESTOR_LINES) : index + 1])
    for above in {_keys_above(lines, index, tab) for tab in ((0, 2, 8) if tabbed else (0,))}:
        yield from _spans_under(lines, index, above)


def _spans_under(lines: Sequence[str], index: int, above: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    line = lines[index].rstrip()
    start = _indent(line)
    key = _KEY.match(line, start)
    if above and (is_likely_secret_name(above[-1]) or (not key and (is_secret_place(above) or is_bag(above[-1])))):
        yield (key.end() if key and is_bag(above[-1]) else start), len(line)
        return
    previous = next((lines[n] for n in range(index - 1, max(-1, index - 4), -1) if lines[n].strip()), "")
    flag = re.search(r"""(?<![\w-])(--?[\w-]+)["']?,?\s*$""", previous)
    if flag and (is_likely_secret_name(flag[1]) or written_spans(line[start:].strip("'\""), (), flag[1])):
        yield start, len(line)
    yield from written_spans(line, (key[1],) if key and not is_bag(key[1]) else (), guesses=True)
    if not key and (bare := re.match(r"([\w-]+)\s+", line[start:])) and is_likely_secret_name(bare[1]):
        yield start + bare.end(), len(line)  # the colon is missing
    yield from (found.span(2) for found in _FLAG.finditer(line) if is_likely_secret_name(found[1]))
    yield from (found.span(2) for found in _FALLBACK.finditer(line) if is_likely_secret_name(found[1]))
    inline: tuple[str, ...] = ()
    for found in _KEY.finditer(line):
        name, rest = found[1], line[found.end() :]
        inline = () if name in _STRUCTURE else inline
        if is_bag(name) and re.match(r"\W*[{\[]|$", rest):
            inline = (name,)
        elif rest.startswith("!!js") and not is_secret_place((*above, name)):
            continue
        elif (is_likely_secret_name(name) or is_secret_place((*above, *inline, name))) and _is_value(rest):
            value = _FLOW_VALUE.match(rest) if "{" in line[: found.start()] and rest[0] not in "[{" else None
            yield found.end(), found.end() + (value.end() if value else len(rest))


def _is_value(rest: str) -> bool:
    return bool(rest) and not re.fullmatch(r"[|>][-+\d]*|true,?|false,?", rest)


@lru_cache(maxsize=4 * _ANCESTOR_LINES)
def _indent(line: str) -> int:
    lead = _LEAD.match(line)
    return lead.end() if lead else 0


def _keys_above(lines: Sequence[str], index: int, tab: int) -> tuple[str, ...]:
    """The keys that enclose a line, by indentation, outermost first."""
    keys: list[str] = []
    depth = _indent(lines[index].expandtabs(tab))
    for number in range(index - 1, max(-1, index - _ANCESTOR_LINES), -1):
        line = lines[number][:2000].expandtabs(tab)
        if (indent := _indent(line)) < depth and line.strip() and not line.lstrip().startswith("#"):
            depth = indent
            if key := _KEY.match(line, indent) or _KEY_WITHOUT_COLON.match(line, indent):
                keys.insert(0, key[1])
    return tuple(keys)
