"""The mode with which a copy is open to nobody who could not read the original."""

from __future__ import annotations

import stat
import sys
from pathlib import Path

from dshconf.fs.folders import resolved


def no_more_open(mode: int, source: Path, target: Path) -> int:
    """Take from the `mode` of `target` the rights of all who cannot read `source`, be it for a folder above that.

    Folders above both are left out of account, since they keep out the same people. Windows has no such modes.
    """
    if sys.platform == "win32":
        return mode
    source, target = resolved(source), resolved(target)
    try:
        group = next(path for path in (target, *target.parents) if path.exists()).stat().st_gid
        for path in (source, *source.parents):
            if path != source and path in target.parents:
                break
            status = path.stat()
            rights = status.st_mode & (0o011 if stat.S_ISDIR(status.st_mode) else 0o044)
            if not rights & 0o007:
                mode &= ~0o007
                if not (rights and status.st_gid == group):
                    mode &= ~0o070
    except FileNotFoundError:
        return mode
    except OSError:
        return mode & ~0o077
    return mode
