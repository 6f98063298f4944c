"""The KEY and VALUE of an edit: from what the user typed to a path and a value."""

from __future__ import annotations

import re
from typing import Literal

from dshconf.base.errors import refusal
from dshconf.base.findings import close_matches
from dshconf.base.messages import Message, either, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import Option
from dshconf.composition.patches import ROW_KEYS
from dshconf.secrets.masking import MASK
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.nodes import Node, yaml_nodes
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.scalars import resolve_plain
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, is_index, is_js, js, leaves, value_at

ValueKind = Literal["yaml", "string", "js"]
Spellings = tuple[tuple[KeyPath, str], ...]  # the numbers and booleans in a value, each with the text that was typed

ADD_STRING = msg("add {option} to take it as text", option=Option("string"))
PUT_IN_QUOTES = msg("put it in quotes")
_ROW_KEYS = tuple(key for key in ROW_KEYS if key not in ("id", "name"))
_EXACT_DIGITS = 15
_STEP = lazy_pattern(r"""\.?(?:\[?"([^"]*)"\]?|\[?'([^']*)'\]?|\[(\d+)\]|([^.\[\]"']+))""")


def parse_key(key: str | KeyPath, row: Mapping) -> KeyPath:
    """Parse a path into a row. A number is an index where the row has a list, and a key anywhere else."""
    steps = _steps(key) if isinstance(key, str) else [str(step) for step in key]
    if not steps or "__proto__" in steps:
        hint = msg('write a dotted path, such as config.headers."x.y"')
        raise refusal("bad-key", msg('"{key}" cannot be a key', key=str(key)), hint)
    _check_first(steps, row)
    path: KeyPath = ()
    while steps:
        holder = value_at(row, *path)
        # A key that holds dots itself, such as a model's name, needs no quotes once it exists.
        joined = (n for n in range(1, len(steps) + 1) if isinstance(holder, dict) and ".".join(steps[:n]) in holder)
        count = next(joined, 1) if isinstance(key, str) else 1
        step, steps = ".".join(steps[:count]), steps[count:]
        if isinstance(holder, list):
            if not is_index(step) or int(step) > len(holder):
                hint = msg("give an index from 0 to {end}; {end} adds an item", end=len(holder))
                message = msg('{key} is a list, which has no "{step}"', key=dotted(path), step=step)
                raise refusal("bad-key", message, hint)
            path += (int(step),)
        elif is_js(holder) or not (isinstance(holder, dict) or holder is ABSENT or holder is None):
            message = msg('{key} is a single value, which has no "{step}"', key=dotted(path), step=step)
            if is_js(holder):
                message = msg('{key} is a !!js expression, which has no "{step}"', key=dotted(path), step=step)
            raise refusal("bad-key", message, msg("set {key} whole", key=dotted(path)))
        elif step == "0" and not holder:
            path += (0,)
        else:
            path += (step,)
    return path


def _steps(key: str) -> list[str]:
    found = list(_STEP.finditer(key))
    return [step[step.lastindex or 0] for step in found] if "".join(step[0] for step in found) == key else []


def _check_first(steps: list[str], row: Mapping) -> None:
    if steps[0] in ("id", "name", "insert"):
        message = msg("a patch cannot change a row's `{key}`", key=steps[0])
        hint = msg("disable the row and insert another, or did you mean config.{key}?", key=steps[0])
        raise refusal("bad-key", message, hint)
    if steps[0] not in _ROW_KEYS and steps[0] not in row:
        meant = ".".join([*(close_matches(steps[0], _ROW_KEYS, 1) or ["config", steps[0]]), *steps[1:]])
        message = msg('dsh reads no key "{key}" on a row', key=steps[0])
        raise refusal("bad-key", message, msg("did you mean {key}?", key=meant))


def parse_value(
    text: str, kind: ValueKind = "yaml", second_opinion: QuickJsReader | None = None
) -> tuple[Value, Spellings]:
    """Parse a typed value. Only brackets, quotes and tags are YAML, so `a: b` and `a #b` stay one text."""
    if re.search("[\ud800-\udfff]", text):
        raise refusal("bad-value", msg("the value is not valid UTF-8"), msg("check the encoding of your terminal"))
    if kind == "yaml" and re.match(r"!!js\s+[^\s'\"|>]", text):
        kind, text = "js", text[4:].strip()
    if kind == "js":
        if not text.strip():
            raise refusal("bad-value", msg("the expression is empty"), msg("give JavaScript, such as process.env.NAME"))
        return js(text), ()
    if kind == "string" or not text:
        return text, ()
    if not text.startswith(("[", "{", '"', "'", "!!", "!js ")):
        value = resolve_plain(text)
        return value, (((), text),) if isinstance(value, int | float) else ()
    try:
        value = read_yaml(text, second_opinion, mask=MASK).value  # what was typed may be a password
    except UnreadableError as error:
        message = msg("the value cannot be read: {cause}", cause=error.cause)
        raise refusal("bad-value", message, either([error.hint, ADD_STRING])) from None
    if any("[object Object]" in path for path, _ in leaves(value)):
        message = msg("dsh would read this value as a mapping with the key `[object Object]`")
        raise refusal("bad-value", message, either([ADD_STRING, msg("quote that part of it")]))
    return value, _spellings(text, value)


def _spellings(text: str, value: Value) -> Spellings:
    """Find the unquoted numbers and booleans in YAML text. Refuses a key or a tagged number that would change."""
    try:
        root = yaml_nodes(text)
    except UnreadableError:  # YAML that only js-yaml reads gives no positions
        return ()
    nodes: list[tuple[KeyPath, Node]] = [((), root)]
    for path, member in root.walk():
        nodes.append((path, member.value))
        key = text[member.start : member.mark_end].removesuffix(":").strip()
        if isinstance(member.key, str) and key != member.key and type(resolve_plain(key)) in (int, float):
            message = msg("dsh would read a key in this value as a number, and lose some of its characters")
            raise refusal("bad-value", message, msg("put the key in quotes"))
    found = []
    for path, node in nodes:
        written = text[node.start : node.end]
        if not isinstance(value_at(value, *path), int | float):
            continue
        if isinstance(resolve_plain(written), int | float):
            found.append((path, written))
        else:
            check_exact(re.sub(r"^!!(?:int|float)\s+", "", written), PUT_IN_QUOTES)
    return tuple(found)


def check_exact(written: str, as_text: Message) -> None:
    """dsh keeps numbers as doubles, so a long one, such as the id of a chat, would silently become another."""
    if len(written) <= _EXACT_DIGITS or not isinstance(value := resolve_plain(written), int | float):
        return
    from decimal import Decimal

    meant = Decimal(int(written, 0) if re.match(r"[-+]?0[box]", written) else written)
    if meant != Decimal(repr(value)):
        message = msg("dsh would round this number, since it has more digits than JavaScript holds")
        raise refusal("bad-value", message, either([as_text, msg("give at most {limit} digits", limit=_EXACT_DIGITS)]))


def with_value(holder: Value, path: KeyPath, value: Value) -> Value:
    """Return a copy with `value` at `path`. ABSENT removes it. Only the containers on the way are copied."""
    if not path:
        return value
    if value is ABSENT and value_at(holder, *path) is ABSENT:
        return holder
    key = path[0]
    inner = with_value(value_at(holder, key), path[1:], value)
    if isinstance(key, int):
        items = holder if isinstance(holder, list) else []
        return [*items[:key], *([] if inner is ABSENT else [inner]), *items[key + 1 :]]
    merged = {**(holder if isinstance(holder, dict) else {}), key: inner}
    return {name: item for name, item in merged.items() if item is not ABSENT}
