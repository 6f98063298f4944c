"""Mask secrets: by the key they stand under, by their shape, or because they were met before."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.names import (
    in_keyring,
    is_flag,
    is_likely_secret_name,
    is_secret_name,
    is_secret_place,
    names_a_header,
)
from dshconf.secrets.shapes import Span, secret_in_argument, spans_in_code, spans_in_text
from dshconf.syntax.values import JS_KEY, KeyPath, Value, as_text, children, is_js, js, same

MASK = "********"
Replace = Callable[[str], str]
_SHORTEST_KNOWN, _SHORTEST_AS_A_NAME = 8, 4
# Most keys, ids and package names. They are passed over before the search is even loaded.
_PLAIN = lazy_pattern(r"[\w.]{0,9}|@?[a-z]{1,10}(?:(?:[-_./][a-z]|[A-Z][a-z])[a-z]{1,9}){0,8}(?:-\d{1,6}){0,2}")
_WORD = lazy_pattern(r"""(?<![^\s"'`(\[{/])[^\s"'`,;:()\[\]{}/#]+""")


def _mask(_: str) -> str:
    return MASK


def replace_spans(text: str, spans: Iterable[Span], replace: Replace = _mask) -> str:
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    for start, end in reversed(merged):
        text = text[:start] + replace(text[start:end]) + text[end:]
    return text


class Secrets:
    """Hides secrets. Those met by `learn` are hidden wherever they turn up again, as in an error message."""

    def __init__(self, *, masks_ids: bool = False, guesses: bool = False) -> None:
        """`masks_ids` is for comparing with snapshots of formats 1 and 2, which did.

        `guesses` is for output: it also hides what is only likely to be a secret. What is stored or reported does not.
        """
        self.masks_ids, self._guesses = masks_ids, guesses
        self._is_secret_name = is_likely_secret_name if guesses else is_secret_name
        self.in_lower_case: set[str] = set()  # the secrets that were met, short ones and plain words too
        self.hidden_names: set[str] = set()  # words that a snapshot has hidden, though it may be unknown here why
        self._marked: set[tuple[str, str]] = set()  # keys that a plugin marks as secret, each with a value
        self.ids: set[str] = set()  # of rows, which commands need and so are never masked
        self._known: set[str] = set()
        self._arguments: set[str] = set()  # list items that follow a flag such as --token
        self._found: dict[str, set[Span]] = {}  # by the text that they were found in, since a short one is not known
        self._by_start: dict[str, set[str]] = {}
        self._clean: set[str] = set()  # keys and plugin names repeat in every row
        self._searched_keys: set[str] = set()

    def learn(self, value: Value, path: KeyPath = (), flag: Value = None) -> None:
        """Record the secrets of a value that the user wrote. As an item of a list, it follows `flag`."""
        if isinstance(value, str):
            if self._is_id(path):
                self.ids.add(value)
            else:
                self._learn_by_name(value, value, path)
                self._search(value, path, flag)
        elif is_js(value):
            source = as_text(value[JS_KEY])
            self._learn_by_name(value, source, path)
            self._search(source, (), flag)
        elif isinstance(value, (dict, list)):
            self._learn_children(value, path)

    def _learn_children(self, value: Value, path: KeyPath) -> None:
        previous = None
        for key, item in children(value):
            if isinstance(key, str):
                if item is None or key not in self._searched_keys:
                    self._searched_keys.update(() if item is None else (key,))
                    self._search(key, path if item is None else ())  # `{API_KEY:value}` is one key
            elif isinstance(item, (str, int)) and is_flag(previous) and self._is_secret_name(str(previous)):
                self._arguments.add(as_text(item))
                self.remember(as_text(item))
            self.learn(item, (*path, key), previous if isinstance(key, int) else None)
            previous = item

    def learn_credentials(self, text: str) -> None:
        """Record the keys in a `.credentials.yaml`, which need not parse."""
        for name, value in re.findall(r"""([\w-]+)["']?: +["']?([^\s"',{}]+)""", text):
            if name.isupper() or name in ("access", "refresh") or is_likely_secret_name(name):
                self.remember(value)

    def learn_marked(self, key: str, value: Value) -> None:
        """Record the value of a key that its plugin marks as secret."""
        self._marked.add((key, as_text(value[JS_KEY] if is_js(value) else value)))
        if isinstance(value, str):
            self.remember(value)

    def _is_secret_place(self, path: KeyPath, text: str) -> bool:
        if is_secret_place(path):
            return True
        if self._guesses:
            for key in reversed(path):
                if isinstance(key, str):
                    return is_likely_secret_name(key) or (key, text) in self._marked
        return False

    def _is_id(self, path: KeyPath) -> bool:
        """Tell whether a path leads to the id of a patch, or of a row in an insert, a group or a preset."""
        if not path or path[-1] != "id" or self.masks_ids or (len(path) > 1 and not isinstance(path[-2], int)):
            return False
        for key in path[:-1]:  # noqa: SIM110 (a generator takes three times as long, and every row comes here)
            if key not in ("insert", "config", "plugins") and not isinstance(key, int):
                return False
        return True

    def learn_variables(self, variables: Mapping[str, str], *, written: bool = False) -> None:
        """Record the secrets among variables. Only those `written` for dsh are searched as a config is."""
        for name, value in variables.items():
            if written:
                self.learn(value, (name,))
            else:
                self._learn_by_name(value, value, (name,))

    def _learn_by_name(self, value: Value, text: str, path: KeyPath) -> None:
        names = [key for key in path if isinstance(key, str)]
        named = names[-1] if names else ""
        is_named = self._is_secret_name(named) and named != "key" and not names_a_header(path, text)
        # `UPPER_SNAKE` there names a variable, which other rows name too.
        if isinstance(value, str) and (is_named or (in_keyring(names) and not re.fullmatch(r"[A-Z_]+", text))):
            self.remember(text)
        elif isinstance(value, str) and path and isinstance(path[-1], int):
            self.remember(secret_in_argument(text))
        for start, end in spans_in_code(text, is_secret_name(named)) if is_js(value) else spans_in_text(text):
            self.remember(text[start:end])

    def _search(self, text: str, path: KeyPath, flag: Value = None) -> None:
        if _PLAIN.fullmatch(text) and not flag:
            return
        from dshconf.secrets.passwords import written_spans

        keys = tuple([key if isinstance(key, str) else 0 for key in path])
        if spans := written_spans(text, keys, flag if isinstance(flag, str) else "", guesses=self._guesses):
            self._found.setdefault(text, set()).update(spans)
            self._clean.discard(text)
            for start, end in spans:
                self.remember(text[start:end])

    def remember(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_AS_A_NAME and secret[0] not in "/~" and secret[1:3] != ":\\":
            self.in_lower_case.add(secret.lower())
        # Short texts, plain words and paths would hide too much that is no secret.
        if len(secret) >= _SHORTEST_KNOWN and not re.fullmatch(r"[a-z]{,12}|(?:[/~]|[A-Z]:\\).*", secret):
            self._known.add(secret)
            self._clean.clear()
            self._by_start.setdefault(secret[:_SHORTEST_KNOWN], set()).add(secret)

    @property
    def known(self) -> frozenset[str]:
        """The secrets that have been met, and are long enough to be told from other text."""
        return frozenset(self._known)

    def _known_spans(self, text: str) -> Iterator[Span]:
        if len(self._known) > len(text):
            starts = (text[at : at + _SHORTEST_KNOWN] for at in range(len(text)))
            candidates = {secret for start in starts for secret in self._by_start.get(start, ())}
        else:
            candidates = self._known
        yield from self._found.get(text, ())
        for secret in candidates:
            at = text.find(secret)
            while at >= 0:
                yield at, at + len(secret)
                at = text.find(secret, at + 1)

    def spans(self, text: str) -> list[Span]:
        return [*self._known_spans(text), *spans_in_text(text)]

    def marked_spans(self, line: str) -> Iterator[Span]:
        """Find the values of marked keys in a line of a file, also those that are too short to be known."""
        for key, text in self._marked:
            at = line.find(text, line.index(key) + len(key)) if key in line else -1
            if at >= 0:
                yield at, at + len(text)

    def outside_ids(self, text: str, spans: Iterable[Span]) -> list[Span]:
        """Drop the spans that lie in a row's id, where that stands as a word of its own."""
        if not (spans := list(spans)):
            return []
        ids = [word.span() for word in _WORD.finditer(text) if word[0] in self.ids]
        return [span for span in spans if not any(start <= span[0] and span[1] <= end for start, end in ids)]

    def scrub(self, text: str, replace: Replace = _mask, *, keeps_ids: bool = False) -> str:
        """Mask the secrets in a free text."""
        if text in self._clean:
            return text
        if not (spans := self.spans(text)):
            self._clean.add(text)
        if keeps_ids:
            spans = self.outside_ids(text, spans)
        return replace_spans(text, spans, replace) if spans else text

    def clip(self, text: str, limit: int) -> str:
        """The start of a text, never ending in a secret: half of one would not be recognised when it is shown."""
        for start, end in sorted(self.spans(text), reverse=True) if len(text) > limit else ():
            if start < limit <= end:
                limit = start
        return text[:limit]

    def redact(self, value: Value, path: KeyPath = (), replace: Replace = _mask) -> Value:
        """Return a copy of the value at `path` without its secrets."""
        if isinstance(value, str):
            return self._redact_text(value, path, replace) if value and not self._is_id(path) else value
        if is_js(value):
            source = as_text(value[JS_KEY])
            spans = [*self._known_spans(source), *spans_in_code(source, self._is_secret_place(path, source))]
            return js(replace_spans(source, spans, replace))
        if isinstance(value, dict):
            return {self.scrub(key): self.redact(item, (*path, key), replace) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item, (*path, index), replace) for index, item in enumerate(value)]
        if isinstance(value, bool) or not isinstance(value, (int, float)):
            return value
        text = as_text(value)
        is_argument = _in_list(path) and text in self._arguments
        return replace(text) if is_argument or (abs(value) >= 1000 and self._is_secret_place(path, text)) else value

    def _redact_text(self, text: str, path: KeyPath, replace: Replace) -> str:
        if text in self._arguments and _in_list(path):
            return replace(text)
        is_switch = text in ("true", "false", "0", "1")
        if self._is_secret_place(path, text) and not is_switch and not names_a_header(path, text):
            return replace(text)
        if _in_list(path) and (secret := secret_in_argument(text)):
            return text.removesuffix(secret) + replace(secret)
        return self.scrub(text, replace)


def _in_list(path: KeyPath) -> bool:
    return bool(path) and isinstance(path[-1], int)


def has_secret(value: Value, path: KeyPath = ()) -> bool:
    """Tell whether anything of a value that the user wrote would be masked."""
    secrets = Secrets()
    secrets.learn(value, path)
    return not same(secrets.redact(value, path), value)
