"""Find Python's modules and installed packages as its interpreter would, without starting it."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.folders import resolved
from dshconf.plugins.reach.model import Dependency
from dshconf.runtime.files import list_dir, read_text
from dshconf.syntax.document import UnreadableError

_LARGEST_PARSED = 512 << 10  # a syntax tree takes over 100 times the memory of its source
_NATIVE = (".so", ".pyd", ".dll", ".dylib", ".exe")
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+) *(?:\[([^\]\n]*)\])?(.*)", re.MULTILINE)
_EXTRA = re.compile(r"""extra *== *["']([^"']+)""")
_EDITABLE_MAPPING = re.compile(r"^MAPPING\b.*?= *(\{.*\})", re.MULTILINE)


def imports_in(text: str) -> list[list[str]] | None:
    """List each import as its module, then the names taken from it. "" is a computed one. None if it cannot parse."""
    import ast

    if len(text) > _LARGEST_PARSED:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [[alias.name] for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found.append(["." * node.level + (node.module or ""), *(alias.name for alias in node.names)])
        elif isinstance(node, ast.Call) and node.args:
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in ("import_module", "__import__", "run_module"):
                name = getattr(node.args[0], "value", None)
                found.append([name if isinstance(name, str) else ""])
            elif called in ("spec_from_file_location", "run_path"):
                found.append([""])
    return found


def module_files(root: Path, name: str) -> list[Path] | None:
    """List the files that importing a dotted name from a folder runs. None if the module is not there."""
    files, folder = [], root
    for part in name.split("."):
        if os.path.isfile(folder / part / "__init__.py"):
            files.append(folder / part / "__init__.py")
        elif os.path.isfile(folder / f"{part}.py"):
            return [*files, folder / f"{part}.py"]
        elif not os.path.isdir(folder / part):
            return files or None
        folder /= part
    return files


@frozen
class Site:
    """The site-packages folder of a virtual environment."""

    folder: Path

    @staticmethod
    def of_program(program: Path) -> Site | None:
        """Find the environment in whose `bin` or `Scripts` a program lies, or to which it is a link."""
        for place in (program, resolved(program)):
            top = place.parent.parent
            if os.path.isfile(top / "pyvenv.cfg"):
                for library in (*list_dir(top / "lib"), top / "Lib"):
                    if os.path.isdir(folder := os.path.join(str(library), "site-packages")):
                        return Site(resolved(folder))
        return None

    @cached_property
    def _entries(self) -> list[Path]:
        return [self.folder / entry.name for entry in list_dir(self.folder)]

    @cached_property
    def _records(self) -> dict[str, Path]:
        """The `.dist-info` folder of each package."""
        return {_normal(entry.name.split("-")[0]): entry for entry in self._entries if entry.suffix == ".dist-info"}

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The files of each package that are the same on every platform."""
        files = {}
        for name, record in self._records.items():
            listed = (
                line.rsplit(",", 2)[0].strip('"') for line in text_of_file(record / "RECORD").splitlines() if line
            )
            own = (file for file in listed if not file.startswith(("..", "/", record.name, "__editable__")))
            files[name] = sorted(file for file in own if not file.endswith((".pyc", ".pth", *_NATIVE)))
        return files

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        owners: dict[str, list[str]] = {}
        for name, files in self._files.items():
            for module in {file.split("/")[0].removesuffix(".py") for file in files}:
                owners.setdefault(module, []).append(name)
        return owners

    @cached_property
    def roots(self) -> list[Path]:
        """The folder itself, and the source folders of its editable installs."""
        roots = [self.folder]
        for entry in self._entries:
            if entry.suffix == ".pth":
                lines = (line.strip() for line in text_of_file(entry).splitlines())
                roots += [self.folder / line for line in lines if line and os.path.isdir(self.folder / line)]
            elif entry.name.startswith("__editable__") and (mapping := _EDITABLE_MAPPING.search(text_of_file(entry))):
                roots += [Path(path).parent for path in re.findall(r": *'([^']+)'", mapping[1])]
        return roots

    def owners(self, module: str) -> list[str]:
        """Name the packages that installed a module."""
        return self._owners.get(module.partition(".")[0], [])

    def script(self, name: str) -> tuple[str, str] | None:
        """Return the package that installed a program, and the module that the program runs."""
        for package, record in self._records.items():
            if found := re.search(rf"^{re.escape(name)} *= *([\w.]+)", text_of_file(record / "entry_points.txt"), re.M):
                return package, found[1]
        return None

    def packages(self, name: str) -> Iterator[Dependency]:
        """Yield a package and all that it requires, as far as they are installed."""
        wanted = [(name, "")]
        for package, extra in wanted:
            if package not in self._records:
                continue
            record = self._records[package]
            version = record.stem.partition("-")[2]
            yield Dependency(package, version, self.folder, tuple(self._files[package]), is_portable=False)
            for required, extras, condition in _REQUIREMENT.findall(text_of_file(record / "METADATA")):
                if extra in (_EXTRA.findall(condition) or [""]):
                    asked = [(_normal(required), each.strip()) for each in ("", *extras.split(","))]
                    wanted += [each for each in dict.fromkeys(asked) if each not in wanted]


class SearchPath(NamedTuple):
    """Where an interpreter looks for modules."""

    roots: tuple[Path, ...] = ()
    site: Site | None = None
    is_locked: bool = False  # a lock file, which counts as loaded, settles the packages that are not found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def text_of_file(file: Path) -> str:
    """Return a file's text, or "" if it cannot be read."""
    try:
        return read_text(file).removeprefix("\ufeff")
    except UnreadableError:
        return ""
