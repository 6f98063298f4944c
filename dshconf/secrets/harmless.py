"""Decide what may be published of a row's values: only what is of a plainly harmless kind."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from functools import partial

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import children_path
from dshconf.runtime import roles
from dshconf.secrets import harmless_forms as forms
from dshconf.secrets.harmless_code import code_spans
from dshconf.secrets.harmless_commands import argument_spans, command_spans, packages_run
from dshconf.secrets.masking import MASK, Secrets, replace_spans
from dshconf.secrets.names import is_bag, is_secret_place
from dshconf.secrets.shapes import Span, spans_in_code, spans_in_text
from dshconf.syntax.values import JS_KEY, KeyPath, Value, as_text, is_js, is_mapping, js, leaves, value_at

# Takes the row's label, the keys above a text, and the text. Gives what stands in for it.
Hide = Callable[[str, KeyPath, str], str]

_USUAL_VALUES = re.compile(
    r"[\s./\\~*,:=-]{0,3}|\d{1,3}|(?i:true|false|yes|no|on|off|none|auto|always|never|enabled|disabled|trace|debug|info"
    r"|warn|warning|error|silent|low|medium|high|production|development|json|text|http|https|sse|utf-?8|en|zh|zh-cn"
    r"|en-us|linux|darwin|win32|x64|arm64|application/json|(?:bearer|basic|token) )|\$(?:DSH_HOME|HOME|PWD)"
)
# Under these keys any plugin has the name of a model, a tool or a package, or a host.
_NAME_KEY = re.compile(
    r"(?:\w*[a-z](?:Model|Provider|Tool|Package)|(?:\w+_)?(?:model|provider|tool|package))(?:s|_?[Nn]ames?|_?[Ii]d)?"
    r"|(?:[A-Z_]+_)?(?:MODEL|PROVIDER)"
)
_HOST_KEY = re.compile(r"(?:\w*[a-z]Host|(?:\w+_)?host|[A-Z_]*HOST)(?:s|name)?|(?i:(?:https?|all)_proxy)")
_VARIABLE_KEY = re.compile(r"\w*(?:Env|Var|_env|_var)")
_PORT_KEY = re.compile(r"\w*[a-z]Port|(?:\w+_)?port|(?:[A-Z_]+_)?PORT")
_DOTTED_HOST = re.compile(r"[a-z\d*.-]+\.[a-z]{2,}(?::\d{1,5})?|[\da-f:\[\]]*::[\da-f:\[\]]*")
_PRIVATE_PATH = re.compile(r"""(?<![\w.:/\\$<>*~-])(?:~|[A-Za-z]:|\\|/[\w.-]+)[/\\][^\s"'`,;()<>，。]+""")
_URL = re.compile(rf"""{forms.SCHEME.pattern}[^\s"'`<>，。]+""")
_STRUCTURE = ("inject", "isolate")  # keys of a row, which name services


class Owner(NamedTuple):
    """What bears on the values of one row."""

    label: str = ""
    plugin: str | None = None
    packages: frozenset[str] = frozenset()  # those that its command line runs
    holds_rows: bool = False


class Harmless:
    """Knows dsh's own values. What `secrets` would mask on a screen is hidden too, whatever its kind."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.shipped: set[str] = set()  # dsh's defaults, choices and names
        self.shipped_keys: set[str] = set()
        self.numeric_keys: set[str] = set()  # those under which dsh's plugins take a number
        self.variables: dict[str, str] = {}  # the values of hidden variables, each with what stands in for it
        self._owners: dict[str, Owner] = {}

    def owner(self, data: Value) -> Owner:
        """Return the owner of a row's or a patch's values. It includes what earlier ones of that id have told."""
        name = value_at(data, "name")
        plugin = name if isinstance(name, str) else None
        label = row_label_of(data)
        known = self._owners.get(label, Owner())
        line = [value_at(data, "config", key) for key in ("command", "args")]
        words = [word for _, text in leaves(line) if isinstance(text, str) for word in _words(text)]
        holds_rows = known.holds_rows or (is_mapping(data) and children_path(data) is not None)
        owner = Owner(label, plugin or known.plugin, known.packages | set(packages_run(words)), holds_rows)
        self._owners[label] = owner
        return owner

    def conceal(self, value: Value, owner: Owner, path: KeyPath, hide: Hide) -> Value:
        """Return a copy of the value at `path` in a row, in which `hide` has replaced all that is not harmless."""
        if inner := _below_inner_row(owner, path):
            return self.conceal(value, Owner(owner.label), inner, hide)
        if isinstance(value, list):
            return [self.conceal(item, owner, (*path, n), hide) for n, item in enumerate(value)]
        if is_mapping(value):
            if _below_inner_row(owner, (*path, "id")) == ("id",):
                owner, path = self.owner(value), ()
            shown = {}
            for key, item in value.items():
                name = key if isinstance(key, int) else self.key(key, owner, path, hide, is_bare=item is None)
                shown[name] = self.conceal(item, owner, (*path, key), hide)
            return shown
        replace = partial(hide, owner.label, salt(path))
        if is_js(value):
            return js(self._code(as_text(value[JS_KEY]), owner, path, replace))
        if isinstance(value, str):
            return _replaced(value, self._spans(value, owner, path), replace)
        if isinstance(value, int | float) and not isinstance(value, bool) and not self._is_amount(value, owner, path):
            return replace(as_text(value))
        return value

    def key(self, key: str, owner: Owner, path: KeyPath, hide: Hide, *, is_bare: bool = False) -> str:
        """A key `is_bare` if it has no value, as happens to the rest of a password after a comma in braces."""
        if key in self.shipped or key in self.shipped_keys or forms.FINGERPRINT.fullmatch(key):
            return key
        is_name = (forms.is_plain_key(key) and not (is_bare and len(key) > 3)) or forms.SCOPED_PACKAGE.fullmatch(key)
        if is_name and not self.secrets.spans(key):
            return key
        return hide(owner.label, salt(path), key)

    def _is_amount(self, number: float, owner: Owner, path: KeyPath) -> bool:
        if self.secrets.redact(number, path) == MASK:
            return False
        key = _last_key(path)
        is_port = _PORT_KEY.fullmatch(key) is not None and number in range(1 << 16)
        is_usual = forms.is_small(number) or as_text(number) in self.shipped
        return is_usual or is_port or (_is_dshs(owner, path) and key in self.numeric_keys)

    def _code(self, source: str, owner: Owner, path: KeyPath, replace: Callable[[str], str]) -> str:
        if source in self.shipped:
            return source

        def judge(text: str) -> list[Span]:
            return [(0, len(text))] if text in self.variables else self._kind_spans(text, owner, path)

        spans = [*code_spans(source, judge), *spans_in_code(source, is_secret_place(path))]
        return _replaced(source, spans, lambda text: self.variables.get(text) or replace(text))

    def _spans(self, text: str, owner: Owner, path: KeyPath) -> list[Span]:
        if path == ("id",):
            return [*spans_in_text(text), *_private_parts(text)]
        if self.secrets.redact(text, path) == MASK:
            return [(0, len(text))]
        return [*self._kind_spans(text, owner, path), *self.secrets.spans(text)]

    def _kind_spans(self, text: str, owner: Owner, path: KeyPath) -> list[Span]:
        key = _last_key(path)
        if text in self.shipped:
            return []
        if path == ("name",):
            return _plugin_spans(text)
        if key == "command" and not isinstance(path[-1], int):
            return command_spans(text, owner.packages, self._form_spans)
        if key in ("args", "command") or (_is_dshs(owner, path) and key in roles.ARGUMENT_KEYS):
            return argument_spans(text, owner.packages, self._form_spans)
        if _is_dshs(owner, path) and key in (*roles.PROMPT_KEYS.get(owner.plugin or "", ()), *roles.PROSE_KEYS):
            return _private_parts(text)
        if self._is_name(text, owner, path):
            return []
        return self._form_spans(text)

    def _is_name(self, text: str, owner: Owner, path: KeyPath) -> bool:
        key = _last_key(path)
        if _HOST_KEY.fullmatch(key):
            pattern = forms.HOST if _is_dshs(owner, path) else _DOTTED_HOST
            return pattern.fullmatch(text) is not None
        if _VARIABLE_KEY.fullmatch(key):
            return forms.VARIABLE.fullmatch(text) is not None
        if _PORT_KEY.fullmatch(key):
            return re.fullmatch(r"\d{1,5}", text) is not None
        if key == "id":
            key = _last_key(path[:-1]) if _NAME_KEY.fullmatch(_last_key(path[:-1])) else key
        is_named = _NAME_KEY.fullmatch(key) or (path and path[0] in _STRUCTURE)
        is_own = _is_dshs(owner, path) and key in roles.NAME_KEYS
        return bool(is_named or is_own) and forms.NAME.fullmatch(text) is not None

    def _form_spans(self, text: str) -> list[Span]:
        """Judge a text by itself."""
        if text in self.shipped or _USUAL_VALUES.fullmatch(text):
            return []
        if forms.SCOPED_PACKAGE.fullmatch(text) or forms.IP_ADDRESS.fullmatch(text):
            return []
        return forms.url_spans(text) if forms.SCHEME.match(text) else forms.path_spans(text)


def row_label_of(data: Value) -> str:
    """Return the id of a row or a patch, or else its plugin without the folder of a local one."""
    if not is_mapping(data):
        return ""
    label = as_text(data.get("id") or data.get("name") or "")
    return label.rpartition("/")[2] if label.startswith("file:") else label


def salt(path: KeyPath) -> KeyPath:
    """Keep the keys that a snapshot shows. An index would change when an item is put before it."""
    return tuple(key for key in path if isinstance(key, str) and forms.is_plain_key(key))


def _words(text: str) -> list[str]:
    """A path stays whole, since it may hold spaces."""
    return [text] if re.match(r"\S*[/\\]", text) else text.split()


def _last_key(path: KeyPath) -> str:
    return next((key for key in reversed(path) if isinstance(key, str)), "")


def _is_dshs(owner: Owner, path: KeyPath) -> bool:
    """Tell whether dsh has named the last key of a path. Variables and headers are named by the user."""
    return (owner.plugin or "").startswith(roles.PREFIX) and not any(is_bag(str(key)) for key in path)


def _below_inner_row(owner: Owner, path: KeyPath) -> KeyPath:
    """Return the rest of a path that leads into a row of an insert, a group or a preset."""
    for start in (("insert",), ("config",), ("config", "plugins")):
        size = len(start)
        if path[:size] == start and len(path) > size and isinstance(path[size], int):
            return path[size + 1 :] if owner.holds_rows or start == ("insert",) else ()
    return ()


def _plugin_spans(name: str) -> list[Span]:
    """A snapshot names a local plugin from its layer, as in `file:$DSH_HOME/a.js`."""
    path = name.removeprefix("file:")
    stays_inside = posixpath.normpath(path).partition("/")[0] == path.partition("/")[0]
    is_portable = re.match(r"file:(?!/)", name) and stays_inside
    if is_portable or (forms.NAME.fullmatch(name) and not re.match(r"file:|[A-Za-z]:", name)):
        return []
    start = len("file:") if name.startswith("file:") else 0
    return [(first + start, last + start) for first, last in forms.path_spans(name[start:])]


def _private_parts(prose: str) -> list[Span]:
    spans = [found.span() for found in _PRIVATE_PATH.finditer(prose)]
    for url in _URL.finditer(prose):
        spans += [(url.start() + start, url.start() + end) for start, end in forms.url_spans(url[0])]
    return spans


def _replaced(text: str, spans: list[Span], replace: Callable[[str], str]) -> str:
    """A fingerprint that is there already stays, as in a value from a snapshot."""
    return replace_spans(text, spans, lambda part: part if forms.FINGERPRINT.fullmatch(part) else replace(part))
