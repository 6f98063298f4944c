"""Changes to a home that are planned and not yet written. A profile can be read, edited and tried as if they were."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen


@frozen
class Pending:
    contents: tuple[tuple[Path, bytes], ...] = ()  # each file once
    private: tuple[Path, ...] = ()  # files that get mode 600
    moved: tuple[Path, ...] = ()  # files and folders that are moved away

    def content(self, file: Path) -> bytes | None:
        """Return the new bytes of a file, by whichever link it is named. None if it keeps those on the disk."""
        return self._by_real_path.get(os.path.realpath(file)) if self.contents else None

    def is_private(self, file: Path) -> bool:
        return any(os.path.realpath(file) == os.path.realpath(path) for path in self.private)

    def is_moved(self, path: Path) -> bool:
        return path in self.moved

    @cached_property
    def _by_real_path(self) -> dict[str, bytes]:
        return {os.path.realpath(file): data for file, data in self.contents}


NOTHING_PENDING = Pending()
