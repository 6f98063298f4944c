"""What a plugin's source plainly declares, found without running it. Anything less plain is marked as such."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import dataclass

_LEXEME = re.compile(
    r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`"""
    r"|(?<=[(,=:!&|?;])\s*/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n\[])+/",
    re.DOTALL,
)
_NAME = r"""['"`]([\w@./:-]+)['"`]"""
_IMPORT = re.compile(
    rf"(?:^|[;}}])[ \t]*(?:import|export)\b(?!\s+type\b)(?:[\w\s{{}},*$]*?\bfrom)?\s*{_NAME}", re.MULTILINE
)
_LATE_IMPORT = re.compile(rf"\b(?:import|require)\(\s*(?:{_NAME})?")
_INJECT = re.compile(r"(?:\b(?:const|let|var|static)\s+|exports\.)inject\b[^=\n;]*=\s*(\[[^\]]*\])?")
_PROVIDE = re.compile(rf"(?:\.provide\(|\bsuper\(\s*\w+\s*,)\s*(?:{_NAME}\s*[,)])?")
_REGISTER = re.compile(r"\btools\??\.register\(\s*(?:\w+\(\s*)?(\{)?")
_APPLY = re.compile(r"\b(?:function\s+)?apply\s*(?:=\s*(?:async\s*)?)?\([^()]*\)\s*(?:=>\s*)?\{")


@dataclass(frozen=True)
class Declarations:
    imports: tuple[str, ...]  # those that fail the whole module if they fail
    late_imports: tuple[str, ...]  # "" for one whose name is computed
    inject: tuple[str, ...] | None  # None if it is there but cannot be read
    provides: tuple[str, ...]
    tools: tuple[str, ...]  # registered whatever the config
    possible_tools: tuple[str, ...]
    hides_services: bool
    hides_tools: bool
    words: frozenset[str]  # every short string literal


def scan(source: str) -> Declarations:
    def blank(found: re.Match[str]) -> str:
        return found[0] if re.fullmatch(_NAME, found[0]) else re.sub(r"[^\n]", " ", found[0])

    code = _LEXEME.sub(blank, source)  # names stay; comments, prose and patterns go, and offsets hold
    depths = _Depths(code)
    injects = list(_INJECT.finditer(code))
    readable = len(injects) == 1 and re.fullmatch(rf"\[(?:\s*{_NAME}\s*,?)*\s*\]", injects[0][1] or "")
    has_inject = injects or re.search(r"[{,]\s*inject\s*[:,}]", code)
    provisions = list(_PROVIDE.finditer(code))
    provides = tuple(found[1] for found in provisions if found[1])
    registrations = [
        (_tool_name(code, found, depths), _always(code, found, depths)) for found in _REGISTER.finditer(code)
    ]
    mounts_more = re.search(r"\.plugin\(|\bextends\s+(?!Error\b|Service\b)", code) is not None
    uses_tools = len(re.findall(r"\.tools\b|\{[^{}]*\btools\b[^{}]*\}\s*=|get\(.tools.\)", code))
    return Declarations(
        imports=tuple(found[1] for found in _IMPORT.finditer(code)),
        late_imports=tuple(found[1] or "" for found in _LATE_IMPORT.finditer(code)),
        inject=tuple(re.findall(_NAME, injects[0][1])) if readable else None if has_inject else (),
        provides=provides,
        tools=tuple(name for name, always in registrations if name and always),
        possible_tools=tuple(name for name, always in registrations if name and not always),
        hides_services=mounts_more or len(provides) < len(provisions),
        hides_tools=mounts_more or uses_tools > sum(1 for name, always in registrations if name and always),
        words=frozenset(re.findall(_NAME, code)),
    )


class _Depths:
    """How many brackets are open at an offset."""

    def __init__(self, code: str) -> None:
        self.offsets: list[int] = []
        self.after = [0]
        for bracket in re.finditer(r"[(){}\[\]]", code):
            self.offsets.append(bracket.start())
            self.after.append(self.after[-1] + (1 if bracket[0] in "({[" else -1))

    def at(self, offset: int) -> int:
        return self.after[bisect_left(self.offsets, offset)]

    def stays_inside(self, start: int, end: int) -> bool:
        first, last = bisect_left(self.offsets, start), bisect_left(self.offsets, end)
        return min(self.after[first : last + 1]) >= self.after[first]


def _tool_name(code: str, call: re.Match[str], depths: _Depths) -> str | None:
    if not call[1]:
        return None
    for key in re.compile(rf"\bname\s*:\s*(?:{_NAME}\s*[,}}])?").finditer(code, call.end(), call.end() + 5000):
        if depths.at(key.start()) == depths.at(call.end()):
            return key[1] if depths.stays_inside(call.end(), key.start()) else None
    return None


def _always(code: str, call: re.Match[str], depths: _Depths) -> bool:
    """Whether the call is a statement of `apply` itself, with no way out before it."""
    window = max(0, call.start() - 100_000)
    body = max((found.end() for found in _APPLY.finditer(code, window, call.start())), default=None)
    lead = re.compile(r"(?:ctx\.effect\(\s*\(\)\s*=>\s*)?\w+\.$").search(code, max(0, call.start() - 60), call.start())
    if body is None or lead is None:
        return False
    start, level = lead.start(), depths.at(body)
    before = code[body:start].rstrip()
    guarded = re.search(r"(?:\b(?:if|for|while)\s*\([^;\n]*\)|\belse|[&|?:=>])$", before[-300:])
    exits = (body + found.start() for found in re.finditer(r"\breturn\b", before))
    leaves_early = any(
        depths.at(at) <= level + 1 and not re.search(r"(?:=>|\bfunction\b[^{]*)\s*\{[^{]*$", code[body:at])
        for at in exits
    )
    return depths.at(start) == level and depths.stays_inside(body, start) and not guarded and not leaves_early
