"""A throwaway copy of a home, in which a profile boots as it would in the real one but cannot write to it."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from urllib.parse import unquote

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.boot.homes.damaged_files import place_stand_ins
from dshconf.boot.homes.profile_copy import replace_files, write_profile
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.composition.layers import Layer
from dshconf.composition.patches import file_url
from dshconf.fs.copying import MODULES
from dshconf.fs.scratch import scratch_dir
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.home.damage import Damage
from dshconf.home.profiles import PATCH_FILE, SETTINGS_FILE, ProfileFolder
from dshconf.home.stack import Stack
from dshconf.home.state import HomeState
from dshconf.syntax.values import Value, map_strings
from dshconf.syntax.writer import to_yaml

# Sound data decides no row's state. Stored credentials stay out because refreshing a token could spend the real one.
LEFT_OUT = ("sessions", "storages", "attachments", "logs", PATCH_FILE, CREDENTIALS_FILE)


@frozen
class Replica:
    profile: ProfileFolder
    copy: SparseCopy
    is_copied: Callable[[str], bool]  # by a name in the home; what is not is still addressed in the real one
    notices: list[Finding] = field(default_factory=list)  # what could not be copied

    @property
    def home(self) -> Path:
        return self.copy.home

    def patches_of(self, layers: Sequence[Layer], kind: str) -> list[Value]:
        return [self.inwards(patch) for layer in layers if layer.kind == kind for patch in layer.patches]

    def inwards(self, value: Value) -> Value:
        """Point each path and `file:` URL into the real home at the copy instead."""
        return map_strings(value, self._inwards)

    def _inwards(self, value: str) -> str:
        text, query = value, ""
        if is_url := value.startswith("file:"):
            path = value.partition("#")[0].partition("?")[0]
            text, query = unquote(path), value[len(path) :]  # Node escapes fewer characters than Python does
        for real, copy, place in self._spellings():
            head, below = text[: len(real)], text[len(real) :]
            # Windows takes either slash and either case.
            is_inside = os.path.normcase(head) == os.path.normcase(real) and below[:1] in ("", "/", os.sep)
            if is_inside and self._has(place + below):
                return copy + (_escaped(below) + query if is_url else below)
        return value

    def outwards(self, value: Value) -> Value:
        """Name the original wherever a value names a copy."""
        top = Path(self.profile.home.anchor)
        copy = self.copy.place(top)

        urls: list[Callable[[Path], str]] = [Path.as_uri, lambda path: file_url(str(path))]
        moved = {spell(at): spell(real) for at, real in self.copy.originals.items() for spell in (str, *urls)}
        any_moved = "|".join(map(re.escape, sorted(moved, key=len, reverse=True)))

        def original(text: str) -> str:
            if moved:
                text = re.sub(rf"(?:{any_moved})(?![\w.~-])", lambda found: moved[found[0]], text)
            for url in urls:
                text = text.replace(url(copy), url(top).removesuffix("/"))
            return text.replace(str(copy), str(top).removesuffix(os.sep))

        return map_strings(value, original)

    def _spellings(self) -> list[tuple[str, str, str]]:
        """List how a path into the home may start, how the same in the copy does, and where in the home that is."""
        home, profile = self.profile.home, self.profile.directory
        folders = ((home, ""), (home.resolve(), ""), (profile.resolve(), f"profiles/{profile.name}"))
        return [
            (*pair, place)
            for real, place in folders
            for pair in ((str(real), str(self.home / place)), (unquote(real.as_uri()), (self.home / place).as_uri()))
        ]

    def _has(self, below: str) -> bool:
        parts = below.replace(os.sep, "/").strip("/").split("/")
        if parts[0] == "profiles":
            return self.home.joinpath(*parts[:2]).exists()  # another profile is copied only if it is named
        return self.is_copied(parts[0])


@contextlib.contextmanager
def replica_home(
    stack: Stack, layers: Sequence[Layer], files: Mapping[Path, bytes] = {}, damaged: Sequence[Damage] = ()
) -> Iterator[Replica]:
    """Make a home in a scratch folder that is removed on exit. `files` replace the copies at those places.

    The `damaged` files that it leaves out get stand-ins. The overlays among `layers` are not written.
    """
    notices: list[Finding] = []
    with scratch_dir(stack.runtime.machine) as folder:
        copy = SparseCopy(folder, stack.selection.home, notices.append)
        if stack.selection.in_shadow and not HomeState(stack).settings(None):
            copy.withhold(copy.real_home, [SETTINGS_FILE])
        too_large = _copy_home(copy)
        replica = Replica(stack.profile, copy, lambda name: name not in too_large, notices)
        profile = write_profile(stack, copy, layers)
        replace_files(copy, _pending_files(stack))
        for kind, place in (("profile", profile), ("home", copy.home)):
            (place / PATCH_FILE).write_text(to_yaml(replica.patches_of(layers, kind)), encoding="utf-8")
        replace_files(copy, files)
        place_stand_ins(copy, damaged)
        yield replica


def _pending_files(stack: Stack) -> dict[Path, bytes | None]:
    """List what a plan changes, by its place in the home. The patches and the manifest come from the layers."""
    home, pending = stack.selection.home, stack.selection.pending
    changes: dict[Path, bytes | None] = {**dict(pending.contents), **dict.fromkeys(pending.moved)}
    files = {}
    for file, data in changes.items():
        if file.is_relative_to(home) and file != stack.profile.manifest_file:
            place = file.relative_to(home)
            is_other_profile = place.parts[0] == "profiles" and place.parts[1] not in (stack.profile.name, MODULES)
            if not (is_other_profile or place.parts[0] in LEFT_OUT):
                files[place] = data
    return files


def _copy_home(copy: SparseCopy) -> list[str]:
    """Copy what a boot may read, such as `.env`, skills and local plugins. Returns the names that are too large."""
    real, too_large = copy.real_home, []
    copy.withhold(real, LEFT_OUT)
    for entry in sorted(real.iterdir()) if real.is_dir() else ():
        if entry.name in ("profiles", MODULES, *LEFT_OUT) or entry.suffix == ".lock":
            continue
        if copy.is_small(entry):
            copy.copy(entry)
        else:
            too_large.append(entry.name)
    return too_large


def _escaped(path: str) -> str:
    return path.replace("%", "%25").replace("#", "%23").replace("?", "%3F")
