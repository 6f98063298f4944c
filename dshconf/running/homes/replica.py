"""A throwaway copy of a home, in which a profile boots as it would in the real one but cannot write to it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from dshconf.composition.layers import Layer
from dshconf.editing.store.folders import extended, real_path, walk
from dshconf.findings import Finding, Tell, notice
from dshconf.installation.home.profiles import PATCH_FILE
from dshconf.installation.home.stack import Stack
from dshconf.running.homes.mirror import mirror
from dshconf.running.homes.shadow import CREDENTIALS_FILE, write_profile
from dshconf.syntax.values import Value
from dshconf.syntax.writer import to_yaml

# Data decides no row's state. Stored credentials stay out because refreshing a token could spend the real one.
_LEFT_OUT = ("profiles", "sessions", "storages", "attachments", "logs", PATCH_FILE, CREDENTIALS_FILE)
_MOST_FILES, _MOST_BYTES = 5000, 32 << 20


@dataclass(frozen=True)
class Replica:
    real: Path
    home: Path
    too_large: tuple[str, ...]  # what was not copied, and so is still addressed in the real home

    def inwards(self, value: Value) -> Value:
        """Point each path and `file:` URL into the real home at the copy instead."""
        if isinstance(value, dict):
            return {key: self.inwards(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.inwards(item) for item in value]
        if not isinstance(value, str):
            return value
        text, query = value, ""
        if is_url := value.startswith("file:"):
            path = value.partition("#")[0].partition("?")[0]
            text, query = unquote(path), value[len(path) :]  # Node escapes fewer characters than Python does
        for real, copy in self._spellings():
            head, below = text[: len(real)], text[len(real) :]
            # Windows takes either slash and either case.
            if os.path.normcase(head) == os.path.normcase(real) and below[:1] in ("", "/", os.sep) and self._has(below):
                return copy + (_escaped(below) + query if is_url else below)
        return value

    def outwards(self, value: Value) -> Value:
        """Name the real home wherever a value names the copy."""
        if isinstance(value, dict):
            return {key: self.outwards(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.outwards(item) for item in value]
        if isinstance(value, str):
            return value.replace(self.home.as_uri(), self.real.as_uri()).replace(str(self.home), str(self.real))
        return value

    def _spellings(self) -> list[tuple[str, str]]:
        return [
            pair
            for real in (self.real, self.real.resolve())
            for pair in ((str(real), str(self.home)), (unquote(real.as_uri()), self.home.as_uri()))
        ]

    def _has(self, below: str) -> bool:
        parts = below.replace(os.sep, "/").strip("/").split("/")
        if parts[0] == "profiles":
            return self.home.joinpath(*parts[:2]).exists()  # other profiles are not copied
        return parts[0] not in self.too_large


def build_replica(stack: Stack, layers: Sequence[Layer], home: Path) -> tuple[Replica, list[Value], list[Finding]]:
    """Fill `home`. Also returns the patches that belong in a `--patch` file, and what the user should know."""
    real = stack.selection.home
    home.mkdir(mode=0o700)
    notices: list[Finding] = []
    replica = Replica(real, home, tuple(_copy_home(real, home, notices.append)))
    profile = write_profile(stack, home, [layer for layer in layers if layer.kind == "bundle"], notices.append)

    def patches(kind: str) -> list[Value]:
        chosen = (layer for layer in layers if layer.kind == kind)
        return [
            replica.inwards(patch) for layer in chosen for source in layer.sources for patch in source.document.value
        ]

    texts = [to_yaml(patches(kind)) for kind in ("profile", "home", "overlay")]
    (profile / PATCH_FILE).write_text(texts[0], encoding="utf-8")
    (home / PATCH_FILE).write_text(texts[1], encoding="utf-8")
    notices += [
        notice(
            "folder-not-copied",
            f"{real / name} is too large to copy for a trial boot, and a patch seems to name it",
            "a row that reaches it through dshHomePath() will not find it; one with its full path uses the real one",
        )
        for name in replica.too_large
        if any(name in text for text in texts)
    ]
    return replica, patches("overlay"), notices


def replace_files(home: Path, files: Mapping[Path, bytes]) -> None:
    """Write files into a generated home, by their place in it, and never through a link to an original."""
    for name, content in files.items():
        file = extended(home / name)
        if real_path(file.parent).is_relative_to(real_path(home)):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.write_bytes(content)


def _copy_home(real: Path, home: Path, tell: Tell) -> list[str]:
    """Copy what a boot may read, such as `.env`, skills and local plugins. Returns the names that are too large."""
    too_large = []
    for entry in sorted(real.iterdir()) if real.is_dir() else ():
        if entry.name in _LEFT_OUT or entry.suffix == ".lock":
            continue
        # dshconf's own state, with the copy in it, may lie in the home.
        if home.is_relative_to(os.path.realpath(entry)) or not _is_small(entry):
            too_large.append(entry.name)
        else:
            mirror(entry, home / entry.name, tell)
    return too_large


def _is_small(entry: Path) -> bool:
    count, size = 0, _size(os.path.realpath(entry))
    for _, files in walk(entry):
        count += len(files)
        size += sum(map(_size, files))
        if count > _MOST_FILES or size > _MOST_BYTES:
            return False
    return size <= _MOST_BYTES


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0  # copying it will fail too, and say so


def _escaped(path: str) -> str:
    return path.replace("%", "%25").replace("#", "%23").replace("?", "%3F")
