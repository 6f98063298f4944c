"""What a plugin's source plainly declares, found without running it. Anything less plain is marked as such."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

# Sources are other people's and can be large, so no pattern may scan the same text again from each start.
_LEXEME = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(?<!\\)(?:'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\])*+`)"""
    r"|(?<=[(,=:!&|?;])\s*+/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]?|[^/\\\n\[])++/?",
    re.DOTALL,
)
_NAME = r"""['"`]([\w@./:-]+)['"`]"""
_STATEMENT = r"(?:^|[;}])[ \t]*+(?:import|export)\b"
_IMPORT = re.compile(
    rf"{_STATEMENT}(?!\s+type\b)(?:(?:(?!{_STATEMENT})[\w\s{{}},*$])*?\bfrom)?\s*{_NAME}", re.MULTILINE
)
_LATE_IMPORT = re.compile(rf"\b(?:import|require)\(\s*(?:{_NAME})?")
_INJECT = re.compile(r"(?:\b(?:const|let|var|static)\s+|exports\.)inject\b[^=\n;]{0,500}+=\s*(\[[^\[\]]*+\])?")
_PROVIDE = re.compile(rf"(?:\.provide\(|\bsuper\(\s*\w+\s*,)\s*(?:{_NAME}\s*[,)])?")
_REGISTER = re.compile(r"\btools\??\.register\(\s*(?:\w+\(\s*)?(\{)?")
_APPLY = re.compile(r"\b(?:function\s+)?apply\s*(?:=\s*(?:async\s*)?)?\([^()]*\)\s*(?:=>\s*)?\{")
_LEAD = re.compile(r"(?:ctx\.effect\(\s*\(\)\s*=>\s*)?\w+\.$")
_GUARD = re.compile(r"(?:\b(?:if|for|while)\s*\([^;\n]*\)|\belse|[&|?:=>])$")
_EXPORT = re.compile(
    r"\bexport\s+(?:async\s+)?(?:(?:function|const|let|var)\s+)?(\w+|\*)|\bexport\s*\{([^{}]*+)|\b(exports)\b"
)
_ABOVE_TEMPLATES = re.compile(r"(?:(?<![^\s;])(?://[^\n]*+|/\*.*?(?:\*/|\Z))|[^`])*+", re.DOTALL)
_LONGEST_BODY = 100_000


@dataclass(frozen=True)
class Declarations:
    imports: tuple[str, ...]  # those that fail the whole module if they fail
    sure_imports: tuple[str, ...]  # those of them above any template string, whose ends we can mistake
    late_imports: tuple[str, ...]  # "" for one whose name is computed
    exports_plugin: bool  # it seems to export `apply`, and any `inject` that it has
    inject: tuple[str, ...] | None  # None if it is there but cannot be read
    mentions_inject: bool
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
    first_template = next(_ABOVE_TEMPLATES.finditer(source)).end()
    imports = list(_IMPORT.finditer(code))
    injects = list(_INJECT.finditer(code))
    readable = len(injects) == 1 and re.fullmatch(rf"\[(?:\s*+{_NAME}\s*+,?)*+\s*\]", injects[0][1] or "")
    has_inject = injects or re.search(r"[{,]\s*inject\s*[:,}]", code)
    provisions = list(_PROVIDE.finditer(code))
    provides = tuple(found[1] for found in provisions if found[1])
    bodies = _Bodies(code, depths)
    registrations = [(_tool_name(code, found, depths), bodies.always(found)) for found in _REGISTER.finditer(code)]
    mounts_more = re.search(r"\.plugin\(|\bextends\s+(?!Error\b|Service\b)", code) is not None
    uses_tools = len(re.findall(r"\.tools\b|\{(?=[^{}]*?\btools\b)[^{}]*+\}\s*=|get\(.tools.\)", code))
    exported = {word for found in _EXPORT.findall(code) for word in re.findall(r"\w+|\*", " ".join(found))}
    needed = {"apply", "inject"} if injects else {"apply"}
    return Declarations(
        imports=tuple(found[1] for found in imports),
        sure_imports=tuple(found[1] for found in imports if found.end() <= first_template),
        late_imports=tuple(found[1] or "" for found in _LATE_IMPORT.finditer(code)),
        exports_plugin=bool(exported & {"default", "*", "exports"}) or exported >= needed,
        inject=tuple(re.findall(_NAME, injects[0][1])) if readable else None if has_inject else (),
        mentions_inject=re.search(r"\binject\b", code) is not None,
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


class _Bodies:
    """The bodies of the functions called `apply`."""

    def __init__(self, code: str, depths: _Depths) -> None:
        self.code, self.depths = code, depths
        self.starts = [found.end() for found in _APPLY.finditer(code)]
        self.exits: dict[int, int] = {}

    def always(self, call: re.Match[str]) -> bool:
        """Whether the call is a statement of `apply` itself, with no way out before it."""
        code, depths = self.code, self.depths
        number = bisect_right(self.starts, call.start())
        lead = _LEAD.search(code, max(0, call.start() - 60), call.start())
        if not number or lead is None or call.start() - self.starts[number - 1] > _LONGEST_BODY:
            return False
        body, start = self.starts[number - 1], lead.start()
        if body not in self.exits:
            self.exits[body] = self.first_exit(body, min([body + _LONGEST_BODY, *self.starts[number : number + 1]]))
        if depths.at(start) != depths.at(body) or self.exits[body] < start or not depths.stays_inside(body, start):
            return False
        return not _GUARD.search(code[body:start].rstrip()[-300:])

    def first_exit(self, body: int, end: int) -> int:
        """The first `return` that may be one of `apply` itself."""
        code = self.code
        for found in re.compile(r"\breturn\b").finditer(code, body, end):
            if self.depths.at(found.start()) <= self.depths.at(body) + 1:
                brace = code.rfind("{", body, found.start())
                head = code[max(body, code.rfind("{", body, brace) + 1) : brace] if brace >= 0 else ""
                if not (head.rstrip().endswith("=>") or re.search(r"\bfunction\b", head)):
                    return found.start()
        return end
