"""Look through a package's archive before pnpm gets it. Nothing is unpacked."""

from __future__ import annotations

import gzip
import io
import ntpath
import posixpath
import tarfile
import zlib
from pathlib import Path

from dshconf.errors import DshconfError, refusal
from dshconf.findings import Location
from dshconf.running.install.request import checked_name, unreadable_manifest
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.limits import FILE_BYTES, PACKAGE_BYTES, PACKAGE_FILES
from dshconf.syntax.manifest import read_json
from dshconf.syntax.values import value_at

_REPACK = "download it again, or make it with `npm pack`"
_DISTRUST = "do not install it"


class _RefusedError(Exception):
    """Holds what is wrong with the archive, and the next step."""


class _Limited(io.RawIOBase):
    """Counts what is unpacked, since a header may lie about its size."""

    def __init__(self, stream: gzip.GzipFile) -> None:
        self.stream = stream

    def read(self, size: int = -1) -> bytes:
        _check_size(self.stream.tell())
        return self.stream.read(size)


def read_archive(file: Path) -> str:
    """Return the name of the package in a .tgz file. Refuse one that is damaged, too large or unsafe."""
    try:
        _check_size(file.stat().st_size)
        with gzip.open(file) as stream:
            manifest = _find_manifest(limited := _Limited(stream))
            while limited.read(1 << 20):  # the checksum comes last
                pass
    except (gzip.BadGzipFile, tarfile.TarError, EOFError, zlib.error, RecursionError, ValueError) as error:
        raise _refusal(file, f"is damaged, or is no .tgz file ({str(error).partition(' (b')[0]})", _REPACK) from None
    except _RefusedError as error:
        raise _refusal(file, *error.args) from None
    place = Location(None, str(file))
    try:
        return checked_name(value_at(read_json(decode(manifest), "package.json"), "name"), place)
    except UnreadableError as error:
        raise unreadable_manifest(error, place) from None


def _find_manifest(stream: _Limited) -> bytes:
    manifest = None
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            if count > PACKAGE_FILES:
                raise _RefusedError(f"holds more than {PACKAGE_FILES:,} files", "no plugin needs so many")
            _check_size(member.offset_data + member.size)
            _check_path(member)
            # pnpm drops the first folder, whatever it is called.
            if member.isfile() and member.name.removeprefix("./").split("/")[1:] == ["package.json"]:
                if member.size > FILE_BYTES:
                    raise _RefusedError(f"has a package.json of more than {FILE_BYTES >> 20} MB", _DISTRUST)
                manifest = (archive.extractfile(member) or io.BytesIO()).read()
    if manifest is None:
        raise _RefusedError("has no package.json in its top folder", "make it with `npm pack`")
    return manifest


def _check_size(size: int) -> None:
    if size > PACKAGE_BYTES:
        raise _RefusedError(f"unpacks to more than {PACKAGE_BYTES >> 20} MB", "unpack it, and give the folder")


def _check_path(member: tarfile.TarInfo) -> None:
    name, target = (text.replace("\\", "/") for text in (member.name, member.linkname))
    if _is_rooted(name) or ".." in name.split("/"):
        raise _RefusedError(f'has a path that leaves its folder: "{member.name}"', _DISTRUST)
    if member.issym() or member.islnk():
        reached = posixpath.normpath(posixpath.join(posixpath.dirname(name) if member.issym() else "", target))
        if _is_rooted(target) or reached.split("/")[0] != posixpath.normpath(name).split("/")[0]:
            raise _RefusedError(f'has a link that leaves its folder: "{member.name}"', _DISTRUST)


def _is_rooted(path: str) -> bool:
    return path.startswith("/") or bool(ntpath.splitdrive(path)[0])


def _refusal(file: Path, fault: str, hint: str) -> DshconfError:
    return refusal("bad-archive", f"{file} {fault}", hint)
