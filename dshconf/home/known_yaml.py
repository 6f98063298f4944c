"""Spare a run the parsing of patch files that an earlier run has read. Of a user's file, only a digest is kept."""

from __future__ import annotations

from dshconf.fs.cache import Cache
from dshconf.runtime.installation import Runtime
from dshconf.syntax.document import Document
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import containers_in


def read_shipped(text: str, runtime: Runtime) -> Document:
    """Read one of dsh's own patch files, whose values are kept."""
    cache, key = Cache(runtime.machine, "shipped-yaml-1", most_entries=100), _key(text, runtime)
    if known := cache.get(key):
        value, tables = known
        lines = {id(container): dict(table) for container, table in zip(containers_in(value), tables, strict=True)}
        return Document(value, lines, text)
    document = read_yaml(text, runtime.patch_parser)
    if isinstance(document.value, list) and not (document.aliased or document.doubt):
        tables = [list(document.lines.get(id(container), {}).items()) for container in containers_in(document.value)]
        cache.put(key, [document.value, tables])
    return document


class CachedAgreements:
    """The `Agreements` of one dsh's parser."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._cache = runtime, Cache(runtime.machine, "confirmed-yaml-1")

    def __contains__(self, text: str) -> bool:
        return bool(self._cache.get(_key(text, self._runtime)))

    def add(self, text: str) -> None:
        self._cache.put(_key(text, self._runtime), True)


def _key(text: str, runtime: Runtime) -> list[str]:
    return [runtime.version, runtime.digest, str(runtime.root), text]
