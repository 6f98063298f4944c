"""What dsh demands of a patch file before it applies any of it, and how it anchors local plugin names."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.document import Document, UnreadableError, split_lines
from dshconf.syntax.values import ABSENT, Mapping, Value, is_js, is_mapping, truthy

ROW_KEYS = ("id", "name", "config", "disabled", "group", "inject", "intercept", "isolate")
PATCH_KEYS = (*ROW_KEYS, "insert")
_URL_SAFE = "/!$&'()*+,;=:@"


class PatchRules(NamedTuple):
    """What becomes of a group's children when a patch replaces its `config`. Up to 0.2.2 the index is left as it is."""

    indexes_new_children: bool = False
    forgets_old_children: bool = False


def nested_rows(row: Value) -> list[Value]:
    """Return the children that patches can reach: those of a row with a truthy `group` and a list for `config`."""
    if isinstance(row, dict) and truthy(row.get("group")) and isinstance(config := row.get("config"), list):
        return config
    return []


def inserted_rows(patch: Mapping) -> Iterator[Value]:
    """Return the rows that a patch inserts, with their reachable children, parents first."""
    insert = patch.get("insert")
    pending = insert[::-1] if isinstance(insert, list) else []
    while pending:
        row = pending.pop()
        yield row
        pending += nested_rows(row)[::-1]


def check_is_list(document: Document) -> None:
    value = document.value
    if isinstance(value, list):
        return
    lines = split_lines(document.text)
    first = next((n for n, line in enumerate(lines, 1) if line.strip() and not line.lstrip().startswith("#")), 1)
    if value is None or value is ABSENT:
        cause = msg("this file is empty, and dsh needs a list")
        if "#" in document.text:
            cause = msg("this file holds only comments, and dsh needs a list")
        raise UnreadableError("empty-patch-file", cause, msg("add a line with `[]`"), 1)
    if re.search("^[－—–]|^-[\u3000\xa0]", lines[first - 1].lstrip(" ")):
        cause = msg("this entry starts with a full-width dash or space, so the file is not a list")
        raise UnreadableError("full-width-punctuation", cause, msg("start it with `-` and an ordinary space"), first)
    cause = msg("this file holds {kind}, and dsh needs a list of patches", kind=_kind(value))
    raise UnreadableError("not-a-patch-list", cause, msg("start each patch with `- `"), first)


def patch_fault(document: Document, index: int, *, strict_insert: bool) -> UnreadableError | None:
    """Return why dsh refuses the whole file because of one entry.

    0.1.0 is not strict: it passes over a falsy `insert`.
    """
    patch = document.value[index]
    if not isinstance(patch, dict):
        line = document.line_of(index)
        if isinstance(patch, str) and "：" in patch:
            cause = msg("this entry uses the full-width `：`, so it is read as text and not as a patch")
            return UnreadableError("full-width-punctuation", cause, msg("write `: `"), line)
        cause = msg("entry {number} is {kind}, not a patch", number=index + 1, kind=_kind(patch))
        if patch is None:
            cause = msg("entry {number} is empty, not a patch", number=index + 1)
        hint = msg("give it an `id:` or an `insert:`, or delete it")
        return UnreadableError("not-a-patch-list", cause, hint, line)
    insert = patch.get("insert")
    line = document.line_of(index, "insert")
    if not isinstance(insert, list) and (insert is not None if strict_insert else truthy(insert)):
        cause = msg("`insert` holds {kind}, and it must be a list of rows", kind=_kind(insert))
        return UnreadableError("insert-not-a-list", cause, msg("start each row under `insert:` with `- `"), line)
    for holder in (insert, *map(nested_rows, inserted_rows(patch))):
        if isinstance(holder, list) and any(row is None for row in holder):
            line = document.lines.get(id(holder), {}).get(holder.index(None), line)
            cause = msg("an inserted row is empty")
            return UnreadableError("insert-not-a-list", cause, msg("delete the lone `-`"), line)
    if "__proto__" in patch and not truthy(insert):
        cause = msg("`__proto__` changes a row's JavaScript prototype, which dshconf cannot follow")
        return UnreadableError("beyond-dshconf", cause, msg("remove the key"), document.line_of(index, "__proto__"))
    return None


def rejected_option(row: Mapping) -> tuple[str, Message] | None:
    """Return the key for which a dsh after 0.2.2 rejects a row, and the form that it wants."""

    def breaks(key: str, fits: Callable[[Value], bool]) -> bool:
        return row.get(key) is not None and not fits(row[key])

    if row.get("group") is True and not isinstance(row.get("config"), list):
        return "config", msg("a list of rows, even an empty one")
    for key in ("id", "name"):
        if breaks(key, lambda value: isinstance(value, str)):
            return key, msg("text")
    if breaks("group", lambda value: isinstance(value, bool)):
        return "group", msg("true or false")
    if breaks("disabled", lambda value: isinstance(value, bool) or is_js(value)):
        return "disabled", msg("true, false or a `!!js` expression")
    if breaks("inject", lambda v: is_mapping(v) or (isinstance(v, list) and all(isinstance(n, str) for n in v))):
        return "inject", msg("a list of names or a mapping")
    if breaks("intercept", is_mapping):
        return "intercept", msg("a mapping")
    if breaks("isolate", lambda v: is_mapping(v) and all(each is True or isinstance(each, str) for each in v.values())):
        return "isolate", msg("a mapping to `true` or to labels")
    return None


def anchor_names(patches: list[Mapping], file: str, *, absolute: bool, paths: ModuleType = os.path) -> None:
    """Rewrite inserted names such as `./x.js` to `file:` URLs, relative to the patch file."""
    anchored = cache(lambda name: file_url(paths.normpath(paths.join(paths.dirname(file), name)), paths))
    for patch in patches:
        for row in inserted_rows(patch):
            name = row.get("name") if isinstance(row, dict) else None
            if isinstance(name, str) and (name.startswith(("./", "../")) or (absolute and _is_absolute(name, paths))):
                row["name"] = anchored(name)


def file_url(path: str, paths: ModuleType = os.path) -> str:
    """Make a URL as Node's `pathToFileURL` does, which escapes other characters than `Path.as_uri`."""
    from urllib.parse import quote

    if paths.sep == "\\":
        path = path.replace("\\", "/")
        prefix = "file:" if path.startswith("//") else "file:///"
    else:
        prefix, path = "file://", "/" + path.lstrip("/")
    return prefix + quote(path, _URL_SAFE, errors="replace").replace("~", "%7E")


def url_path(url: str, paths: ModuleType = os.path) -> str:
    """Return the path of a `file:` URL."""
    from urllib.parse import unquote

    found = re.match(r"file:(?://([^/]*))?([^?#]*)", url)
    host, path = (found[1], unquote(found[2])) if found else ("", url)
    if paths.sep != "\\":
        return path
    return (f"//{host}{path}" if host and host != "localhost" else path.lstrip("/")).replace("/", "\\")


def is_path(name: str) -> bool:
    """Tell whether a row's name is that of a file, and not of a package."""
    return name.startswith(("file:", "./", "../")) or os.path.isabs(name)


def as_path(name: str) -> str:
    """Return the path that a name gives, which may be a `file:` URL."""
    return url_path(name) if name.startswith("file:") else name


def _is_absolute(name: str, paths: ModuleType) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", name)) if paths.sep == "\\" else name.startswith("/")


def _kind(value: Value) -> Message:
    kinds: dict[type, Message] = {dict: msg("a mapping"), list: msg("a list"), str: msg("text")}
    return kinds.get(type(value), msg("a single value"))
