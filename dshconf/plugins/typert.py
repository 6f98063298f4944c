"""Find what this dsh refuses in the manifest of remote methods that a package exports as `./typert`."""

from __future__ import annotations

import re

from dshconf.base.messages import Message, joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.stack import Stack
from dshconf.plugins.script_cache import cached_answer
from dshconf.plugins.web_page import plain_export
from dshconf.runtime.behaviours import BASE_BUNDLE
from dshconf.runtime.files import File, is_file, join
from dshconf.runtime.roles import TYPERT_LOADER
from dshconf.syntax.values import ABSENT, Mapping


class TypertFault(NamedTuple):
    file: File
    line: int
    message: Message


def typert_fault(stack: Stack, package: str, folder: File, manifest: Mapping) -> TypertFault | None:
    target, declared = plain_export(manifest, "./typert"), folder / "package.json"
    if target is ABSENT or not (key := _schema_key(stack)):
        return None
    if isinstance(target, str) and is_file(file := join(folder, target)):
        found = cached_answer(stack, file, [package, "typert", key], lambda source: _read(source, package, key))
        if not found:
            return None
        line, reason = found
    else:
        file, line = declared, stack.texts.json_line(declared, "exports", "./typert")
        reason = msg("it is not exported as a path")
        if isinstance(target, str):
            reason = msg("there is no file {file}", file=target)
    refused = msg('dsh {version} refuses the typert manifest of "{name}"', version=stack.runtime.version, name=package)
    return TypertFault(file, line, joined([refused, reason], ": "))


def _schema_key(stack: Stack) -> str | None:
    """Ask the loader's source, so that a version which dshconf does not know is judged rightly or not at all."""
    source = stack.runtime.dependency_text(BASE_BUNDLE, TYPERT_LOADER, "lib/index.js") or ""
    keys = set(re.findall(r"typeof schema\.(create|schema) !==", source))
    return keys.pop() if len(keys) == 1 else None


def _read(source: str, package: str, key: str) -> tuple[int, Message] | tuple[()]:
    from dshconf.plugins.javascript.constants import UNDEFINED, Evaluator, JsCode, key_of
    from dshconf.plugins.javascript.module import JsModule, parts_of

    module, evaluator = JsModule(source.encode()), Evaluator(more_steps=len(source))

    def items(holder: object, name: str) -> list[object]:
        found = evaluator.member(holder, name)
        return found if isinstance(found, list) else []

    if not module.understood or module.has_effects:
        return ()
    manifest = evaluator.member(module, "TYPERT")
    owner = evaluator.member(manifest, "package")
    if isinstance(manifest, JsCode) and isinstance(owner, str) and owner != package:
        written = next((part for part in parts_of(manifest.node) if key_of(part) == "package"), manifest.node)
        return module.line_of(written), msg('it names another package, "{name}"', name=owner)
    schemas = items(manifest, "schemas")
    for invocation in items(manifest, "invocations"):
        schemas += [evaluator.member(parameter, "codec") for parameter in items(invocation, "parameters")]
        schemas.append(evaluator.member(invocation, "result"))
    for schema in schemas:
        if not isinstance(schema, JsCode) or {"", "__proto__"} & set(map(key_of, parts_of(schema.node))):
            continue
        if evaluator.member(schema, key) is UNDEFINED:
            if key == "create":
                return module.line_of(schema.node), msg("it has a schema without a create() factory")
            return module.line_of(schema.node), msg("it has a schema without a zod `schema`")
    return ()
