"""What a walk finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Cause = Literal[
    "computed",
    "unreadable",
    "unparsed",
    "not found",
    "absent",
    "fetched",
    "program",
    "script",
    "expression",
    "project",
    "too many",
]
_MESSAGES: dict[Cause, str] = {
    "computed": "{subject} imports a module whose name it computes",
    "unreadable": "{subject} cannot be read",
    "unparsed": "{subject} cannot be parsed in full, so it may load more",
    "not found": "the Python module {subject} lies in no folder that the row names",
    "absent": "the script {subject} is not where the row names it",
    "fetched": "{subject} fetches or chooses the code as it starts",
    "program": "the program {subject} is whichever the machine has",
    "script": "{subject} is neither JavaScript nor Python, so only its plain commands are followed",
    "expression": "its {subject} comes from an expression that needs a boot, or a variable that is not given",
    "project": "the package {subject} holds the home or the working directory",
    "too many": "{subject} leads to more files than dshconf follows",
}


class Unseen(NamedTuple):
    """A place where the walk had to stop. `subject` is the name of a file, module, program or key, without folders."""

    cause: Cause
    subject: str

    @property
    def message(self) -> str:
        return _MESSAGES[self.cause].format(subject=self.subject)


class Dependency(NamedTuple):
    """An installed package of Node or Python. It counts as a whole, whichever of its files are loaded."""

    name: str
    version: str | None
    folder: Path  # its real path; for Python, that of site-packages
    files: tuple[str, ...] | None = None  # for Python, those that belong to it
    is_portable: bool = True  # False if another machine with the same configuration may lack it


@dataclass(frozen=True)
class Reach:
    """Files are given by their real paths, each with the script from which the walk came to it."""

    loaded: Mapping[Path, Path]  # started or imported
    manifests: Mapping[Path, Path]  # each package.json whose "type" and "imports" say how one of those loads
    mentioned: Mapping[Path, Path]  # only named in a comment, a string or an argument, and all that those lead to
    links: tuple[Path, ...]  # the links on the way to the loaded files
    packages: tuple[Dependency, ...]  # with their dependencies, but without the packages that dsh lends
    unseen: tuple[Unseen, ...]
