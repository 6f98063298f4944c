"""Fixes for a value that YAML does not read as it was meant."""

from __future__ import annotations

import re

from dshconf.editing.fixes.site import Repair, Site
from dshconf.syntax.values import ABSENT, js

_MEMBER = re.compile(r"""(?P<head>\s*(?:-\s+)*(?:(?P<key>[\w$./-]+|'[^']*'|"[^"]*"):\s+)?)(?P<value>\S.*?)\s*""")
_IN_BRACKETS = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\s#.*|(?<=[\s\[{,])(?P<bare>(?:[@%]|\*\W)[^\s,\]}]*)""")
_CODE_STRING = re.compile(r"""(['"`])(?:\\.|(?!\1)[^\\])*\1""")
_ROW_KEYS = ("id", "name", "config", "disabled", "insert")
_BOOLEANS = dict.fromkeys(("no", "n", "off", "false", "0"), False) | dict.fromkeys(
    ("yes", "y", "on", "true", "1"), True
)


def _quoted(text: str) -> str:
    return f'"{text}"' if "'" in text and not re.search(r'["\\]', text) else "'" + text.replace("'", "''") + "'"


def expression(site: Site) -> Repair | None:
    member = _MEMBER.fullmatch(site.line)
    tagged = re.fullmatch(r"(!!js\s+)(.*)", member["value"]) if member else None
    if not (member and tagged):
        return None
    rest = tagged[2]
    # A `#` inside one of the expression's own strings starts no comment.
    comment = re.search(r"\s+#", _CODE_STRING.sub(lambda found: "x" * len(found[0]), rest))
    end = comment.start() if comment else len(rest)
    line = member["head"] + tagged[1] + _quoted(rest[:end]) + rest[end:]
    # JavaScript may take a leading brace for a block.
    return Repair(site.with_line(line), "quotes the expression", not rest.startswith("{"))


def bare_value(site: Site) -> Repair | None:
    member = _MEMBER.fullmatch(site.line)
    if member is None or member["value"].startswith("!!js"):
        return None
    value = re.split(r"\s+#", member["value"])[0]
    if value[0] in "[{" or value.endswith(",") or re.fullmatch(r"[^\[{]*[\]}]", value):
        line = _IN_BRACKETS.sub(lambda found: _quoted(found[0]) if found["bare"] else found[0], site.line)
        return Repair(site.with_line(line), "quotes the value")
    if member["key"] is None and (key := re.match(r"(@[\w./-]+):(?=\s|$)", value)):
        value = key[1]
    elif re.fullmatch(r"\*[\w-]+", value) or (": " in f"{value} " and member["key"] in _ROW_KEYS):
        return None  # a misspelt alias, or two lines run together
    text = site.with_line(member["head"] + _quoted(value) + site.line[member.start("value") + len(value) :])
    # `a: b: c` may be text, or a nested key that belongs on a line of its own.
    return Repair(text, "quotes the value", not re.match(r"[a-z][\w.-]*:(?:\s|$)", value))


def js_tag(site: Site) -> Repair | None:
    line = re.sub(r"(?<=[:,\[-] )!js(?=\s)", "!!js", site.line, count=1)
    if line != site.line and site.finding.severity == "error":
        return Repair(site.with_line(line), "writes `!!js`")
    for path, value in site.on_line():
        if isinstance(value, str) and (inside := re.match(r"!!?js\s+", value)):
            return Repair(site.changed(path, js(value[inside.end() :])), "makes it an expression", safe=False)
    return None


def curly_quotes(site: Site) -> Repair | None:
    for path, value in site.on_line():
        if isinstance(value, str) and re.fullmatch(r"[“‘][!-~]+[”’]", value):
            return Repair(site.changed(path, value[1:-1]), "takes the curly quotes away")
    return None


def text_as_boolean(site: Site) -> Repair | None:
    for path, value in site.on_line():
        if path[-1] == "disabled" and isinstance(value, str) and site.is_about(path[:-1]):
            if (meant := _BOOLEANS.get(value.lower(), ABSENT)) is not ABSENT:
                return Repair(site.changed(path, meant), f"writes `disabled: {str(meant).lower()}`")
            if re.search(r"process\.|ctx\.", value):
                return Repair(site.changed(path, js(value)), "makes it an expression", safe=False)
    return None
