"""What dsh demands of a patch file before it applies any of it, and how it anchors local plugin names."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import NamedTuple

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
        cause = "this file holds only comments" if "#" in document.text else "this file is empty"
        raise UnreadableError("empty-patch-file", f"{cause}, and dsh needs a list", "add a line with `[]`", 1)
    if re.search("^[－—–]|^-[\u3000\xa0]", lines[first - 1].lstrip(" ")):
        cause = "this entry starts with a full-width dash or space, so the file is not a list"
        raise UnreadableError("full-width-punctuation", cause, "start it with `-` and an ordinary space", first)
    cause = f"this file holds {_kind(value)}, and dsh needs a list of patches"
    raise UnreadableError("not-a-patch-list", cause, "start each patch with `- `", first)


def patch_fault(document: Document, index: int, *, strict_insert: bool) -> UnreadableError | None:
    """Return why dsh refuses the whole file because of one entry.

    0.1.0 is not strict: it passes over a falsy `insert`.
    """
    patch = document.value[index]
    if not isinstance(patch, dict):
        cause, hint = f"entry {index + 1} is {_kind(patch)}, not a patch", "give it an `id:` or an `insert:`"
        if isinstance(patch, str) and "：" in patch:
            cause = "this entry uses the full-width `：`, so it is read as text and not as a patch"
            return UnreadableError("full-width-punctuation", cause, "write `: `", document.line_of(index))
        return UnreadableError("not-a-patch-list", cause, f"{hint}, or delete it", document.line_of(index))
    insert = patch.get("insert")
    line = document.line_of(index, "insert")
    if not isinstance(insert, list) and (insert is not None if strict_insert else truthy(insert)):
        cause = f"`insert` holds {_kind(insert)}, and it must be a list of rows"
        return UnreadableError("insert-not-a-list", cause, "start each row under `insert:` with `- `", line)
    for holder in (insert, *map(nested_rows, inserted_rows(patch))):
        if isinstance(holder, list) and any(row is None for row in holder):
            line = document.lines.get(id(holder), {}).get(holder.index(None), line)
            return UnreadableError("insert-not-a-list", "an inserted row is empty", "delete the lone `-`", line)
    if "__proto__" in patch and not truthy(insert):
        cause = "`__proto__` changes a row's JavaScript prototype, which dshconf cannot follow"
        return UnreadableError("beyond-dshconf", cause, "remove the key", document.line_of(index, "__proto__"))
    return None


def rejected_option(row: Mapping) -> tuple[str, str] | None:
    """Return the key for which a dsh after 0.2.2 rejects a row, and the form that it wants."""

    forms: dict[str, tuple[str, Callable[[Value], bool]]] = {
        "id": ("text", lambda value: isinstance(value, str)),
        "name": ("text", lambda value: isinstance(value, str)),
        "group": ("true or false", lambda value: isinstance(value, bool)),
        "disabled": ("true, false or a `!!js` expression", lambda value: isinstance(value, bool) or is_js(value)),
        "inject": (
            "a list of names or a mapping",
            lambda value: is_mapping(value) or (isinstance(value, list) and all(isinstance(n, str) for n in value)),
        ),
        "intercept": ("a mapping", is_mapping),
        "isolate": (
            "a mapping to `true` or to labels",
            lambda value: is_mapping(value) and all(v is True or isinstance(v, str) for v in value.values()),
        ),
    }
    if row.get("group") is True and not isinstance(row.get("config"), list):
        return "config", "a list of rows, even an empty one"
    return next(
        ((key, form) for key, (form, fits) in forms.items() if row.get(key) is not None and not fits(row[key])), None
    )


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


def as_path(name: str) -> str:
    """Return the path that a name gives, which may be a `file:` URL."""
    return url_path(name) if name.startswith("file:") else name


def _is_absolute(name: str, paths: ModuleType) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", name)) if paths.sep == "\\" else name.startswith("/")


def _kind(value: Value) -> str:
    if isinstance(value, dict | list | str):
        return {dict: "a mapping", list: "a list", str: "text"}[type(value)]
    return "empty" if value is None else "a single value"
