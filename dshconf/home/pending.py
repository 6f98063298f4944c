"""Changes to a home that are planned and not yet written. A profile can be read, edited and tried as if they were."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple


class Pending(NamedTuple):
    contents: tuple[tuple[Path, bytes], ...] = ()  # each file once
    private: tuple[Path, ...] = ()  # files that get mode 600
    moved: tuple[Path, ...] = ()  # files and folders that are moved away

    def content(self, file: Path) -> bytes | None:
        """Return the new bytes of a file, by whichever link it is named. None if it keeps those on the disk."""
        return next((data for path, data in self.contents if _is_among(file, [path])), None)

    def is_private(self, file: Path) -> bool:
        return _is_among(file, self.private)

    def is_moved(self, path: Path) -> bool:
        return path in self.moved


NOTHING_PENDING = Pending()


def _is_among(file: Path, paths: Iterable[Path]) -> bool:
    return any(os.path.realpath(file) == os.path.realpath(path) for path in paths)
