"""Tell what a PACKAGE argument names: a folder, an archive, or a package of a registry."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Literal

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.machine import Machine
from dshconf.home.drafts import LONGEST_NAME, PACKAGE_NAME, checked_name
from dshconf.runtime.files import Texts
from dshconf.syntax.document import UnreadableError

_FROM_REGISTRY = re.compile(rf"({PACKAGE_NAME})(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?", re.ASCII)
_ARCHIVES = (".tgz", ".tar.gz")
_KINDS = msg("give a folder, a .tgz file, or an npm name such as my-plugin@1.2.0")


class PackageRequest(NamedTuple):
    """A package to install. A folder is packed first, unless it is written with `link:`."""

    kind: Literal["folder", "link", "archive", "unpacked", "registry"]  # unpacked: an archive that is yet to be made
    name: str  # empty for an archive, until that is read
    source: str  # an absolute path, or a version, range or tag, if one is given


def read_request(text: str, machine: Machine) -> PackageRequest:
    """Read the argument. As in dsh, a bare word is an npm name even if a folder is called so."""
    prefix = text[:5] if text.startswith(("file:", "link:")) else ""
    path = machine.expand(written := text.removeprefix(prefix))
    named = _FROM_REGISTRY.fullmatch(text)
    if named and len(named[1]) <= LONGEST_NAME and not text.lower().endswith(_ARCHIVES):
        return PackageRequest("registry", named[1], named[2] or "")
    if written and os.path.isdir(path):
        return PackageRequest("link" if prefix == "link:" else "folder", _folder_name(path), str(path))
    if os.path.isfile(path):
        return PackageRequest("archive", "", str(path))
    if re.match(r"[\w+]{2,}:|git@", written):
        message = msg("{text} is a git or web address, which preview does not fetch", text=text)
        raise refusal("bad-package", message, msg("clone or download it, and give the folder or the .tgz file"))
    if prefix or written.startswith((".", "~")) or os.path.isabs(written) or text.lower().endswith(_ARCHIVES):
        raise refusal("missing-file", msg("there is no file or folder {path}", path=path), _KINDS)
    raise refusal("bad-package", msg('"{text}" is no folder, file or npm name', text=text), _KINDS)


def unreadable_manifest(error: UnreadableError, place: Location) -> DshconfError:
    message = msg("the package.json of this package cannot be read: {cause}", cause=error.cause)
    return refusal("bad-package", message, error.hint, place)


def _folder_name(folder: Path) -> str:
    place = Location(None, str(file := folder / "package.json"))
    if not os.path.isfile(file):
        raise refusal("bad-package", msg("{folder} is no package: it has no package.json", folder=folder), _KINDS)
    try:
        return checked_name(Texts().manifest(file).get("name", folder.name), place)
    except UnreadableError as error:
        raise unreadable_manifest(error, place.at(error.line)) from None
