"""Read a folder of skills as dsh does, and say why it drops a file that was meant as one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dshconf.base.findings import Location
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.home.stack import Stack
from dshconf.runtime.files import list_dir, read_bytes
from dshconf.syntax.document import UnreadableError, looks_like_utf16, utf16_error, zero_bytes_error
from dshconf.syntax.values import Mapping, as_text

SKILL_FILE = "SKILL.md"
NAME = lazy_pattern(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_FRONT_MATTER = lazy_pattern(r"\ufeff?---\r?\n(.*?)(?<=\n)---\r?(?:\n|\Z)", re.DOTALL)
_NOT_SKILLS = lazy_pattern(r"(?i)(?:readme|license|changelog|contributing|agents|claude|index|notes?|todo)\b")
_MEANT_AS_SKILL = lazy_pattern(r"(?i)skills?\.(?:md|markdown)(?:\.txt|\.md)?")
_SWITCHES = ("disable-model-invocation", "user-invocable")
_OLD_KEYS = {"disableModelInvocation": _SWITCHES[0], "modelInvocable": _SWITCHES[0], "userInvocable": _SWITCHES[1]}
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_DEEPEST, _MOST_FOLDERS = 4, 500  # of the search for skills that lie too deep


class Skill(NamedTuple):
    """A skill, or with a `fault` a file that dsh drops. Its line is that of the fault, or else of the name."""

    name: str  # from its front matter, or else from its place
    file: Path
    line: int = 1
    fault: Message = EMPTY
    hint: Message = EMPTY
    hidden_at: int | None = None  # the line that keeps it from the model
    collection: Path | None = None  # the folder in which it lies too deep
    is_past_limit: bool = False  # then the fault is that dshconf cannot read it, and dsh may

    @property
    def location(self) -> Location:
        return Location(None, str(self.file), self.line)

    @property
    def names(self) -> tuple[str, str]:
        """Its name, and that of its folder or file."""
        return self.name, _name_by_place(self.file)


def read_skills(root: Path, stack: Stack, *, passed_over: str = "") -> Iterator[Skill]:
    """Yield the skills of a folder in dsh's order, and those that it drops. One entry can be `passed_over`."""
    for name in sorted((entry.name for entry in list_dir(root) if entry.name != passed_over), key=str.casefold):
        entry = root / name
        if os.path.isfile(entry / SKILL_FILE):
            yield read_skill(entry / SKILL_FILE, stack)
        elif os.path.isdir(entry):
            yield from () if name.startswith(".") else _misplaced(entry)
        elif name.endswith(".md") and os.path.isfile(entry):
            skill = read_skill(entry, stack)
            if not (skill.fault and _NOT_SKILLS.match(name)):
                yield skill
        elif os.path.islink(entry):
            fault = msg("it is a link that leads nowhere")
            yield Skill(name.removesuffix(".md"), entry, 1, fault, msg("make the link again"))


def _name_by_place(file: Path) -> str:
    return file.parent.name if file.name.lower().startswith("skill.") else file.name.removesuffix(".md")


def _misplaced(folder: Path) -> Iterator[Skill]:
    for place, folders, files in islice(os.walk(folder), _MOST_FOLDERS):
        here = Path(place)
        found = next(filter(_MEANT_AS_SKILL.fullmatch, files), None)
        is_last = found or len(here.relative_to(folder).parts) >= _DEEPEST
        folders[:] = [] if is_last else sorted(n for n in folders if n[0] != "." and n != "node_modules")
        if found and here == folder:
            fault = msg("its file is not called {name}", name=SKILL_FILE)
            yield Skill(here.name, here / found, 1, fault, msg("rename it"))
        elif found:
            fault = msg("it lies too deep, and dsh looks only one folder down")
            root, up = str(folder.parent), str(here.parent)
            hint = msg("move or link its folder into {root}, or add {parent} to customSkillDirs", root=root, parent=up)
            yield Skill(here.name, here / found, 1, fault, hint, collection=folder)


def read_skill(file: Path, stack: Stack) -> Skill:
    try:
        fields, lines = _front_matter(file, stack)
    except UnreadableError as error:
        line = error.line or 1
        return Skill(_name_by_place(file), file, line, error.cause, error.hint, is_past_limit=error.rule.is_limit)
    name = fields["name"] if isinstance(fields.get("name"), str) and fields["name"] else _name_by_place(file)
    if fault := next(_field_faults(fields, name), None):
        return Skill(name, file, lines.get(fault[0], 1), *fault[1:])
    is_hidden = as_text(fields.get(_SWITCHES[0])).lower() in _TRUE
    return Skill(name, file, lines["name"], hidden_at=lines[_SWITCHES[0]] if is_hidden else None)


def _front_matter(file: Path, stack: Stack) -> tuple[Mapping, dict[str, int]]:
    """Return the fields and their lines."""
    text = stack.texts.read(file)
    if looks_like_utf16(text):
        raise zero_bytes_error(text) or utf16_error()
    if "\0" in text[:8192] or ("\ufffd" in text and text.encode() != read_bytes(file)):
        line = text.count("\n", 0, max(text.find("\ufffd"), text.find("\0"))) + 1
        raise UnreadableError("", msg("it is not UTF-8 text"), msg("save it as UTF-8"), line)
    if not (found := _FRONT_MATTER.match(text)):
        if re.match(r"\ufeff?---\r[^\n]", text):
            raise UnreadableError("", msg("its lines end in CR alone"), msg("save it with LF or CRLF line ends"))
        if re.match(r"\ufeff?---[ \t]+\r?\n", text):
            hint = msg("delete the spaces after each `---`")
            raise UnreadableError("", msg("its first `---` is followed by a space"), hint)
        hint = msg("start it with `---`, `name: ...`, `description: ...` and `---`, a line each")
        if re.match(r"\ufeff?---\r?\n", text):
            raise UnreadableError("", msg("its front matter has no closing `---` line"), hint)
        raise UnreadableError("", msg("its first line is not exactly `---`"), hint)
    # The blank line stands for the opening one, so that lines keep their numbers.
    document = stack.runtime.yaml_package.parse("\n" + found[1])
    fields = document.value if isinstance(document.value, dict) else {}
    return fields, {key: document.line_of(key) for key in fields}


def _field_faults(fields: Mapping, name: str) -> Iterator[tuple[str, Message, Message]]:
    """Yield a key, what is wrong with it, and the next step."""
    for key in ("name", "description"):
        if fields.get(key) in (None, ""):
            near = next((other for other in fields if other.lower().startswith(key[:4])), key)
            hint = msg("add a line `{key}: ...`, with a space after the colon", key=key)
            yield near, msg("its front matter has no `{key}`", key=key), hint
        elif not isinstance(fields[key], str):
            yield key, msg("its `{key}` is not text", key=key), msg("put the value in quotes")
    if not NAME.fullmatch(name):
        better = "-".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()))
        hint = msg("choose such a name; the description may be in any language")
        if better:
            hint = msg("write `name: {name}`", name=better)
        yield "name", msg("its `name` is not lower-case letters and digits, joined by hyphens"), hint
    for key in _OLD_KEYS.keys() & fields.keys():
        yield key, msg("dsh refuses the field `{key}`", key=key), msg("use `{key}`", key=_OLD_KEYS[key])
    for key in _SWITCHES:
        if key in fields and (isinstance(fields[key], list) or as_text(fields[key]).lower() not in (*_TRUE, *_FALSE)):
            yield key, msg("its `{key}` is neither true nor false", key=key), msg("write true or false")
