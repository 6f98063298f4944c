"""Look through a package's archive before pnpm gets it. Nothing is unpacked."""

from __future__ import annotations

import gzip
import io
import ntpath
import posixpath
import tarfile
import zlib
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.boot.trial_install.request import unreadable_manifest
from dshconf.home.drafts import checked_name
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.json_text import read_json
from dshconf.syntax.limits import FILE_BYTES, PACKAGE_BYTES, PACKAGE_FILES
from dshconf.syntax.values import value_at

_DISTRUST = msg("do not install it")


class _Limited(io.RawIOBase):
    """Counts what is unpacked, since a header may lie about its size."""

    def __init__(self, file: Path, stream: gzip.GzipFile) -> None:
        self.file, self.stream = file, stream

    def read(self, size: int = -1) -> bytes:
        _check_size(self.file, self.stream.tell())
        return self.stream.read(size)


def read_archive(file: Path) -> str:
    """Return the name of the package in a .tgz file. Refuse one that is damaged, too large or unsafe."""
    try:
        _check_size(file, file.stat().st_size)
        with gzip.open(file) as stream:
            limited = _Limited(file, stream)
            manifest = _find_manifest(file, limited)
            while limited.read(1 << 20):  # the checksum comes last
                pass
    except (gzip.BadGzipFile, tarfile.TarError, EOFError, zlib.error, RecursionError, ValueError) as error:
        reason = str(error).partition(" (b")[0]
        message = msg("{file} is damaged, or is no .tgz file ({reason})", file=file, reason=reason)
        raise _refusal(message, msg("download it again, or make it with `npm pack`")) from None
    place = Location(None, str(file))
    try:
        return checked_name(value_at(read_json(decode(manifest), "package.json"), "name"), place)
    except UnreadableError as error:
        raise unreadable_manifest(error, place) from None


def _find_manifest(file: Path, stream: _Limited) -> bytes:
    manifest = None
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            if count > PACKAGE_FILES:
                message = msg("{file} holds more than {count:,} files", file=file, count=PACKAGE_FILES)
                raise _refusal(message, msg("no plugin needs so many"))
            _check_size(file, member.offset_data + member.size)
            _check_path(file, member)
            # pnpm drops the first folder, whatever it is called.
            if member.isfile() and member.name.removeprefix("./").split("/")[1:] == ["package.json"]:
                if member.size > FILE_BYTES:
                    message = msg("{file} has a package.json of more than {size} MB", file=file, size=FILE_BYTES >> 20)
                    raise _refusal(message)
                manifest = (archive.extractfile(member) or io.BytesIO()).read()
    if manifest is None:
        message = msg("{file} has no package.json in its top folder", file=file)
        raise _refusal(message, msg("make it with `npm pack`"))
    return manifest


def _check_size(file: Path, size: int) -> None:
    if size > PACKAGE_BYTES:
        message = msg("{file} unpacks to more than {size} MB", file=file, size=PACKAGE_BYTES >> 20)
        raise _refusal(message, msg("unpack it, and give the folder"))


def _check_path(file: Path, member: tarfile.TarInfo) -> None:
    name, target = (text.replace("\\", "/") for text in (member.name, member.linkname))
    if _is_rooted(name) or ".." in name.split("/"):
        raise _refusal(msg('{file} has a path that leaves its folder: "{path}"', file=file, path=member.name))
    if member.issym() or member.islnk():
        reached = posixpath.normpath(posixpath.join(posixpath.dirname(name) if member.issym() else "", target))
        if _is_rooted(target) or reached.split("/")[0] != posixpath.normpath(name).split("/")[0]:
            raise _refusal(msg('{file} has a link that leaves its folder: "{path}"', file=file, path=member.name))


def _is_rooted(path: str) -> bool:
    return path.startswith("/") or bool(ntpath.splitdrive(path)[0])


def _refusal(message: Message, hint: Message = _DISTRUST) -> DshconfError:
    return refusal("bad-archive", message, hint)
