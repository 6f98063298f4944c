"""Split the texts of a server into what is literal, and what its client would fill in."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.mcp.clients import ClientServer
from dshconf.editing.mcp.fields import LOCAL, Translated
from dshconf.fs.machine import Machine
from dshconf.runtime.files import read_utf8
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.dotenv import read_dotenv
from dshconf.syntax.values import JS_KEY, KeyPath, Mapping, as_text, dotted, leaves, value_at


class Variable(NamedTuple):
    """A variable of dsh's environment."""

    name: str
    default: str | None = None
    is_secret: bool = False  # its default is


class Input(NamedTuple):
    """A value that the client would ask the user for."""

    id: str


class Secret(NamedTuple):
    text: str


class Unexpanded(NamedTuple):
    """A placeholder that stays as it is written: the server's own, or one that dsh cannot fill in."""

    text: str


class Computed(NamedTuple):
    """A JavaScript expression, and what it gives in this folder."""

    source: str
    here: str


Part: TypeAlias = str | Variable | Input | Secret | Unexpanded | Computed

_TEXT_KEYS = ("command", "args", "env", "cwd", "url", "headers")
_PROJECT = ("workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR")
_OF_THE_CLIENT = re.compile(
    r"(?:config|command|workspaceFolder|secrets?):.*|(?:user_config|secrets)\..*|CLAUDE_PLUGIN_(?:ROOT|DATA)|__dirname"
    r"|extensionPath|execPath|file(?:[A-Z]\w+)?|relativeFile\w*|selectedText|(?:line|column)Number|defaultBuildTask"
)
_SHELL = re.compile(r"(?:.*[\\/])?(?:ba|da|z|k|a|fi)?sh(?:\.exe)?")
WITHHELD = re.compile(r"KEY|PASSWORD|SECRET|TOKEN|^DSH_", re.IGNORECASE)  # dsh gives these to no child process


@dataclass
class Placeholders:
    """Reads one server's texts. `unfilled` gathers what keeps it from getting its values."""

    server: ClientServer
    translated: Translated
    machine: Machine
    platform: str
    unfilled: list[Finding] = field(default_factory=list)

    def texts(self) -> dict[KeyPath, list[Part]]:
        """Return the parts of each text that the server is given, by its path in the config."""
        config = self.translated.config
        texts: dict[KeyPath, list[Part]] = {}
        for path, value in leaves(config):
            if path[0] in _TEXT_KEYS:
                texts[path] = self._parts(value, path)
        for name, value in self._env_file().items():
            texts.setdefault(("env", name), [Secret(value)] if value else [])
        for name in [*self.translated.forwarded, *_passed_to_container(config)]:
            if WITHHELD.search(name):  # it inherits the others
                texts.setdefault(("env", name), [Variable(name)])
        for header, (prefix, name) in self.translated.header_variables.items():
            texts["headers", header] = _joined([prefix, Variable(name)])
        file, project = self.server.file, self.server.project
        if config["transport"] == LOCAL and file and project and file.parent.name == ".vscode":
            texts.setdefault(("cwd",), [str(project)])
        return texts

    def _parts(self, text: str, path: KeyPath) -> list[Part]:
        parts: list[Part] = []
        position = 0
        for found in re.finditer(self.server.client.placeholders, text):
            parts += [text[position : found.start()], self._meaning(found, path)]
            position = found.end()
        return _joined([*parts, text[position:]])

    def _meaning(self, found: re.Match[str], path: KeyPath) -> Part:
        inner = found[found.lastgroup or 0]
        if found.lastgroup == "percent" and (self.platform != "win32" or path[0] != "env"):
            return found[0]
        is_script = _is_script(self.translated.config, path)
        if is_script and not self.server.client.expands_scripts:
            return Unexpanded(found[0])
        kind, colon, rest = inner.partition(":")
        if colon and kind == "env":
            name, has_default, default = rest.partition(":-")
            return Variable(name, default if has_default else None)
        if colon and kind == "input":
            return self._input(rest)
        if colon and kind == "file" and not found[0].startswith("$"):
            content = self._read(rest, path)
            return Unexpanded(found[0]) if content is None else Secret(content.strip())
        name, has_default, default = inner.partition(":-")
        if (known := self._known(name)) is not None:
            return known
        is_name = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        if is_script and name in _set_by(found.string):
            return Unexpanded(found[0])
        if _OF_THE_CLIENT.fullmatch(name) or (not is_script and re.match(r"[A-Za-z]+:[A-Za-z]", name)):
            message = msg(
                '{key} of "{server}" holds {placeholder}, which dsh cannot fill in',
                key=dotted(path),
                server=self.server.name,
                placeholder=found[0],
            )
            self._cannot_fill(message, path)
            return Unexpanded(found[0])
        if not is_name:
            return found[0]
        if self._is_own_variable(name, path):
            return Unexpanded(found[0])
        return Variable(name, default if has_default else None)

    def _known(self, name: str) -> Part | None:
        """Return the value of a placeholder for a folder. Without a project, dsh's working folder is the project."""
        project, file, cwd = self.server.project, self.server.file, self.machine.cwd
        if name in ("/", "pathSeparator"):
            return "\\" if self.platform == "win32" else "/"
        if name == "userHome":
            return Computed("process.getBuiltinModule('node:os').homedir()", str(self.machine.user_home))
        if name in _PROJECT or name == "cwd":
            return str(project) if project else Computed("process.cwd()", str(cwd))
        if name == "workspaceFolderBasename":
            return project.name if project else Computed(r"process.cwd().split(/[\\/]/).pop()", cwd.name)
        if file and name == "CLAUDE_PLUGIN_ROOT" and (file.parent / ".claude-plugin").is_dir():
            return str(file.parent)
        if file and name == "extensionPath" and file.name == "gemini-extension.json":
            return str(file.parent)
        return None

    def _input(self, name: str) -> Part:
        default = value_at(self.server.inputs.get(name), "default")
        if not isinstance(default, str) or not default:
            return Input(name)
        return Secret(default) if value_at(self.server.inputs[name], "password") is True else str(default)

    def _is_own_variable(self, name: str, path: KeyPath) -> bool:
        """Whether an argument names a variable that the server is given, which programs such as mcp-remote fill in."""
        own = value_at(self.translated.config, "env", name)
        return path[0] == "args" and isinstance(own, str) and not re.search(rf"\$\{{?(?:env:)?{name}\b", own)

    def _env_file(self) -> dict[str, str]:
        if not self.translated.env_file:
            return {}
        name, path = "", ("envFile",)
        for part in self._parts(self.translated.env_file, path):
            if isinstance(part, str):
                name += part
            elif isinstance(part, Computed):
                name += part.here
            elif isinstance(part, Variable) and part.name in self.machine.environ:
                name += self.machine.environ[part.name]
            else:
                message = msg('the envFile of "{server}" has a placeholder with no value', server=self.server.name)
                self._cannot_fill(message, path)
                return {}
        assignments = read_dotenv(self._read(name, path) or "")
        return {name: line.value for name, line in assignments.items() if name != JS_KEY}

    def _read(self, name: str, path: KeyPath) -> str | None:
        """Read a file that the server's values come from."""
        folder = self.server.project or (self.server.file.parent if self.server.file else self.machine.cwd)
        file = self.machine.expand(name) if name.startswith("~") else Path(os.path.join(folder, name))
        try:
            return read_utf8(file).partition("\0")[0]
        except UnreadableError as error:
            key, server = dotted(path), self.server.name
            message = msg(
                '{key} of "{server}" comes from {file}: {cause}', key=key, server=server, file=file, cause=error.cause
            )
            self._cannot_fill(message, path)
            return None

    def _cannot_fill(self, message: Message, path: KeyPath) -> None:
        self.unfilled.append(Finding("mcp-placeholder", "warning", message, EMPTY, self.server.place(*path)))


def _joined(parts: list[Part]) -> list[Part]:
    """Drop empty texts, and join neighbouring ones."""
    joined: list[Part] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part != "" and not (isinstance(part, Secret) and not part.text):
            joined.append(part)
    return joined


def _is_script(config: Mapping, path: KeyPath) -> bool:
    """Whether this argument is the script of `sh -c`, which may be started through a program such as `wsl`."""
    if path[0] != "args":
        return False
    before = [config["command"], *config["args"][: int(path[1])]]
    return bool(re.fullmatch(r"-[a-z]*c", before[-1])) and any(_SHELL.fullmatch(word) for word in before)


@lru_cache(maxsize=1)
def _set_by(script: str) -> set[str]:
    """Return the variables that a shell script sets to something other than themselves."""
    names = set(re.findall(r"""(?<![\w$-])(\w++)=(?!["']?\$\{?\1\b)""", script))
    names.update(re.findall(r"\b(?:for|select) +(\w+)", script))
    for words in re.findall(r"\bread +([\w -]+)", script):
        names.update(words.split())
    return names


def _passed_to_container(config: Mapping) -> list[str]:
    """Return the variables that `docker run -e NAME` hands on from its own environment."""
    if not re.search(r"(?:docker|podman)(?:\.exe)?$", as_text(config.get("command"))):
        return []
    words = config.get("args", [])
    names = []
    for flag, word in pairwise(words):
        if flag in ("-e", "--env") and re.fullmatch(r"\w+", word):
            names.append(word)
    return names
