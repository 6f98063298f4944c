"""Find what this dsh refuses in the manifest of remote methods that a package exports as `./typert`."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from dshconf.installation.files import File, is_file, join, real
from dshconf.installation.home.stack import Stack
from dshconf.installation.packages.script_cache import cached_answer
from dshconf.installation.runtime.behaviours import BASE_BUNDLE
from dshconf.installation.runtime.roles import TYPERT_LOADER
from dshconf.installation.runtime.web_page import exported_file, script_text
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, Mapping

if TYPE_CHECKING:
    from dshconf.syntax.js_values import Known

_FORMS = {"create": "create() factory", "schema": "zod `schema`"}  # the key that holds a schema, by version


class TypertFault(NamedTuple):
    file: File
    line: int
    words: str  # they complete "the manifest ..."


def typert_fault(stack: Stack, package: str, folder: File, manifest: Mapping) -> TypertFault | None:
    target, declared = exported_file(manifest, "./typert"), folder / "package.json"
    if target is ABSENT or not (key := _schema_key(stack)):
        return None
    if not (isinstance(target, str) and is_file(file := join(folder, target))):
        words = f"is missing: there is no file {target}" if isinstance(target, str) else "is not exported as a path"
        return TypertFault(declared, stack.texts.json_line(declared, "exports", "./typert"), words)
    found = cached_answer(stack, file, [package, "typert", key], lambda source: _read(source, package, key))
    return TypertFault(file, *found) if found else None


def _schema_key(stack: Stack) -> str | None:
    """Ask the loader's source, so that a version which dshconf does not know is judged rightly or not at all."""
    runtime = stack.runtime
    for folder in runtime.lookup(TYPERT_LOADER, real(next(runtime.lookup(BASE_BUNDLE), runtime.root))):
        try:
            keys = set(re.findall(r"typeof schema\.(create|schema) !==", script_text(folder / "lib" / "index.js")))
        except UnreadableError:
            return None
        return keys.pop() if len(keys) == 1 else None
    return None


def _read(source: str, package: str, key: str) -> tuple[int, str] | tuple[()]:
    from dshconf.syntax.js_tree import parse
    from dshconf.syntax.js_values import Record, Scope, Text, run

    def field(value: Known, name: str) -> Known:
        return value.get(name) if isinstance(value, Record) else None

    def items(value: Known) -> list[Known]:
        return list(value.fields.values()) if isinstance(value, Record) and value.known else []

    def schemas(manifest: Known) -> Iterator[Known]:
        yield from items(field(manifest, "schemas"))
        for invocation in items(field(manifest, "invocations")):
            yield from (field(parameter, "codec") for parameter in items(field(invocation, "parameters")))
            yield field(invocation, "result")

    if (root := parse(source.encode())).has_error or re.search(r"\bas\s+TYPERT\b", source):
        return ()
    scope: Scope = ChainMap()
    try:
        run(root, scope)
    except RecursionError:
        return ()
    manifest = scope.get("TYPERT")
    if isinstance(owner := field(manifest, "package"), Text) and owner.text != package:
        return owner.line, f'names another package, "{owner.text}"'
    lacking = next((each for each in schemas(manifest) if isinstance(each, Record) and each.lacks(key)), None)
    return (lacking.line, f"has a schema without a {_FORMS[key]}") if lacking else ()
