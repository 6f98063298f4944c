"""What a walk finds."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple

Cause = (
    Literal["computed", "unreadable", "unparsed", "unparsed command", "not found", "absent", "fetched", "program"]
    | Literal["script", "expression", "unset command", "unset script", "project", "too many"]
)


class Unseen(NamedTuple):
    """A place where the walk had to stop. `subject` is the name of a file, module, program or key, without folders."""

    cause: Cause
    subject: str = ""

    @property
    def message(self) -> Message:
        name = self.subject
        sentences: dict[Cause, Message] = {
            "computed": msg("{file} imports a module whose name it computes", file=name),
            "unreadable": msg("{file} cannot be read", file=name),
            "unparsed": msg("{file} cannot be parsed in full, so it may load more", file=name),
            "unparsed command": msg("a shell command cannot be parsed in full, so it may load more"),
            "not found": msg("the Python module {module} lies in no folder that the row names", module=name),
            "absent": msg("the script {file} is not where the row names it", file=name),
            "fetched": msg("{program} fetches or chooses the code as it starts", program=name),
            "program": msg("the program {program} is whichever the machine has", program=name),
            "script": msg(
                "{file} is neither JavaScript nor Python, so only its plain commands are followed", file=name
            ),
            "expression": _from_expression(msg("its {key}", key=name)),
            "unset command": _from_expression(msg("its shell command")),
            "unset script": _from_expression(msg("its script")),
            "project": msg("the package {package} holds the home or the working directory", package=name),
            "too many": msg("{name} leads to more files than dshconf follows", name=name),
        }
        return sentences[self.cause]


def _from_expression(setting: Message) -> Message:
    return msg("{setting} comes from an expression that needs a boot, or a variable that is not given", setting=setting)


class Dependency(NamedTuple):
    """An installed package of Node or Python. It counts as a whole, whichever of its files are loaded."""

    name: str
    version: str | None
    folder: Path  # its real path; for Python, that of site-packages
    files: tuple[str, ...] | None = None  # for Python, those that belong to it
    is_portable: bool = True  # False if another machine with the same configuration may lack it


@frozen
class Reach:
    """Files are given by their real paths, each with the script from which the walk came to it."""

    loaded: Mapping[Path, Path]  # started or imported
    manifests: Mapping[Path, Path]  # each package.json whose "type" and "imports" say how one of those loads
    mentioned: Mapping[Path, Path]  # only named in a comment, a string or an argument, and all that those lead to
    links: tuple[Path, ...]  # the links on the way to the loaded files
    packages: tuple[Dependency, ...]  # with their dependencies, but without the packages that dsh lends
    unseen: tuple[Unseen, ...]
