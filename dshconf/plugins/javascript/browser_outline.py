"""Search the text of a browser script for the names that it may ask for or offer.

A parse takes half a second and 40 MB for each megabyte of minified code. These searches find too much, never prove a
fault, and only tell which scripts are worth a parse and which names may exist.
"""

from __future__ import annotations

import re

from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern

_QUOTED = r"""["'`]([\w@$./:-]+)["'`]"""
_ID = lazy_pattern(rf"__ModuleLoader__\??\.load\(\s*\{{\s*id\s*:\s*{_QUOTED}")
_REQUIRE_NAME = lazy_pattern(r"factory\s*:?\s*(?:function\s*[\w$]*)?\s*\(?\s*([\w$]+)")
_INJECT = lazy_pattern(r"""inject\b["']?\s*[:=]\s*(?:\(\)\s*=>\s*)?(?:(\[[^\]]*)|(\{)|([\w$]+))""")
_MODULE_SYNTAX = (lazy_pattern(r"export(?<![^\n;}]export)[ {*]"), lazy_pattern(r"""import(?<![^\n;}]import)[ {*"']"""))
_OFFERS = tuple(
    lazy_pattern(start + rf"\s*(?:{_QUOTED}|([\w$]+)\s*[,)])") for start in (r"provide\(", r"super\([\w$.]+,")
)
# The gateway makes the service `remote.NAME` for each namespace of remote methods.
_NAMESPACES = (lazy_pattern(rf"namespace:\s*{_QUOTED}"), lazy_pattern(r'"(\w+)/\w+":\s*\{'))
_REQUIRED_AS = lazy_pattern(r"""(?:(\{[^{}]*\})|(?<![\w$])([\w$]+))\s*=\s*(?:[\w$]+\(\s*){1,2}["'`]$""")
_PATTERN_KEY = lazy_pattern(r"[{,]\s*([\w$]+)")
_LONGEST_PATTERN = 4000
_COMPUTES_OFFER = lazy_pattern(r"provide\s*[=(:]|\.Service\b|\$mount\b")


class Outline(NamedTuple):
    ids: list[str]
    requires: list[str]
    inject: list[str]
    is_odd: bool  # it may be no classic script, give no plugin, or have an `inject` that is no list


def outline(source: str) -> Outline:
    requires = [
        name
        for function in {"require", *_REQUIRE_NAME.findall(source)}
        for name in re.findall(rf"{_word(function)}\(\s*{_QUOTED}\s*\)", source)
    ]
    inject = injected(source)
    is_odd = any(pattern.search(source) for pattern in _MODULE_SYNTAX) or "apply" not in source
    is_odd = is_odd or not re.search(r"\breturn\b", source.partition("//# sourceMappingURL=data:")[0][-400:])
    return Outline(_ID.findall(source), sorted(set(requires)), sorted(inject), is_odd)


def injected(source: str) -> set[str]:
    """Find the names in each `inject`. The keys of one that is an object are not sought, so it gives ""."""
    found = _INJECT.findall(source)
    for name in {name for _, _, name in found if name}:
        found += re.findall(rf"{_word(name)}\s*=\s*(?:(\[[^\]]*)|(\{{)|(?!))()", source)
    return {name for names, brace, _ in found for name in ([""] if brace else re.findall(_QUOTED, names))}


def taken_from(source: str, module: str) -> list[str]:
    """Find the names that a script takes out of a module that it requires."""
    names: set[str] = set()
    for call in re.finditer(rf"""{re.escape(module)}["'`]\s*\)(?:\.([\w$]+))?""", source):
        target = _REQUIRED_AS.search(source, max(call.start() - _LONGEST_PATTERN, 0), call.start())
        if call[1]:
            names.add(call[1])
        elif target and target[1]:
            names.update(_PATTERN_KEY.findall(target[1]))
        elif target:
            # A minifier gives the same short name to much else, whose members seldom begin with a capital.
            member = r"[\w$]+" if len(target[2]) > 2 else r"[A-Z][\w$]*"
            names.update(re.findall(rf"{_word(target[2])}\.({member})", source))
            names.update(re.findall(rf"{_word(target[2])}\[{_QUOTED}\]", source))
            for pattern in re.findall(rf"(\{{[\w$\s,:]*\}})\s*=\s*{re.escape(target[2])}\b", source):
                names.update(_PATTERN_KEY.findall(pattern))
    return sorted(names)


def offered(source: str) -> set[str]:
    """Find the services that one of dsh's own scripts provides, by a literal or a constant."""
    found = [match for pattern in _OFFERS for match in pattern.findall(source)]
    services = {text for text, _ in found if text}
    for constant in {name for _, name in found if len(name) > 3 and name.isupper()}:
        services.update(re.findall(rf"{_word(constant)}\s*=\s*{_QUOTED}", source))
    return services | {f"remote.{name}" for pattern in _NAMESPACES for name in pattern.findall(source)}


def may_offer(source: str, service: str) -> bool:
    """Tell whether any script could provide a service: it provides something, and has that name as a text."""
    name = re.escape(service.removeprefix("remote."))
    is_named = re.search(rf"""{name}(?<=["'`.]{name})["'`/]""", source)
    return bool(is_named and (_COMPUTES_OFFER.search(source) or service in offered(source)))


def may_stand_in(source: str, name: str) -> bool:
    """Tell whether a script that wraps the loader could make up for a module or a service that it names."""
    is_module = "/" in name or "-" in name
    return name in source and (is_module or bool(re.search(r"\.inject\s*=|\binject\s*:|\.provide\(", source)))


def _word(name: str) -> str:
    """Match a whole name. The check comes after it, since a search for a leading literal is many times faster."""
    return rf"{re.escape(name)}(?<![\w$.]{re.escape(name)})"
