"""What may be published of a command line: the program, the package that it runs, and the names of its flags."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from dshconf.secrets.harmless_forms import PINNED, is_plain_key
from dshconf.secrets.shapes import Span

_INSTALLERS = ("npx", "bunx", "pnpx", "uvx", "pipx", "pnpm", "yarn", "npm", "bun", "uv", "deno")
_CONTAINERS = ("docker", "podman")
_PYTHONS = ("python", "python3", "py")
_SHELLS = ("sh", "bash", "zsh", "cmd", "pwsh", "powershell", "wsl", "env", "exec")
_PROGRAMS = frozenset({*_INSTALLERS, *_CONTAINERS, *_PYTHONS, *_SHELLS, "node", "java"})
_VERBS = frozenset({"run", "dlx", "exec", "tool", "x", "serve", "start", "stdio", "/c", "&&", "--"})
# The flags of those programs that take no value.
_SWITCHES = frozenset(
    {"-y", "--yes", "-q", "--quiet", "--silent", "--offline", "--prefer-offline", "--no-install", "--ignore-scripts"}
    | {"--no-cache", "--isolated", "--refresh", "--frozen", "--locked", "--bun", "-A", "--allow-all"}
    | {"-i", "-t", "-it", "--interactive", "--tty", "--rm", "--init", "--privileged", "--read-only"}
)
_BEFORE_A_PACKAGE = ("--package", "--from", "--with")
_DIGEST = r"(?:@sha256:[\da-f]{64})?"
_PACKAGE = re.compile(rf"(?:github:|npm:)?@?[a-z\d][a-z\d._-]*(?:/[a-z\d][\w.-]*)*(?:\[\w+\])?{PINNED}{_DIGEST}")
_FLAG = re.compile(r"-[A-Za-z]\Z|--([a-z][\w-]*)(?:=|\Z)")
_ASSIGNMENT = re.compile(r"([A-Z][A-Z\d]*_[A-Z\d_]+)(?:=(?=[^=])|\Z)")


def _program(word: str) -> str:
    return re.sub(r"\.(?:exe|cmd)\Z", "", re.split(r"[/\\]", word)[-1].lower())


def packages_run(words: Sequence[str]) -> Iterator[str]:
    """Yield the packages, modules and images that a command line runs. After a flag that we do not know, none."""
    program, flag = "", ""
    for word in words:
        if flag:
            is_package = flag in _BEFORE_A_PACKAGE or (flag == "-m" and program in _PYTHONS)
            if is_package and _PACKAGE.fullmatch(word):
                yield word
            if flag == "-m" and program in _PYTHONS:
                return
            flag = ""
        elif _program(word) in _PROGRAMS:
            program = _program(word)
        elif word in _VERBS or word in _SWITCHES or word == "-c" or "=" in word:
            continue
        elif word.startswith("-"):
            if not (word == "-u" and program in _PYTHONS):  # elsewhere a user's name follows it
                flag = word
        else:
            if program in (*_INSTALLERS, *_CONTAINERS) and _PACKAGE.fullmatch(word):
                yield word
            return


def command_spans(command: str, packages: frozenset[str], judge: Callable[[str], list[Span]]) -> list[Span]:
    """Keep a program's name, but not its folder. `judge` finds the spans of any other text."""
    first = re.match(r"\S*", command)
    assert first
    name = re.split(r"[/\\]", command)[-1]
    if name != command and first[0] == command and is_plain_key(name):
        return [(0, len(command) - len(name) - 1)]
    if re.search(r"[/\\]", first[0]):  # its folders may hold spaces
        return [(0, len(command) - len(name) - 1)] if _program(name) in _PROGRAMS else judge(command)
    is_named = re.fullmatch(r"[a-z][a-z\d]*(?:[._-][a-z\d]+)*", first[0]) is not None
    return _line_spans(command, first.end() if is_named else 0, packages, judge)


def argument_spans(word: str, packages: frozenset[str], judge: Callable[[str], list[Span]]) -> list[Span]:
    if word in packages or word in _PROGRAMS or word in _VERBS or word in _SWITCHES:
        return []
    if " " in word and word.partition(" ")[0] in _PROGRAMS:  # as after `sh -c`
        return _line_spans(word, 0, packages, judge)
    named = _FLAG.match(word) or _ASSIGNMENT.match(word)
    if not named or (named[1] and not is_plain_key(named[1])):
        return judge(word)
    return [(start + named.end(), end + named.end()) for start, end in judge(word[named.end() :])]


def _line_spans(line: str, start: int, packages: frozenset[str], judge: Callable[[str], list[Span]]) -> list[Span]:
    spans = []
    for word in re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""").finditer(line, start):
        for first, last in argument_spans(word[0], packages, judge):
            spans.append((word.start() + first, word.start() + last))
    return spans
