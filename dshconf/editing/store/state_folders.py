"""Where the state of one profile of one home is kept. It follows a home that is moved behind a link."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.fs.atomic import rename_folder, write_file
from dshconf.fs.folders import plain
from dshconf.fs.machine import Machine
from dshconf.fs.owners import make_folder

_LABEL = "label"
_MOST_LINKS = 40


def state_folder(machine: Machine, kind: str, home: Path, profile: str) -> Path:
    """Return the folder of one kind of state. One that was kept under an earlier path of the home is renamed first."""
    parent, real = machine.state_dir / kind, os.path.realpath(home)
    folder = parent / _key(real, profile)
    if os.path.isdir(folder):
        return folder
    for former in _former_paths(parent, home, machine.expand("~/.dsh")):
        old = parent / _key(former, profile)
        with contextlib.suppress(OSError):  # another run may have renamed it just now
            rename_folder(old, folder)
            return folder
        if os.path.isdir(old):
            return old
    return folder


def prepare_state_folder(folder: Path, home: Path) -> None:
    """Make the folder, and note in it where its home is and by which paths it was reached. Raises OSError."""
    make_folder(folder, 0o700)
    label = _read_label(folder)
    wanted = (os.path.realpath(home), sorted({*label[1], str(home)}))
    if label != wanted:
        write_file(folder / _LABEL, json.dumps({"home": wanted[0], "names": wanted[1]}).encode(), durable=False)


def _key(real_home: str, profile: str) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(f"{real_home}\0{profile}"))).hexdigest()[:16]


def _former_paths(parent: Path, home: Path, default_home: Path) -> Iterator[str]:
    """Yield the paths that may once have been this home's real one. None of them is another home today."""
    real = os.path.realpath(home)
    for path in (*_link_chain(home), *_link_chain(default_home)):
        if path != real and os.path.realpath(path) == real:
            yield path
    for folder in parent.glob("*"):
        former, names = _read_label(folder)
        if not former or former == real:
            continue
        # On a disk that is unplugged, the folder above is missing too.
        has_moved = not os.path.lexists(former) and os.path.isdir(os.path.dirname(former))
        if os.path.realpath(former) == real or (has_moved and str(home) in names):
            yield former


def _link_chain(start: Path) -> Iterator[str]:
    """Yield a path and each one that it links to in turn, as spelt and with the folders above resolved."""
    path = str(start)
    for _ in range(_MOST_LINKS):
        yield path
        above = os.path.realpath(os.path.dirname(path))
        yield os.path.join(above, os.path.basename(path))
        try:
            path = os.path.normpath(os.path.join(above, plain(os.readlink(path))))
        except (OSError, ValueError):
            return


def _read_label(folder: Path) -> tuple[str, list[str]]:
    try:
        label = json.loads((folder / _LABEL).read_bytes())
        return str(label["home"]), [str(name) for name in label["names"]]
    except (OSError, ValueError, KeyError, TypeError):
        return "", []
