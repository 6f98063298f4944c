"""The environment that a boot sees: the inherited one, then `.env` in the working directory, then in the home."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.findings import WILL_NOT_START, Finding, Location
from dshconf.base.messages import joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.machine import Variables
from dshconf.runtime.behaviours import ENDPOINT_NAMES, Behaviour
from dshconf.runtime.files import Texts, is_file
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, looks_like_utf16, zero_bytes_error

if TYPE_CHECKING:
    from dshconf.syntax.dotenv import Assignment

_LAUNCH_ONLY_PREFIXES = ("DSH_", "XDG_", "DYLD_", "BASH_FUNC_")
_LAUNCH_ONLY = frozenset(
    """ALL_PROXY BASHOPTS BASH_ENV BROWSER CURL_CA_BUNDLE DEEPSEEK_BASE_URL DEEPSEEK_SEARCH_BASE_URL EDITOR ENV
    GIT_ASKPASS GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_EDITOR GIT_EXTERNAL_DIFF GIT_PAGER GIT_SSH
    GIT_SSH_COMMAND HOME HTTPS_PROXY HTTP_PROXY JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS LD_AUDIT LD_LIBRARY_PATH LD_PRELOAD
    NODE_EXTRA_CA_CERTS NODE_OPTIONS NODE_PATH NODE_TLS_REJECT_UNAUTHORIZED NO_PROXY PAGER PATH PERL5LIB PERL5OPT
    PYTHONHOME PYTHONPATH PYTHONSTARTUP REQUESTS_CA_BUNDLE RUBYLIB RUBYOPT SHELL SHELLOPTS SSH_ASKPASS SSL_CERT_DIR
    SSL_CERT_FILE USERPROFILE VISUAL _JAVA_OPTIONS""".split()  # noqa: SIM905
)


class EnvFile(NamedTuple):
    file: Path
    assignments: Mapping[str, Assignment]
    refused: tuple[str, ...]  # names that stop the boot
    misread: Finding | None = None

    @property
    def values(self) -> dict[str, str]:
        """What it would add to the environment."""
        refused = set(self.refused)
        usable = (name for name in self.assignments if name not in refused and "\0" not in name)
        return {name: self.assignments[name].value.partition("\0")[0] for name in usable}

    def location(self, name: str) -> Location:
        return Location(None, str(self.file), self.assignments[name].line)

    @property
    def problems(self) -> list[Finding]:
        problems = []
        for name in self.refused[: limits.DAMAGED_ENTRIES]:
            cause = msg("this .env sets {name}, which only the launching environment may set", name=name)
            message = joined([cause, WILL_NOT_START], "; ")
            hint = msg("remove the line, and export {name} in the shell that starts dsh", name=name)
            problems.append(Finding("launch-only-variable", "error", message, hint, self.location(name)))
        return problems


class Environment(NamedTuple):
    inherited: Variables
    project: EnvFile | None
    home: EnvFile | None

    @property
    def files(self) -> list[EnvFile]:
        return [file for file in (self.project, self.home) if file]

    @property
    def values(self) -> Variables:
        # Of a file's names that are one name to Windows, dsh keeps the first in sorted order.
        files = [file.values for file in reversed(self.files)]
        winners = (dict(sorted(values.items(), reverse=True)) for values in files)
        return Variables(self.inherited.platform, *files, *winners, self.inherited)

    @property
    def problems(self) -> list[Finding]:
        return [problem for file in self.files for problem in file.problems]


def read_environment(inherited: Variables, cwd: Path, home: Path, behaviour: Behaviour, texts: Texts) -> Environment:
    project = None if cwd == home else read_env_file(cwd, frozenset(), texts)
    return Environment(inherited, project, read_env_file(home, behaviour.home_env_allows, texts))


def read_env_file(folder: Path, allowed: frozenset[str], texts: Texts) -> EnvFile | None:
    """Read a folder's `.env`. One that cannot be opened is passed over, as dsh does."""
    file = folder / ".env"
    try:
        text = texts.read(file)
        if len(text) > limits.ENV_CHARACTERS:
            cause = msg("this .env is larger than dshconf's limit of {limit} MB", limit=limits.ENV_CHARACTERS >> 20)
            raise UnreadableError("beyond-dshconf", cause, msg("move its long values into files"))
    except UnreadableError as error:
        if not (error.rule.is_limit or is_file(file)):  # a folder of this name is often a Python environment
            return None
        message = msg("{cause}, so its variables are not set", cause=error.cause)
        if error.rule.is_limit:
            message = msg("{cause}, so this answer lacks the variables that dsh would read", cause=error.cause)
        return EnvFile(file, {}, (), Finding(error.rule_id, "warning", message, error.hint, Location(None, str(file))))
    from dshconf.syntax.dotenv import read_dotenv  # most folders have no .env

    assignments = read_dotenv(text)
    refused = tuple(name for name in assignments if _is_launch_only(name.upper()) and not _is_allowed(name, allowed))
    return EnvFile(file, assignments, refused, _misread(file, text, assignments))


def _is_launch_only(name: str) -> bool:
    return name in _LAUNCH_ONLY or name.startswith(_LAUNCH_ONLY_PREFIXES)


def _is_allowed(name: str, allowed: frozenset[str]) -> bool:
    """A proxy's name counts in any letter case, and an endpoint's only in capitals."""
    if name.upper() in ENDPOINT_NAMES:
        return name in allowed
    return name.upper() in allowed


def _misread(file: Path, text: str, assignments: Mapping[str, Assignment]) -> Finding | None:
    hint, line = msg("save it as UTF-8 without a BOM"), 1
    if zeroed := zero_bytes_error(text):
        message, hint = zeroed.cause, zeroed.hint
    elif looks_like_utf16(text):
        message = msg("this .env is saved as UTF-16, so dsh sees none of its variables")
    elif "\r" in text.rstrip() and "\n" not in text:
        message = msg("this .env ends its lines with CR alone, so dsh reads it as one line")
        hint = msg("save it with LF or CRLF")
    elif name := next((name for name in assignments if name.startswith("\ufeff") and "#" not in name), None):
        message = msg(
            "this .env starts with a BOM, which dsh takes as part of the name, so {name} is not set", name=name[1:]
        )
    elif name := next((name for name, (value, _) in assignments.items() if "\ufffd" in value), None):
        message = msg("this .env is not saved as UTF-8, so dsh gets a damaged value for {name}", name=name)
        hint, line = msg("save the original text as UTF-8"), assignments[name].line
    else:
        return None
    return Finding("wrong-encoding", "warning", message, hint, Location(None, str(file), line))
