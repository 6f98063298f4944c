"""What each expression gives on a machine: a value, an error, or "unknown", with what it read."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from dshconf.base.messages import EMPTY, Message, msg, verbatim
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.patches import file_url
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import ABSENT, JS_KEY, KeyPath, Value, as_text, children, is_js, number

_VARIABLE = "process.env."
_NEEDS = {
    "globals": msg("the list of globals"),
    "locale": msg("the locale"),
    "not-data": msg("a value that is not data"),
    "too-large": msg("a very large value"),
    "resources": msg("too much time or memory"),
    "time-used-up": msg("time that earlier expressions used up"),
    "no-sandbox": msg("a sandbox, which could not be started"),
    "no-engine": msg("quickjs-ng, which is not installed"),
}


_LITERAL = lazy_pattern(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`""")
_INTERPOLATED = lazy_pattern(r"\$\{([^}]*)\}")
# What only asks whether a variable is set, compares it with a literal, or passes it on.
_WHOLE_USE = lazy_pattern(
    r"process\.env(?:\??\.\w+|\[\s*\])|process\.platform|\??\.trim\(\)|[{,]\s*\w+\s*:"
    r"|\b(?:Boolean|String|typeof|undefined|null|true|false)\b|[\s!&|?:=(){},+]"
)


class SecretStandIn(str):
    """The value of a variable that stands for a secret. An expression that looks into it is undecided."""


class BootConditions(NamedTuple):
    """The boot for which expressions are decided."""

    platform: str
    env: Mapping[str, str]
    cwd: str
    user_home: str
    home: str
    profile: str
    profile_dir: str
    has_profile_context: bool


class Decision(NamedTuple):
    outcome: Literal["value", "error", "unknown"]
    value: Value = ABSENT  # ABSENT is `undefined`
    error: str = ""  # as JavaScript words it
    needs: Message = EMPTY  # what an unknown answer depends on
    reads: tuple[str, ...] = ()
    undefined_name: str | None = None  # a bare name that failed; at boot it could be a service

    @property
    def variables(self) -> list[str]:
        return [read.removeprefix(_VARIABLE) for read in self.reads if read.startswith(_VARIABLE)]

    @property
    def secret(self) -> bool:
        """Whether the value or the error may hold something of a secret variable."""
        return "process.env" in self.reads or any(map(is_secret_name, self.variables))


def expressions_in(value: Value, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Value]]:
    if is_js(value):
        yield path, value
    for key, item in children(value):
        if isinstance(item, (dict, list)):
            yield from expressions_in(item, (*path, key))


def with_expressions(value: Value, replace: Callable[[Value], Value]) -> Value:
    """Return a copy in which each expression is replaced."""
    if is_js(value):
        return replace(value)
    if isinstance(value, dict):
        return {key: with_expressions(item, replace) for key, item in value.items()}
    return [with_expressions(item, replace) for item in value] if isinstance(value, list) else value


class Decider:
    """Decides expressions, and remembers the answers. `prepare` decides many for the price of one child process."""

    def __init__(self, target: BootConditions) -> None:
        self.target = target
        self._decided: dict[str, Decision] = {}

    def prepare(self, expressions: Iterable[Value]) -> None:
        sources = [source for source in dict.fromkeys(map(_source, expressions)) if source not in self._decided]
        if sources:
            from dshconf.mount.expressions.sandbox import evaluate

            # Those that can loop go last, so that they cannot use up the time of the others.
            sources.sort(key=lambda source: bool(re.search(r"\b(?:for|while|function|repeat|Array)\b|=>", source)))
            for source, answer in zip(sources, evaluate(sources, self._facts()), strict=True):
                self._decided[source] = self._without_guess(source, _decision(answer))

    def decide(self, expression: Value) -> Decision:
        source = _source(expression)
        if source not in self._decided:
            self.prepare([expression])
        return self._decided[source]

    def _without_guess(self, source: str, decision: Decision) -> Decision:
        hidden = [name for name in decision.variables if isinstance(self.target.env.get(name), SecretStandIn)]
        if not hidden or not _WHOLE_USE.sub("", _without_literals(source)):
            return decision
        return Decision("unknown", needs=msg("the secret value of {name}", name=hidden[0]), reads=decision.reads)

    def _facts(self) -> dict[str, Any]:
        target = self.target
        context = {"name": target.profile, "dir": target.profile_dir, "home": target.home, "cwd": target.cwd}
        return {
            "platform": target.platform,
            "env": dict(target.env),
            "cwd": target.cwd,
            "userHome": target.user_home,
            "home": target.home,
            "baseUrl": file_url(target.profile_dir) + "/",
            "profileContext": context if target.has_profile_context else None,
        }


def _source(expression: Value) -> str:
    return as_text(expression[JS_KEY])


def _without_literals(source: str) -> str:
    def code_in(literal: re.Match[str]) -> str:
        return " ".join(map(_without_literals, _INTERPOLATED.findall(literal[0]))) if literal[0][0] == "`" else ""

    return _LITERAL.sub(code_in, source)


def _decision(answer: dict[str, Any]) -> Decision:
    reads = tuple(map(str, answer.get("reads", ())))
    if "unknown" in answer:
        return Decision("unknown", needs=_needs(*map(str, answer["unknown"][:2])), reads=reads)
    if "error" in answer:
        return Decision("error", error=str(answer["error"]), reads=reads, undefined_name=answer.get("undefinedName"))
    if "json" not in answer:
        return Decision("value", ABSENT, reads=reads)
    try:
        value = json.loads(answer.get("special", answer["json"]), parse_int=_number, parse_float=_number)
    except (ValueError, TypeError, RecursionError):
        return Decision("unknown", needs=_NEEDS["not-data"], reads=reads)
    return Decision("value", value, reads=reads)


def _needs(reason: str, name: str = "") -> Message:
    if reason == "change":
        return msg("a change to {name}", name=name)
    return _NEEDS.get(reason) or verbatim(name)


def _number(text: str) -> int | float:
    return number(float(text))
