"""Turn a parser's complaint into the cause that a person would name, at the line they must change."""

from __future__ import annotations

import re
from itertools import islice

from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.syntax import limits
from dshconf.syntax.complaints import in_words
from dshconf.syntax.document import UnreadableError, looks_like_utf16, split_lines, utf16_error, zero_bytes_error

_FULL_WIDTH = {"：": ":", "，": ",", "－": "-", "—": "-", "–": "-", "】": "]", "｝": "}"}
_ODD_SPACES = {"\u3000": msg("a full-width space (U+3000)"), "\xa0": msg("a no-break space (U+00A0)")}
_QUOTE_EXPRESSION = msg("put the whole expression in double quotes")
_KEY = r"""\s*(?:-\s+)*(?:[^\s:#'"][^:#]*|'[^']*'|"[^"]*"):\s+"""


@frozen
class _Complaint:
    lines: list[str]
    reason: str
    line: int
    column: int
    mask: str

    def shown(self, quotation: str) -> str:
        return self.mask if self.mask and re.search(r"\w", quotation) else quotation

    def text(self, line: int) -> str:
        return self.lines[line - 1][:2000] if 0 < line <= len(self.lines) else ""

    def is_prose(self, line: int) -> bool:
        """Whether it lies in a `|` or `>` block, where any punctuation may stand."""
        depth = len(self.text(line)) - len(self.text(line).lstrip(" "))
        for above in map(self.text, range(line - 1, 0, -1)):
            if above.strip() and (indent := len(above) - len(above.lstrip(" -"))) < depth:
                if re.search(r"(?:^|\s)[|>][-+\d]*\s*$", above):
                    return True
                depth = indent
        return False

    def nearby(self) -> list[int]:
        """The line named, then the two content lines above it: parsers often stumble a line late."""
        above = (number for number in range(self.line - 1, 0, -1) if _is_content(self.text(number)))
        return [self.line, *islice(above, 2)]


def explain(text: str, error: UnreadableError, mask: str = "") -> UnreadableError:
    """Put a parser's error into plain words. A `mask` stands in for all that they would quote of the text."""
    if looks_like_utf16(text):
        return zero_bytes_error(text) or utf16_error()
    lines = split_lines(text)
    last = max((number for number, line in enumerate(lines, 1) if line.strip()), default=1)
    complaint = _Complaint(lines, error.complaint, min(error.line or 1, last), error.column, mask)
    found = next(filter(None, (cause(complaint) for cause in _CAUSES)), None) or _in_parsers_words(complaint, error)
    found.complaint = error.complaint
    return found


def _in_parsers_words(complaint: _Complaint, error: UnreadableError) -> UnreadableError:
    hint = msg("correct the YAML at or just above this line")
    if "indentation" in complaint.reason:
        hint = msg("line the keys of one entry up in one column, with a space after each `-` and `:`")
    reason = re.sub(r"""`[^`]*`|".*"|(?<!\w)'.*'""", lambda found: complaint.shown(found[0]), complaint.reason)
    cause = msg("invalid YAML: {reason}", reason=in_words(reason) or error.cause)
    return UnreadableError("yaml-syntax", cause, hint, complaint.line)


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _inner_bom(complaint: _Complaint) -> UnreadableError | None:
    line = next((number for number in complaint.nearby() if complaint.text(number).startswith("\ufeff")), None)
    cause = msg("this line starts with an invisible byte order mark, as when two files were joined")
    return UnreadableError("yaml-syntax", cause, msg("delete that character"), line) if line else None


def _several_documents(complaint: _Complaint) -> UnreadableError | None:
    if "single document" not in complaint.reason:
        return None
    content = [number for number, line in enumerate(complaint.lines, 1) if _is_content(line)]
    line = next((number for number in content[1:] if re.match(r"---|\.\.\.", complaint.text(number))), 1)
    mark = complaint.text(line)[:3]
    cause = msg("`{mark}` on line {line} starts a second YAML document, and dsh reads only one", mark=mark, line=line)
    hint = msg("delete that line, so that the entries form one list")
    return UnreadableError("yaml-syntax", cause, hint, line)


def _list_already_ended(complaint: _Complaint) -> UnreadableError | None:
    content = [(n, line) for n, line in enumerate(complaint.lines, 1) if _is_content(line) and line.strip() != "---"]
    if len(content) < 2:
        return None
    first, opening = content[0]

    def ended(mark: str, hint: Message, line: int) -> UnreadableError:
        cause = msg(
            "`{mark}` on line {line} already ends the list, so the entries after it cannot be read",
            mark=mark,
            line=line,
        )
        return UnreadableError("list-already-ended", cause, hint, line)

    if re.fullmatch(r"\s*\[\s*\]\s*(#.*)?", opening):
        return ended("[]", msg("delete the `[]` line"), first)
    here = complaint.text(complaint.line)
    if opening.lstrip().startswith("[") and here.lstrip().startswith("- "):
        closing = [n for n, line in content if n < complaint.line and re.search(r"\]\s*(#.*)?$", line)]
        if closing:
            hint = msg("write every entry in one style: each on a `- ` line, or all inside the brackets")
            return ended("]", hint, closing[-1])
    for number, line in content:
        if complaint.line - 1 <= number <= complaint.line and re.fullmatch(r"\[\s*\]\s*(#.*)?", line):
            cause = msg("`[]` on line {line} starts a second list after the entries above it", line=number)
            return UnreadableError("list-already-ended", cause, msg("delete the `[]` line"), number)
    return None


def _plainly_named(complaint: _Complaint) -> UnreadableError | None:
    reason, line = complaint.reason, complaint.line
    if "maxDepth" in reason:
        cause = msg("values are nested more than {limit} levels deep", limit=limits.NESTING)
        return UnreadableError("yaml-syntax", cause, msg("flatten the structure"), line)
    if "duplicated mapping key" in reason:
        key = re.match(r"[^:]*", complaint.text(line)[complaint.column :])
        name = complaint.shown(f"`{key[0].strip() if key else ''}`")
        cause = msg("the key {key} appears twice in one mapping", key=name)
        hint = msg("remove one; if a new entry begins here, start it with `- `")
        return UnreadableError("yaml-syntax", cause, hint, line)
    if "escape" in reason or "hexadecimal" in reason or "hexdecimal" in reason:
        cause = msg("a backslash inside double quotes starts an escape, and this one is not valid")
        return UnreadableError("yaml-syntax", cause, msg("put Windows paths and patterns in single quotes"), line)
    if "non-printable" in reason or "null byte" in reason or "valid JSON character" in reason:
        for number in complaint.nearby():
            if found := re.search("[\0-\b\v\f\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", complaint.text(number)):
                cause = msg("this line holds the control character {code}", code=f"U+{ord(found[0]):04X}")
                hint = msg("delete it, or escape it inside double quotes")
                return UnreadableError("yaml-syntax", cause, hint, number)
    return None


def _bad_tag(complaint: _Complaint) -> UnreadableError | None:
    if "tag" not in complaint.reason:
        return None
    tag = re.search(r"!<(.*?)>", complaint.reason)
    name = tag[1].replace("tag:yaml.org,2002:", "!!") if tag else "!"
    # A tag is judged when its value ends, which may be many lines further down.
    line = next((n for n in range(complaint.line, 0, -1) if name in complaint.text(n)), complaint.line)
    if name == "!js":
        return UnreadableError("wrong-js-tag", msg("`!js` is not a tag that dsh knows"), msg("write `!!js`"), line)
    if "!!js" in complaint.text(line):
        cause = msg("`!!js` needs the expression as one piece of text, and YAML reads this as something else")
        return UnreadableError("unquoted-value", cause, _QUOTE_EXPRESSION, line)
    if complaint.mask:
        cause = msg("`!` starts a YAML tag, and dsh cannot read this one")
        return UnreadableError("yaml-syntax", cause, msg("remove the tag"), line)
    cause = msg("`{tag}` is not a tag that dsh can read here", tag=name)
    if not tag:
        cause = msg("invalid YAML: {reason}", reason=complaint.reason)
    return UnreadableError("yaml-syntax", cause, msg("remove the tag, or quote a value that starts with `!`"), line)


def _unclosed(complaint: _Complaint) -> UnreadableError | None:
    quote = re.search(r"within a (single|double) quoted", complaint.reason)
    marks = {"single": "'", "double": '"'}[quote[1]] if quote else "'\""
    for number in range(complaint.line, 0, -1) if quote else complaint.nearby():
        opened = re.fullmatch(rf"""(?:{_KEY}|\s*-\s+)(?:!!js\s+)?([{marks}])(?:(?!\1).)*""", complaint.text(number))
        if opened:
            cause = msg("the quote {mark} opened on line {line} is not closed", mark=opened[1], line=number)
            return UnreadableError("yaml-syntax", cause, msg("add the closing quote"), number)
    return None


def _wrong_whitespace(complaint: _Complaint) -> UnreadableError | None:
    for number in complaint.nearby():
        line = complaint.text(number)
        if re.match(r"[ -]*\t", line) and _is_content(line):
            cause = msg("this line is indented with a tab, and YAML allows only spaces")
            return UnreadableError("tab-indentation", cause, msg("replace the tab with spaces"), number)
        if found := re.match(r"(?:[ -]*|[ -]*[\w.-]+:)([\u3000\xa0])", line):
            cause = msg("this line uses {space} where YAML needs an ordinary space", space=_ODD_SPACES[found[1]])
            return UnreadableError("full-width-punctuation", cause, msg("replace it with a space"), number)
    return None


def _full_width(complaint: _Complaint) -> UnreadableError | None:
    for number in complaint.nearby():
        line = complaint.text(number)
        found = re.match(r"\s*([－—–])|[ -]*[\w.-]+\s*(：)", line) or re.search(r"[\[{][^'\"#]*?([，：】｝])", line)
        if found and not complaint.is_prose(number):
            mark = found[found.lastindex or 1]
            plain = _FULL_WIDTH[mark]
            cause = msg("this line uses the full-width `{mark}` where YAML needs `{plain}`", mark=mark, plain=plain)
            hint = msg("replace it with `{plain}` and a space", plain=plain)
            return UnreadableError("full-width-punctuation", cause, hint, number)
    return None


def _needs_quotes(complaint: _Complaint) -> UnreadableError | None:
    line = complaint.text(complaint.line)
    found = re.match(rf"(?:{_KEY}|\s*-\s+|.*[\[{{,:]\s*)(([@`%*])[^\s,\]}}]*)", line)
    if found and (found[2] != "*" or "alias" in complaint.reason):
        value = complaint.shown(f"'{found[1]}'" if found[2] == "@" else f"'{found[2]}…'")
        cause = msg("an unquoted value cannot start with `{mark}`", mark=found[2])
        hint = msg("put it in quotes: {example}", example=value)
        return UnreadableError("unquoted-value", cause, hint, complaint.line)
    if re.match(rf"{_KEY}!!js\s+(?:[`!\[{{]|['\"].*['\"]\s*[^\s#]|[^'\"].*: )", line):
        cause = msg("this `!!js` expression holds characters that mean something to YAML")
        return UnreadableError("unquoted-value", cause, _QUOTE_EXPRESSION, complaint.line)
    if re.match(rf"{_KEY}[^\s'\"\[{{#][^#]*:(?:\s|$)", line):
        cause = msg("an unquoted value cannot hold a colon followed by a space")
        return UnreadableError("unquoted-value", cause, msg("put the value in quotes"), complaint.line)
    return None


def _leftover(complaint: _Complaint) -> UnreadableError | None:
    for number in complaint.nearby():
        line = complaint.text(number)
        if re.match(r"(<{7}|={7}|>{7})(\s|$)", line):
            cause = msg("this is a merge conflict marker")
            return UnreadableError("yaml-syntax", cause, msg("resolve the conflict"), number)
        if line.startswith("```"):
            return UnreadableError("yaml-syntax", msg("this is a Markdown code fence"), msg("delete the line"), number)
        if found := re.match(r"[ -]*([A-Za-z]\w*):(?!//)[^\s:]", line):
            cause = msg("{key} needs a space after the colon", key=complaint.shown(f"`{found[1]}:`"))
            return UnreadableError("yaml-syntax", cause, msg("add the space"), number)
    return None


_CAUSES = (
    _inner_bom,
    _several_documents,
    _list_already_ended,
    _plainly_named,
    _bad_tag,
    _wrong_whitespace,
    _full_width,
    _needs_quotes,
    _unclosed,
    _leftover,
)
