"""Read a command line for the code that it starts."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.fs.folders import resolved
from dshconf.plugins.reach.named_paths import CODE_ENDINGS, imported_file
from dshconf.plugins.reach.python import SearchPath, Site, imports_in, text_of_file
from dshconf.plugins.reach.walk import Walk, shebang
from dshconf.syntax.values import Value, leaves, value_at

_PYTHON = re.compile(r"py|(?:python|pypy)[\d.]*w?")
_NODES = ("node", "nodejs", "tsx", "ts-node", "bun", "deno")
_SHELLS = ("sh", "bash", "zsh", "dash", "cmd", "powershell", "pwsh")
_NODE_RUNNERS, _NODE_MANAGERS = ("npx", "bunx", "pnpx"), ("npm", "pnpm", "yarn")
_FETCHERS = ("uvx", "pipx", "docker", "podman", "go", "cargo", "dotnet")
_OTHER_INTERPRETERS = ("ruby", "perl", "php", "java", "lua")
_PRELOADS = ("-r", "--require", "--import", "--loader", "--experimental-loader", "--preload")
# The options that take the next word as their value.
_NODE_OPTIONS = (*_PRELOADS, "-C", "--conditions", "--env-file", "--tsconfig", "--config", "-e", "--eval")
_UV_OPTIONS = (
    *("--directory", "--project", "--with", "--with-editable", "--with-requirements", "--python", "-p", "--extra"),
    *("--group", "--package", "--env-file", "--index", "--index-url", "--default-index", "--from", "--spec", "-C"),
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_ENDINGS = (".sh", ".cmd", ".bat", ".ps1")
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|%~dp0|\$PSScriptRoot""")
_LOCAL_SOURCE = re.compile(r'^source = \{ (?:editable|directory) = "([^"\0]+)"', re.MULTILINE)  # in uv.lock
_MOST_LINES = 500  # of a script
_DEEPEST = 8  # of commands that start commands


def program_name(command: str) -> str:
    """Return a program's name without its folder, and without the ending that it has on Windows."""
    return re.sub(r"(?i)\.(?:exe|cmd|bat)$", "", command.replace("\\", "/").rpartition("/")[2])


@frozen
class Launch:
    """The place and the variables in which commands run. This machine's PATH plays no part."""

    walk: Walk
    folder: Path
    env: Mapping[str, str]
    search: SearchPath = SearchPath()
    depth: int = 0

    def run(self, words: Sequence[str]) -> None:
        """Add what a command starts. Other code among its arguments counts as mentioned."""
        assignments = list(takewhile(_ASSIGNMENT.match, words))
        if assignments:
            given = {name: value for name, _, value in (word.partition("=") for word in assignments)}
            replace(self, env={**self.env, **given}).run(words[len(assignments) :])
            return
        if not words or not words[0]:
            return
        name = program_name(words[0])
        if self.depth > _DEEPEST:
            self.walk.cannot_see("too many", name)
            return
        if not replace(self, depth=self.depth + 1)._run_launcher(name.lower(), words[0], words[1:]):
            self._program(name, words[0])
        elif os.path.dirname(words[0]) and self._is_the_users(self._path(words[0])):
            self.walk.mention(self._path(words[0]))
        self.mention_arguments(words)

    def run_line(self, line: str) -> Launch:
        """Add what a line for a shell starts, and return the place that it leaves the shell in."""
        if "${unset}" in line:  # the rest of the line is kept with a secret
            self.walk.cannot_see("unset command")
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split, lexer.escape = True, ""
        commands: list[list[str]] = [[]]
        try:
            for word in lexer:
                if word.strip(";&|"):
                    commands[-1].append(word)
                else:
                    commands.append([])
        except ValueError:
            self.walk.cannot_see("unparsed command")
        launch = self
        for words in commands:
            if words[:1] == ["cd"]:
                launch = replace(launch, folder=launch._path(words[-1]))
            else:
                launch.run(words)
        return launch

    def _run_launcher(self, name: str, command: str, given: Sequence[str]) -> bool:
        """Follow a program that runs other code, and return whether it is one."""
        if _PYTHON.fullmatch(name):
            self._python(command, given)
        elif name in _NODES:
            self._node(name, given)
        elif name in _SHELLS:
            self._shell(name, given)
        elif name in ("env", "exec"):
            self.run(_split_options(given, ("-u",))[1])
        elif name in ("uv", "poetry", "pdm"):
            self._python_project(name, given)
        elif name in (*_NODE_RUNNERS, *_NODE_MANAGERS):
            self._node_tool(name, given)
        elif name in _OTHER_INTERPRETERS and (rest := _split_options(given, ())[1]):
            self._opaque_script(rest[0], name)
        elif name in _FETCHERS:
            self.walk.cannot_see("fetched", name)
        else:
            return False
        return True

    def _program(self, name: str, command: str) -> None:
        file = self._find(command)
        if file is None:
            self.walk.cannot_see("program", name)
            return
        site = Site.of_program(file)
        if site and (script := site.script(name)):  # the file itself only holds this machine's paths
            self.walk.python_package(script[0], site)
            self._python_module(script[1], SearchPath(self._python_path(), site))
            if self._is_the_users(file):
                self.walk.mention(file)
        elif file.parent.name == ".bin" and (folder := self._package_with_program(name, file.parent.parent.parent)):
            self.walk.package(folder)
        elif site or file.suffix == ".py":
            self.walk.load(file, search=SearchPath((resolved(file).parent, *self._python_path()), site))
        elif file.suffix in _SHELL_ENDINGS or re.search(rb"\b(?:ba|da|z)?sh\b", shebang(file)):
            self._opaque_script(str(file), name)
        elif self.walk.is_sure or self._is_the_users(file):  # a script also calls the system's tools by their paths
            self.walk.load(file)

    def _python(self, command: str, given: Sequence[str]) -> None:
        program = self._find(command)
        site = Site.of_program(program) if program else None
        search = self.search._replace(roots=(*self._python_path(), *self.search.roots), site=site)
        for number, word in enumerate(given):
            if number and given[number - 1] in ("-W", "-X"):
                continue
            if option := re.fullmatch(r"-[bBdEiIOPqsSuv]*([mc])(.*)", word, re.DOTALL):
                value = option[2] or "".join(given[number + 1 : number + 2])
                search = search._replace(roots=(self.folder, *search.roots))
                if option[1] == "m":
                    self._python_module(value, search)
                    self._served_modules(given[number + 2 :], search)
                else:
                    self._python_code(value, search)
                return
            if not word.startswith("-"):
                script = self._path(word)
                if os.path.isdir(script):
                    script /= "__main__.py"
                if not os.path.lexists(script):
                    self._lacks(script)
                self.walk.load(script, search=search._replace(roots=(resolved(script).parent, *search.roots)))
                return

    def _python_module(self, name: str, search: SearchPath) -> None:
        if self.walk.python_import(name, search):
            self.walk.python_import(f"{name}.__main__", search)
        elif not search.is_locked:
            self.walk.cannot_see("not found", name)

    def _python_code(self, code: str, search: SearchPath) -> None:
        for module, *names in imports_in(code) or ():
            for name in (module, *(f"{module}.{member}" for member in names)):
                self.walk.python_import(name, search)

    def _served_modules(self, given: Sequence[str], search: SearchPath) -> None:
        """A server such as uvicorn imports the `module:object` among its arguments."""
        for word in given:
            if found := re.fullmatch(r"([\w.]+):\w+", word):
                self.walk.python_import(found[1], search)

    def _python_project(self, name: str, given: Sequence[str]) -> None:
        """The tool makes the environment from the project's files, so those stand for it."""
        options, rest = _split_options(given, _UV_OPTIONS)
        if rest[:1] != ["run"]:
            self.walk.cannot_see("fetched", name)
            return
        more, rest = _split_options(rest[1:], _UV_OPTIONS)
        values = dict((*options, *more))
        folder = self._path(values.get("--directory", values.get("-C", "")))
        start = Path(os.path.normpath(folder / values.get("--project", "")))
        project = next((place for place in (start, *start.parents) if os.path.isfile(place / "pyproject.toml")), start)
        lock = project / f"{name}.lock"
        for file in (project / "pyproject.toml", lock):
            self.walk.load(file)
        if not os.path.isfile(lock) or any(option.startswith("--with") for option in values):
            self.walk.cannot_see("fetched", name)
        sources = [project, *(project / member for member in _LOCAL_SOURCE.findall(text_of_file(lock)))]
        search = SearchPath(tuple(root for top in sources for root in (top / "src", top)), is_locked=True)
        inner = replace(self, folder=folder, search=search)
        if not rest:
            return
        if "-m" in values or "--module" in values:
            inner.run(["python", "-m", *rest])
        elif rest[0].endswith(".py"):
            inner.run(["python", *rest])
        elif isinstance(entry := _project_script(project, rest[0]), str):
            if not self.walk.python_import(module := entry.partition(":")[0], search):
                self.walk.cannot_see("not found", module)
        else:
            inner.run(rest)
            inner._served_modules(rest[1:], search._replace(roots=(folder, *search.roots)))

    def _node(self, name: str, given: Sequence[str]) -> None:
        options, rest = _split_options([*self.env.get("NODE_OPTIONS", "").split(), *given], _NODE_OPTIONS)
        if name in ("bun", "deno", "tsx") and rest[:1] in (["run"], ["watch"]):
            more, rest = _split_options(rest[1:], _NODE_OPTIONS)
            options += more
        importer = resolved(self.folder) / name
        for option, value in options:
            if option in _PRELOADS:
                self.walk.node_import(value, importer)
            elif option in ("-e", "--eval"):
                for specifier in re.findall(r"""(?:require\(|import\(?|from) *["']([^"']+)""", value):
                    self.walk.node_import(specifier, importer)
                return
        if not rest:
            return
        if script := imported_file(self.folder, rest[0]):
            self.walk.load(script, is_node=True)
        elif name != "node":
            self.walk.cannot_see("fetched", name)
        else:
            self._lacks(self._path(rest[0]))

    def _lacks(self, script: Path) -> None:
        if "${" in str(script):  # what an imported row gives for a variable that is not set
            self.walk.cannot_see("unset script")
        else:
            self.walk.cannot_see("absent", script.name)

    def _node_tool(self, name: str, given: Sequence[str]) -> None:
        options, rest = _split_options(given, ("-p", "--package", "--prefix", "-C", "--dir", "--cwd", "--registry"))
        values = dict(options)
        folder = self._path(next((values[key] for key in ("--prefix", "-C", "--dir", "--cwd") if key in values), ""))
        inner = replace(self, folder=folder)
        if name in _NODE_MANAGERS and rest[:1] in (["run"], ["exec"]):
            rest = _split_options(rest[1:], ())[1]
        wanted = "".join(rest[:1])
        line = value_at(self.walk.finder.manifests.optional(folder), "scripts", wanted)
        if name in _NODE_MANAGERS and isinstance(line, str):
            self.walk.load(folder / "package.json")
            inner.run_line(line)
            return
        if wanted.startswith(".") or os.path.isabs(wanted):
            project = inner._path(wanted)
            for _, program in leaves(value_at(self.walk.finder.manifests.optional(project), "bin")):
                if isinstance(program, str):
                    self.walk.load(project / program, is_node=True)
            self.walk.load(project / "package.json")
        elif package := self.walk.installed(wanted, resolved(folder)) or self._package_with_program(wanted, folder):
            self.walk.package(package)
        else:
            self.walk.cannot_see("fetched", name)
        if wanted in _NODES:
            inner.run(rest)

    def _package_with_program(self, name: str, folder: Path) -> Path | None:
        """Find the dependency of a project that gives it a program of this name."""
        manifests = self.walk.finder.manifests
        candidates = [name]
        for kind in ("dependencies", "devDependencies"):
            if isinstance(declared := value_at(manifests.optional(folder), kind), dict):
                candidates += declared
        for candidate in candidates:
            if package := self.walk.installed(candidate, resolved(folder)):
                programs = value_at(manifests.optional(package), "bin")
                if name in (programs if isinstance(programs, dict) else [candidate.rpartition("/")[2]]):
                    return package
        return None

    def _shell(self, name: str, given: Sequence[str]) -> None:
        for number, word in enumerate(given):
            rest = given[number + 1 :]
            if re.fullmatch(r"(?i)-[eilux]*c|/[ck]|-command", word):
                if len(rest) == 1 or name.endswith("sh"):
                    self.run_line("".join(rest[:1]))
                else:
                    self.run(rest)
                return
            if word.endswith(CODE_ENDINGS) or os.path.isfile(self._path(word)):
                self._opaque_script(word, name)
                return

    def _opaque_script(self, word: str, interpreter: str) -> None:
        """Add a script that is not parsed. What its plain commands start counts as mentioned."""
        script = self._path(word)
        if not os.path.isfile(script):
            self.walk.cannot_see("fetched", interpreter)
            return
        self.walk.load(script)
        self.walk.cannot_see("script", script.name)
        if interpreter not in _OTHER_INTERPRETERS:
            self.walk.guess(script, lambda: self._run_lines(script))

    def _run_lines(self, script: Path) -> None:
        lines = text_of_file(script).replace("\0", "").splitlines()
        launch = self
        for line in lines[:_MOST_LINES]:
            launch = launch.run_line(_OWN_FOLDER.sub(lambda _: f"{script.parent.as_posix()}/", line).lstrip("@ "))

    def mention_arguments(self, words: Sequence[str]) -> None:
        folders = [self.folder, *filter(os.path.isdir, dict.fromkeys(map(self._path, words)))]
        for word in words:
            for piece in (word, word.partition("=")[2], *word.split()):
                name = re.sub(r"(?<=\.py):\w+$", "", piece.strip("'\""))
                if name.endswith(CODE_ENDINGS):
                    for folder in folders:
                        self.walk.mention(folder / name)

    def _find(self, command: str) -> Path | None:
        """Find a program by its path, or on the PATH that the row itself sets."""
        folders = [""] if os.path.dirname(command) else filter(None, self.env.get("PATH", "").split(os.pathsep))
        for folder in folders:
            for ending in ("", ".exe", ".cmd", ".bat"):
                if os.path.isfile(file := self._path(os.path.join(folder, command + ending))):
                    return file
        return None

    def _is_the_users(self, program: Path) -> bool:
        tops = (self.walk.stack.selection.home, self.walk.stack.runtime.machine.cwd)
        return ".venv" not in program.parts and any(program.is_relative_to(top) for top in tops if top != top.parent)

    def _python_path(self) -> tuple[Path, ...]:
        return tuple(self._path(folder) for folder in self.env.get("PYTHONPATH", "").split(os.pathsep) if folder)

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(self.folder / word))


def _split_options(words: Sequence[str], with_value: Collection[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Split words into the leading options, each with its value, and the rest."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        option, has_value, value = rest.pop(0).partition("=")
        if option in with_value and not has_value and rest:
            value = rest.pop(0)
        options.append((option, value))
    return options, rest


def _project_script(project: Path, name: str) -> Value:
    import tomllib

    try:
        settings = tomllib.loads(text_of_file(project / "pyproject.toml"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return None
    scripts = (value_at(settings, "project", "scripts", name), value_at(settings, "tool", "poetry", "scripts", name))
    return next((script for script in scripts if isinstance(script, str)), None)
