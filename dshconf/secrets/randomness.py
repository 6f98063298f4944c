"""Find the parts of a text that look random.

A run of letters and digits is costed in bits twice: as words and numbers, and as characters drawn evenly from its
alphabet. What the second saves is the evidence that it is random. Runs that punctuation joins add up.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.shapes import Span

# The bits that a letter (column) costs after another (row) in a word. scripts/build_letter_pairs.py prints it.
_PAIRS = """
65459758496452459343677768 3556377845836736a446498958 386737935c4467279463489b6b 3665267929957647854557987c
57436568597453757334866578 386634792bb47736a4554a8a6c 46562654476464467446486765 298729b94c967738c6752a9a7b
46455658a97452468544669695 4c7849cc1c79c947c7692c9c9c 376627684c9596479646386c7a 387527892b848736c855589a4b
257627993b765733c856599c7c 47444527486676578743577877 76448667786442549355365787 387636864c748835a354587b5c
799788c919c79788c767198ccc 375527693c765636c54457796c 474737733a6677548742487a6a 375626943b866746a345587958
355646674874534584449b8887 2769178a3ca76757a6679989aa 276636952986743794464877aa 564644972c966763a663488668
465646773ca55443a644476887 398827c25cc89949c8883c8c88
"""
_LETTER, _DIGIT = 4.4, math.log2(10)
# The bits of going on with each kind of character, by what came before. A word seldom ends after a letter or two.
_STEPS = {
    "start": {"lower": 0.8, "upper": 1.8, "digit": 2.8},
    "lower": {"lower": 0.15, "upper": 3.4, "digit": 4.6},
    "short": {"lower": 0.1, "upper": 5.5, "digit": 6.0},
    "capital": {"lower": 0.2, "upper": 3.6, "digit": 6.0},
    "upper": {"lower": 5.5, "upper": 0.2, "digit": 4.6},
    "digit": {"lower": 4.0, "upper": 4.4, "digit": 0.5},
}
_ENOUGH, _SHORTEST = 13.0, 10  # bits, and characters
_ENOUGH_IN_A_WORD, _SHORTEST_LABEL = 4.0, 8  # where a key is likely, or where a miss would be published
_SHORT_RUN, _MOST_OF_SHORT_RUN = 4, 5.0  # `8x7B` and `fp8` are as odd as four characters can be
_JOINT = 3.0  # the marks that join the words of names and code count this much against, and any other for
_NAME_MARKS = "-_./:@=,\\()[]{}<>|;?"
_RUN = lazy_pattern(r"[A-Za-z0-9]+")
_CHAIN = lazy_pattern(r"[!#-&(-~]{10,4000}")  # printable ASCII, less spaces and quotes
_REST = lazy_pattern(
    r"(?:[-_+!#$%^*~@&]{1,3}[A-Za-z0-9]+(?![A-Za-z0-9]|[=.]\w)|/{1,2}(?:[A-Za-z0-9]{1,2}\b|(?=[A-Za-z0-9]*[A-Z])[A-Za-z0-9]+))*"
    r"[-_+!$%^*~]*(?:={1,2}(?![\w=]))?"
)
# What is random and no secret: the host of a URL, a path on a disk, a digest or a commit, and escaped text.
_PUBLIC = lazy_pattern(
    r"""://(?:[^/\s]*@)?(?P<host>[\w.-]+)(?![^/\s]*@)
    |(?<![^\s'"`=,(\[])(?P<path>
        (?:file:|link:|~|\.{1,2}|[A-Za-z]:|\$\w+|%\w+%|\\|/(?:[a-z]{2,7}|[A-Z][a-z]{4,11}|workspaces?))
        [/\\](?:[^\s'"`?]|[ ](?=[\w.()]+[/\\]))*)
    |(?P<digest>\bsha\d{1,3}[:-][\w+/]{20,}|(?:[#@]|/(?:commit|blob|tree|raw|archive)/)[0-9a-f]{7,64}\b)
    |(?P<escapes>(?:%[0-9A-F]{2}){3,}|(?:\\u[0-9a-fA-F]{4})+|\[\^?(?:\w-\w){2,}[^\]\s]{0,10}\])""",
    re.VERBOSE,
)
_UUID = lazy_pattern(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ROUTE = lazy_pattern(r"/(?:api|mcp|sse|hooks?|webhook)/")  # the path of a URL, without the URL


def random_spans(text: str) -> Iterator[Span]:
    if any(_best_stretch(chain[0]) for chain in _CHAIN.finditer(text)):
        for chain in _CHAIN.finditer(_PUBLIC.sub(_blanked, text)):
            yield from _stretches(chain[0], chain.start())


def looks_random(word: str, *, is_label: bool = False) -> bool:
    """Judge one word, which `is_label` if it starts a host. A run of letters and digits needs little evidence."""
    if len(word) < _SHORTEST_LABEL or _best_stretch(word):
        return len(word) >= _SHORTEST_LABEL
    runs = (run for run in _RUN.findall(word) if len(run) >= (_SHORTEST_LABEL if is_label else _SHORTEST))
    return any(not run.isalpha() and _evidence(run) >= _ENOUGH_IN_A_WORD for run in runs)


def short_key_spans(text: str) -> Iterator[Span]:
    """Yield the runs of a URL or an argument that look random, though there is too little of them to be sure."""
    if any(map(looks_random, _RUN.findall(text))):
        yield from (run.span() for run in _RUN.finditer(_PUBLIC.sub(_blanked, text)) if looks_random(run[0]))


def _blanked(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span(found.lastgroup or 0))
    return found[0] if _ROUTE.match(found[0]) else found[0][:start] + " " * (end - start)


def _stretches(chain: str, offset: int) -> Iterator[Span]:
    """Yield each random stretch, with the rest of its word: a piece of a key can look like a word by chance."""
    pending = [(chain, offset)]
    while pending:
        chain, offset = pending.pop()
        if found := _best_stretch(chain):
            before, after = _REST.match(chain[: found[0]][::-1].partition("=")[0]), _REST.match(chain, found[1])
            start, end = found[0] - (before.end() if before else 0), after.end() if after else found[1]
            yield offset + start, offset + end
            pending += [(chain[:start], offset), (chain[end:], offset + end)]


@lru_cache(maxsize=4096)
def _best_stretch(chain: str) -> Span | None:
    """Return the first series of runs that has evidence enough."""
    if found := _UUID.search(chain):
        return found.span()
    best, most, total, start, end = None, _ENOUGH, 0.0, 0, 0
    for run in _RUN.finditer(chain):
        joint = chain[end : run.start()]
        is_wall = "&" in joint and chain[run.end() : run.end() + 1] == "="
        is_wall = is_wall or (best is not None and any(mark in joint for mark in "=?,;"))
        total += _JOINT * (1 if joint.strip(_NAME_MARKS) else -1)
        if total <= 0 or is_wall:
            if best:
                break
            total, start = 0.0, run.start()
        total, end = total + _evidence(run[0]), run.end()
        if total >= most and end - start >= _SHORTEST:
            best, most = (start, end), total
    return best


@lru_cache(maxsize=4096)
def _evidence(run: str) -> float:
    if run.isdigit() or len(run) == 1:
        return 0.0
    as_words, state, letters = 0.0, "start", 0
    for before, character in pairwise(" " + run):
        kind = "digit" if character.isdigit() else "lower" if character.islower() else "upper"
        in_word = before.isalpha() and (kind == "lower" or (kind == "upper" and before.isupper()))
        cost = _DIGIT if kind == "digit" else _pair(*(before + character).lower()) if in_word else _LETTER
        as_words += _STEPS[state][kind] + cost
        letters = letters + 1 if in_word and (state, kind) != ("upper", "lower") else 1
        state = "capital" if kind == "upper" and not in_word else "short" if kind == "lower" and letters < 3 else kind
    is_one_case = run.islower() or run.isupper()
    is_hex = is_one_case and not run.lower().strip("0123456789abcdef")
    alphabet = 16 if is_hex else (26 if is_one_case else 52) + (0 if run.isalpha() else 10)
    saved = as_words - len(run) * math.log2(alphabet) - 2  # two bits choose the alphabet
    return min(saved, _MOST_OF_SHORT_RUN) if len(run) <= _SHORT_RUN else saved


def _pair(first: str, second: str) -> int:
    return int(_PAIRS[27 * (ord(first) - ord("a")) + ord(second) - ord("a") + 1], 16)
