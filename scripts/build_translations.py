"""Bring translations/ in step with the source, compile it, and list what is left to translate or correct.

There is one .po file for each package. An entry keeps its translation when its message moves to another package, and
is dropped with its message. The files hold no dates and no line numbers, so they change only where a message does.
"""

from __future__ import annotations

import ast
import contextlib
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.catalog import Message as Entry
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from dshconf.base.compiled_catalogs import SOURCES, compile_catalog, source_files
from dshconf.base.language import CHINESE
from dshconf.check.read_rule_docs import page_prose, rule_docs

ROOT = Path(__file__).parents[1]
KEYWORDS = {"msg": (1,), "say": (1,), "plural": (1, 2), "term": ((1, "c"), 2)}
TEMPLATE = "python-brace-format"  # the flag of a message. An entry without it is a paragraph of a docstring.
HEADER = r"""msgid ""
msgstr ""
"Language: zh_CN\n"
"Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=1; plural=0;\n"

"""
Key = tuple[str | None, str]  # the context, and the English


def key_of(entry: Entry) -> Key:
    return entry.context, entry.id[0] if entry.pluralizable else entry.id


def text_of(entry: Entry) -> str:
    """Return the translation. Chinese has one form for every number."""
    text: str = entry.string[0] if entry.pluralizable else entry.string
    return text or ""


def set_text(entry: Entry, text: str) -> None:
    entry.string = (text,) if entry.pluralizable else text


def _entry(english: str | tuple[str, ...], place: str, context: str | None = None, *, is_template: bool) -> Entry:
    entry = Entry(english, locations=[(place, None)], context=context)
    entry.flags = {TEMPLATE} if is_template else set()
    return entry


def _messages(file: Path) -> Iterator[Entry]:
    with file.open("rb") as stream, contextlib.redirect_stderr(io.StringIO()):  # it warns of f-strings as arguments
        found = list(extract("python", stream, KEYWORDS))
    for _, english, _, context in found:
        yield _entry(english, file.relative_to(ROOT).as_posix(), context, is_template=True)


def _command_help(file: Path) -> Iterator[Entry]:
    """Yield the paragraphs of each docstring that typer shows."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if not isinstance(node, ast.FunctionDef):
            continue
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        if node.name == "_root" or re.search(r"\bwith_run\(|\.command\(", decorators):
            for paragraph in filter(None, (ast.get_docstring(node) or "").split("\n\n")):
                yield _entry(" ".join(paragraph.split()), file.relative_to(ROOT).as_posix(), is_template=False)


def _source_entries() -> Iterator[tuple[str, Entry]]:
    """Yield each text for people, with the name of its .po file."""
    for file in sorted((ROOT / "dshconf").rglob("*.py"), key=Path.as_posix):
        package = file.relative_to(ROOT / "dshconf").parts[0].removesuffix(".py")
        yield from ((package, entry) for entry in _messages(file))
        if package == "cli":
            yield from ((package, entry) for entry in _command_help(file))
    for rule, page in sorted(rule_docs().items()):
        yield from (("rule_pages", _entry(paragraph, rule, is_template=False)) for paragraph in page_prose(page))


def extracted() -> dict[str, list[Entry]]:
    """Return the entries that each .po file should have. A text of several packages belongs to the first."""
    files: dict[str, list[Entry]] = {}
    seen: dict[Key, Entry] = {}
    for name, entry in _source_entries():
        first = seen.setdefault(key_of(entry), entry)
        if first is entry:
            files.setdefault(name, []).append(entry)
        elif entry.pluralizable:
            first.id = entry.id
        first.flags |= entry.flags
    return files


def stored() -> dict[Key, Entry]:
    entries = {}
    for file in source_files(CHINESE):
        for entry in read_po(io.BytesIO(file.read_bytes()), abort_invalid=True):
            if entry.id and (text_of(entry) or key_of(entry) not in entries):
                entries[key_of(entry)] = entry
    return entries


def write(name: str, entries: list[Entry]) -> None:
    catalog = Catalog(locale=CHINESE)
    for entry in entries:
        catalog[entry.id] = entry
    body = io.BytesIO()
    write_po(body, catalog, width=0, omit_header=True, include_lineno=False)
    (SOURCES / CHINESE).mkdir(parents=True, exist_ok=True)
    (SOURCES / CHINESE / f"{name}.po").write_bytes(HEADER.encode() + body.getvalue().rstrip() + b"\n")


def _placeholders(template: str) -> set[tuple[str, str | None, str | None]]:
    return {(name, form, cast) for _, name, form, cast in Formatter().parse(template) if name is not None}


def _literals(text: str) -> set[str]:
    """Return what a user may have to type: whatever stands in backquotes, and each option."""
    return {*re.findall(r"`[^`]+`", text), *re.findall(r"(?a)(?<![\w-])--[a-z][a-z-]*", text)}


def fault_of(entry: Entry, text: str) -> str | None:
    """Say what is wrong with a text as the translation of an entry."""
    if not text:
        return "it has no translation"
    english = entry.id[-1] if entry.pluralizable else entry.id
    if _literals(text) != _literals(english):
        return f"it changes {' '.join(sorted(_literals(text) ^ _literals(english)))}"
    if TEMPLATE not in entry.flags:
        return None
    try:
        found = _placeholders(text)
    except ValueError:
        return "a brace is not closed, or not doubled"
    wanted = _placeholders(english)
    if entry.pluralizable and ("count", "", None) not in wanted:
        found.discard(("count", "", None))  # it is always there to be shown
    return None if found == wanted else "it has other placeholders"


def update() -> list[str]:
    """Write the .po files again, and return their faults."""
    known, files, faults = stored(), extracted(), []
    for file in source_files(CHINESE):
        if file.stem not in files:
            file.unlink()
    for name, entries in files.items():
        for entry in entries:
            old = known.get(key_of(entry))
            set_text(entry, text_of(old) if old else "")
            if fault := fault_of(entry, text_of(entry)):
                faults.append(f"{name}.po: {key_of(entry)[1]!r}: {fault}")
        write(name, entries)
    return faults


def main() -> int:
    faults = update()
    compile_catalog(CHINESE)
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
