"""Presenters for text that is published. They show only what is plainly harmless."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Location
from dshconf.base.messages import Message
from dshconf.composition.diff import TreeChange
from dshconf.composition.patches import as_path
from dshconf.operations.session import Session
from dshconf.report.checkout import Checkout
from dshconf.report.presenter import Place, Presenter
from dshconf.report.wording import PublicWording
from dshconf.review.snapshots.disclosure import Disclosure, learn_other_secrets
from dshconf.review.snapshots.fingerprints import fingerprint
from dshconf.review.snapshots.hidden_names import with_texts
from dshconf.runtime.shipped_data import data_dir
from dshconf.secrets.masking import replace_spans
from dshconf.secrets.shapes import Span
from dshconf.syntax.values import KeyPath, Value, leaves, map_strings

_PRIVATE = "<path>"
_START = r"(?:file:/+|~[/\\]|\\\\|[A-Za-z]:[/\\]|/)"
_PATH = re.compile(rf"""(?<![\w.:@/\\>$*)}}\]-]){_START}[^\s"'`,;:()|<>]*[^\s"'`,;:.()|<>]""")
_USER_VARIABLES = ("USER", "USERNAME", "LOGNAME", "SUDO_USER")
_NO_ONES = ("user", "root", "home", "admin", "node", "dsh")  # as words, they stand for more than a person


class PublicPresenter(Presenter):
    """For Markdown, SARIF and GitHub's annotations."""

    quotes_files = False

    def __init__(self, session: Session) -> None:
        super().__init__(session, PublicWording)
        self._disclosure = Disclosure(session.secrets)
        self._learnt: set[int] = set()  # the identities of what the session has read
        self._known_places: list[tuple[re.Pattern[str], str]] | None = None

    @cached_property
    def checkout(self) -> Checkout:
        return Checkout(self.session.machine)

    @property
    def disclosure(self) -> Disclosure:
        """Return it, up to date with the session: a notice may be shown before all is read."""
        known, session = self._disclosure, self.session
        known.allow((session.profile_name,))
        for snapshot in filter(self._is_new, session.snapshots):
            known.learn_snapshot(snapshot)
        for policy in filter(self._is_new, session.policies):
            known.learn_policy(policy)
        for inspection in session.inspections:
            if self._is_new(inspection):
                self._known_places = None
                with contextlib.suppress(DshconfError):  # then fewer words are known, and more are hidden
                    known.learn_profile(inspection)
                    learn_other_secrets(inspection, self.secrets)
                known.learn_files(inspection)
                for file in inspection.stack.texts.seen:
                    self.path(file)
            if "mount" in vars(inspection) and self._is_new(inspection.mount):
                known.learn_plugins(inspection)
        return known

    def _is_new(self, read: object) -> bool:
        is_new = id(read) not in self._learnt
        self._learnt.add(id(read))
        return is_new

    def _mask(self, text: str) -> str:
        words = self.disclosure.words
        text = self._without_paths(super()._mask(text))
        return replace_spans(text, [*words.spans(text), *self._secret_names(text)])

    def _secret_names(self, text: str) -> list[Span]:
        return self._disclosure.secret_words(self.secrets, self.session.profile_name or "").spans(text)

    def _without_secret_names(self, text: str) -> str:
        return replace_spans(text, self._secret_names(text))

    def name(self, name: str) -> str:
        known = self.disclosure
        name = self._without_secret_names(self._without_paths(super()._mask(name)))
        known.allow((name,))
        return name

    def value(self, value: Value, path: KeyPath = ()) -> Value:
        return with_texts(super().value(value, path), self._without_secret_names)

    def change(self, change: TreeChange) -> TreeChange:
        if change.kind == "moved":
            return change
        values = self.disclosure.values
        owner = values.owner(change.row.data)
        sides = (map_strings(side, self._from_home) for side in (change.old, change.new))
        old, new = (values.conceal(side, owner, change.path, fingerprint) for side in sides)
        path: KeyPath = ()
        for key in change.path:
            is_bare = len(path) + 1 == len(change.path) and None in (old, new) and change.kind != "changed"
            path += (key if isinstance(key, int) else values.key(key, owner, path, fingerprint, is_bare=is_bare),)
        return replace(change, path=path, old=old, new=new)

    def _from_home(self, text: str) -> str:
        home = f"{self.session.machine.dsh_home()}{os.sep}"
        return "$DSH_HOME/" + text.removeprefix(home).replace(os.sep, "/") if text.startswith(home) else text

    def source_line(self, file: str | None, number: int) -> str | None:
        return None

    def path(self, file: str) -> str:
        if not os.path.isabs(file):
            return self.text(file)
        home = self.session.machine.dsh_home()
        if Path(file).is_relative_to(home):
            relative = Path(file).relative_to(home)
            return self.name(str(relative) if relative.parent.parts else os.path.join("$DSH_HOME", relative))
        return self.name(self._outside_the_home(file))

    def _outside_the_home(self, file: str) -> str:
        if Path(file).is_relative_to(data_dir("schemas")):  # a shipped policy
            return Path(file).name
        return self.checkout.relative(file) or _PRIVATE

    def place(self, location: Place | None) -> str:
        return self.name(super().place(location))

    def full_place(self, location: Location) -> str:
        return self.place(location)

    def _without_paths(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        if self._known_places is None:
            self._known_places = self._places()
        for pattern, name in self._known_places:
            text = pattern.sub(name, text)
        return _PATH.sub(_PRIVATE, text)

    def _places(self) -> list[tuple[re.Pattern[str], str]]:
        """Return the known paths, the longest first. They are matched whole, since one may hold spaces."""
        machine = self.session.machine
        home = str(machine.dsh_home())
        known = dict.fromkeys((str(machine.user_home), str(machine.cwd), *self._named_paths()), _PRIVATE)
        known = {path: name for path, name in known.items() if not path.startswith(home + os.sep)} | {home: "$DSH_HOME"}
        forms = {
            form: name
            for path, name in known.items()
            for real in (path, os.path.realpath(path))
            for form in (
                real,
                real.replace("\\", "/"),
                real.replace("\\", "\\\\"),
                quote(real.replace("\\", "/"), "/:"),
            )
            if len(form) > 3
        }
        rest = {_PRIVATE: r"""(?:[/\\][^\s"'`,;:()]*)?""", "$DSH_HOME": ""}
        return [
            (re.compile(rf"(?<![\w.>-])(?:file:/*)?{re.escape(form)}(?![\w-]){rest[name]}"), name)
            for form, name in sorted(forms.items(), key=lambda item: (item[1] == _PRIVATE, -len(item[0])))
        ]

    def _named_paths(self) -> list[str]:
        options = self.session.options
        given = (options.runtime, self.session.machine.environ.get("DSHCONF_RUNTIME"), *options.patches)
        found = [str(self.session.machine.expand(path)) for path in given if path]
        for layer in (layer for layer in self.session.layers.values() if not layer.is_shipped):
            found += [os.path.realpath(layer.bundle.found.directory)] if layer.bundle and layer.bundle.found else []
            values = (value for source in layer.sources for _, value in leaves(source.document.value))
            paths = (value for value in values if isinstance(value, str) and re.match(_START, value))
            found += [as_path(path) for path in paths if "\0" not in path]
        return found


class SupportPresenter(PublicPresenter):
    """For `report`, which strangers read: it also hides the user's name, and the files of a project."""

    @cached_property
    def _user(self) -> re.Pattern[str] | None:
        machine = self.session.machine
        names = {machine.user_home.name, *(machine.environ.get(name, "") for name in _USER_VARIABLES)}
        words = [re.escape(name) for name in names if len(name) > 1 and name.lower() not in _NO_ONES]
        return re.compile(rf"(?<![^\W_])(?:{'|'.join(words)})(?![^\W_])", re.IGNORECASE) if words else None

    def _without_paths(self, text: str) -> str:
        text = super()._without_paths(text)
        return self._user.sub("<user>", text) if self._user else text

    def _outside_the_home(self, file: str) -> str:
        return _PRIVATE

    def hint(self, hint: Message, place: Location | None = None) -> str:
        return ""  # a reader who helps needs none, and its command would repeat the private options
