"""Read the source of a plugin once, and keep its facts for as long as none of the files changes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dshconf.fs.cache import Cache
from dshconf.fs.stamps import read_stamp
from dshconf.home.stack import Stack
from dshconf.plugins.profile_links import own_bundles, profile_links
from dshconf.plugins.source_facts import Declarations, Defect, SourceFacts
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime.files import real

if TYPE_CHECKING:
    from dshconf.plugins.source_reader import SourceReader

_CACHE = "plugin-sources-8"  # raise the number with every change to what is read, or to the words of a defect


class Sources:
    """The plugins of one profile. A parser is loaded only for those that the cache lacks."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.disk = stack, WatchedDisk()
        self.cache = Cache(stack.runtime.machine, _CACHE)
        self._expected: list[str] = []

    def of(self, name: str) -> SourceFacts:
        """Read the plugin that a row names: a package's, or a file by its absolute path."""
        known = self.disk.cached(self.cache, [name, self._key], lambda: self._read(name))
        folder, entry, defects, declared = known
        return SourceFacts(folder, entry, [Defect(*defect) for defect in defects], Declarations(*declared))

    @contextlib.contextmanager
    def expecting(self, names: Iterable[str]) -> Iterator[None]:
        """Say which installed packages will be asked for, in order. If there is much to parse, other cores help."""
        self._expected = list(names)
        try:
            yield
        finally:
            self._expected = []
            if "_reader" in vars(self):
                self._reader.parsers.stop()

    def _read(self, name: str) -> SourceFacts:
        reader = self._reader
        if name in self._expected and reader.parsers.want_help(self._unread_bytes):
            later = self._expected[self._expected.index(name) + 1 :]
            reader.parsers.start(list(filter(None, map(self._entry_file, later))))
            self._expected = []
        return reader.read(name)

    @cached_property
    def _unread_bytes(self) -> int:
        """The size of the entry files of those expected plugins that were never read."""
        unread = [name for name in self._expected if self.cache.get([name, self._key]) is None]
        stamps = [read_stamp(file) for file in map(self._entry_file, unread) if file]
        return sum(stamp.size for stamp in stamps if stamp)

    @cached_property
    def _entry_file(self) -> Callable[[str], Path | None]:
        """It has a disk of its own, so that no plugin's facts come to depend on the files of the others."""
        from dshconf.plugins.source_reader import SourceReader

        return cache(SourceReader(self.stack, WatchedDisk()).entry_file)

    @cached_property
    def _reader(self) -> SourceReader:
        from dshconf.plugins.source_reader import SourceReader

        return SourceReader(self.stack, self.disk)

    @cached_property
    def _key(self) -> Any:
        stack, runtime = self.stack, self.stack.runtime
        places = [runtime.root, stack.profile.directory]
        drafts = [
            [draft.missing, [(str(folder), list(map(str, needs.items()))) for folder, needs in draft.needs.items()]]
            for draft in stack.drafts
        ]
        return [
            runtime.version,
            runtime.machine.environ.get("NODE_PATH"),
            [(str(place), str(real(place))) for place in (*places, *profile_links(stack.profile.directory))],
            own_bundles(stack),
            drafts,
        ]
