"""The state of a profile: the exact files that configure it, and digests of what else shapes its agent."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.scaffold import profile_dir
from dshconf.fs.folders import resolved
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.home.preset_folders import MOVED_FOLDER, USER_FOLDER
from dshconf.home.profiles import LOCK_FILE, PATCH_FILE, PNPM_SETTINGS, SETTINGS_FILE
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.runtime.files import Texts
from dshconf.syntax.document import decode

FORMAT = 2
MANIFEST, _EXEMPTIONS = "package.json", "compatibility.json"
_IN_PROFILE = (MANIFEST, LOCK_FILE, PNPM_SETTINGS, _EXEMPTIONS, PATCH_FILE)
_NEVER = ("node_modules", ".git", CREDENTIALS_FILE, ".npmrc")


class HeldFile(NamedTuple):
    digest: str
    mode: int


class HeldLink(NamedTuple):
    target: str  # as the link spells it
    leads_to: str  # the name of the real path


class HeldFolder(NamedTuple):
    mode: int
    is_listed: bool  # the state names all that was in it, apart from what `is_kept` rules out


class PackageVersion(NamedTuple):
    version: str | None
    digest: str


@dataclass
class State:
    """A name is a real path, with no link above it: from the home, or absolute if it lies outside."""

    runtime: str
    format: int = FORMAT
    files: dict[str, HeldFile] = field(default_factory=dict)
    links: dict[str, HeldLink] = field(default_factory=dict)
    folders: dict[str, HeldFolder] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # it surely did not exist
    omitted: set[str] = field(default_factory=set)  # it could not be read, or was past the limit
    # These are compared, and never restored.
    packages: dict[str, PackageVersion] = field(default_factory=dict)
    dependencies: dict[str, str] = field(default_factory=dict)  # digests of the packages that those need
    watched: dict[str, str] = field(default_factory=dict)  # digests of scripts, data, skills and instructions
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # of each .env, the digests of its values
    contents: dict[str, bytes] = field(default_factory=dict, repr=False)  # by digest; a listing leaves it empty

    def real_name(self, name: str) -> str:
        """Return the name that a path led to when the state was taken."""
        for _ in range(len(self.links) + 1):
            path = PurePosixPath(name)
            link = next((str(each) for each in (*reversed(path.parents), path) if str(each) in self.links), None)
            if link is None:
                break
            name = str(self.links[link].leads_to / path.relative_to(link))
        return name

    def read(self, name: str) -> bytes | None:
        """Return the bytes that a reader of this path found, if the state holds them."""
        file = self.files.get(self.real_name(name))
        return self.contents[file.digest] if file else None


class PathNames:
    """Turns paths into the names of a state."""

    def __init__(self, home: Path) -> None:
        self.home, self.real_home = home, resolved(home)

    def of(self, path: Path) -> str:
        for top in (self.real_home, self.home):
            if path.is_relative_to(top):
                return path.relative_to(top).as_posix()
        return path.as_posix()

    def of_real(self, path: Path) -> str:
        return self.of(resolved(path))


def is_in_home(name: str) -> bool:
    return not Path(name).is_absolute()


def is_kept(file_name: str) -> bool:
    """Tell whether a checkpoint may hold a file or a folder of this name."""
    return file_name not in _NEVER and not file_name.startswith((".env", ".dshconf-"))


def fixed_files(selection: Selection) -> list[Path]:
    """List the files that configure a profile whatever they say. dsh rewrites some of them as it starts."""
    home = selection.home
    return [*(profile_dir(selection) / name for name in _IN_PROFILE), home / PATCH_FILE, home / SETTINGS_FILE]


def preset_folders(selection: Selection) -> tuple[Path, Path]:
    return selection.home / USER_FOLDER, profile_dir(selection) / MOVED_FOLDER


def inspect_at(selection: Selection, state: State) -> Inspection:
    """Read a profile as a state has it, with the packages that are installed today."""
    stock = {"dsh": {"profile": {"bundles": selection.runtime.stock_bundles(selection.profile)}}}
    like_absent = {PATCH_FILE: "[]", _EXEMPTIONS: "{}", SETTINGS_FILE: "", MANIFEST: json.dumps(stock)}
    texts = Texts()
    for file in fixed_files(selection):
        name = file.relative_to(selection.home).as_posix()
        data = state.read(name)
        if data is not None:
            texts.seen[str(file)] = decode(data)
        elif file.name in like_absent and state.real_name(name) not in state.omitted and os.path.lexists(file):
            texts.seen[str(file)] = like_absent[file.name]
    return Inspection(load_stack(selection, texts))
