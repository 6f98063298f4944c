"""Find secrets that stand where a name is expected, as a row's id, a key, a package or a label of a host.

Names are otherwise published. A name is hidden word by word, so that the address of a tunnel keeps its domain.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from dshconf.secrets.harmless_forms import FINGERPRINT, VERSION
from dshconf.secrets.masking import Secrets
from dshconf.secrets.randomness import looks_random
from dshconf.secrets.shapes import Span

# Two underscores end a word, as in `mcp__server__tool`. A fingerprint is matched so that it can be passed over.
WORD = re.compile(rf"{FINGERPRINT.pattern}|[^\W_]+(?:[-_][^\W_]+)*")
_BEFORE_A_DIGEST = re.compile(rf"(?:\bsha\d{{1,3}}:|scrypt:|\d\.\d{{1,4}}\.|{VERSION}\+)\Z")
_SCRIPT_ENDING = re.compile(r"\.[cm]?[jt]s\b")  # bundlers put a hash before it
_DOMAIN = re.compile(r"(?:\.[A-Za-z\d-]+){2}")
_SHORTEST, _SHORTEST_NUMBER, _LONGEST_WORD = 4, 6, 9


class SecretWords:
    def __init__(self, secrets: Secrets, is_common: Callable[[str], bool]) -> None:
        """A word that `is_common` is never hidden: a gap among dsh's own names would give the secret away."""
        self._secrets, self._is_common = secrets, is_common

    def spans(self, text: str) -> list[Span]:
        """Return the words of a text that hold a part of a known secret or of a token, or that look random."""
        secret = [*self._secrets.spans(text), *self._spans_in_any_case(text)]
        spans = []
        for word in WORD.finditer(text):
            start, end = word.span()
            if word[0].startswith("<") or end - start < (_SHORTEST_NUMBER if word[0].isdigit() else _SHORTEST):
                continue
            is_known = word[0] in self._secrets.hidden_names or any(a < end and start < b for a, b in secret)
            if (is_known or _is_random(text, start, end)) and not self._is_common(word[0]):
                spans.append((start, end))
        return spans

    def _spans_in_any_case(self, text: str) -> Iterator[Span]:
        """Hosts are shown in lower case. A short word such as `postgres` counts only as a whole name."""
        lower = text.lower() if len(text.lower()) == len(text) else text
        for secret in self._secrets.in_lower_case:
            if secret in lower:
                edge = r"[^\W_]|-" if secret.isalpha() and len(secret) <= _LONGEST_WORD else r"[^\W_]"
                for found in re.finditer(rf"(?<!{edge}){re.escape(secret)}(?!{edge})", lower):
                    yield found.span()


def _is_random(text: str, start: int, end: int) -> bool:
    if not looks_random(text[start:end], is_label=_DOMAIN.match(text, end) is not None):
        return False
    return not (_SCRIPT_ENDING.match(text, end) or _BEFORE_A_DIGEST.search(text, max(0, start - 40), start))
