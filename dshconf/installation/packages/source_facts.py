"""What the source of one plugin shows. It is read once, and cached for as long as none of the files changes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from dshconf.installation.cache import Cache
from dshconf.installation.files import real
from dshconf.installation.home.stack import Stack
from dshconf.installation.packages.profile_links import own_bundles, profile_links
from dshconf.installation.packages.watched_disk import WatchedDisk

if TYPE_CHECKING:
    from dshconf.installation.packages.source_reader import SourceReader

_CACHE = "plugin-sources-5"  # raise the number with every change to what is read, or to the words of a defect


class Defect(NamedTuple):
    """A certain fault. `reason` completes "its plugin ...", unless it is a sentence of its own."""

    rule: str
    reason: str
    hint: str  # "" if the cure is another release of the plugin
    file: str = ""
    line: int = 1
    absent: str = ""  # the package to install
    guess: str = ""
    is_sentence: bool = False


class Declarations(NamedTuple):
    """What a plugin does whatever its config. The defaults are those of one of which nothing could be read."""

    inject: Sequence[str] | None = None
    provides: Sequence[str] = ()
    tools: Sequence[str] = ()
    late_tools: Sequence[str] = ()  # those of the tools that it registers once the tools service exists
    possible_tools: Sequence[str] = ()
    possible_services: Sequence[str] | None = None  # others that it may provide; None for any
    hides_tools: bool = True
    packages: Sequence[str] = ()  # those that its own files import
    words: Sequence[str] | None = None  # the names that are in quotes in those files; None if not all were read
    extends: Sequence[str] = ()  # the extension points that they mention
    guards_tools: bool = False  # they have code that refuses tool calls or hides tools


class SourceFacts(NamedTuple):
    """A package that is not installed has no `folder`, and one that leads to no file has no `entry`."""

    folder: str | None = None
    entry: str | None = None
    defects: Sequence[Defect] = ()
    declared: Declarations = Declarations()


class Sources:
    """The plugins of one profile. A parser is loaded only for those that the cache lacks."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.disk = stack, WatchedDisk()
        self.cache = Cache(stack.runtime.machine, _CACHE)

    def of(self, name: str) -> SourceFacts:
        """Read the plugin that a row names: a package's, or a file by its absolute path."""
        folder, entry, defects, declared = self.disk.cached(self.cache, [name, self._key], lambda: self._read(name))
        return SourceFacts(folder, entry, [Defect(*defect) for defect in defects], Declarations(*declared))

    def _read(self, name: str) -> SourceFacts:
        return self._reader.read(name)

    @cached_property
    def _reader(self) -> SourceReader:
        from dshconf.installation.packages.source_reader import SourceReader

        return SourceReader(self.stack, self.disk)

    @cached_property
    def _key(self) -> Any:
        stack, runtime = self.stack, self.stack.runtime
        places = [runtime.root, stack.profile.directory, *stack.selection.bundle_folders]
        return [
            runtime.version,
            runtime.machine.environ.get("NODE_PATH"),
            [(str(place), str(real(place))) for place in (*places, *profile_links(stack.profile.directory))],
            own_bundles(stack),
        ]
