"""A presenter for text that will be posted in public: it also hides the user's name and private paths."""

from __future__ import annotations

import os
import re
from functools import cached_property
from urllib.parse import quote

from dshconf.composition.patches import as_path
from dshconf.findings import Location
from dshconf.hints import Hint
from dshconf.report.presenter import Presenter
from dshconf.syntax.values import leaves

_PRIVATE = "<path>"
_START = r"(?:file:/+|~[/\\]|\\\\|[A-Za-z]:[/\\]|/)"
_PATH = re.compile(rf"""(?<![\w.:@/\\>$*)}}\]-]){_START}[^\s"'`,;:()|<>]*[^\s"'`,;:.()|<>]""")
_USER_VARIABLES = ("USER", "USERNAME", "LOGNAME", "SUDO_USER")
_NO_ONES = ("user", "root", "home", "admin", "node", "dsh")  # as words, they stand for more than a person


class PublicPresenter(Presenter):
    @cached_property
    def _places(self) -> list[tuple[re.Pattern[str], str]]:
        """The known paths, the longest first. They are matched whole, since one may hold spaces."""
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

    @cached_property
    def _user(self) -> re.Pattern[str] | None:
        machine = self.session.machine
        names = {machine.user_home.name, *(machine.environ.get(name, "") for name in _USER_VARIABLES)}
        words = [re.escape(name) for name in names if len(name) > 1 and name.lower() not in _NO_ONES]
        return re.compile(rf"(?<![^\W_])(?:{'|'.join(words)})(?![^\W_])", re.IGNORECASE) if words else None

    def text(self, text: str) -> str:
        text = super().text(text)
        for pattern, name in self._places:
            text = pattern.sub(name, text)
        text = _PATH.sub(_PRIVATE, text)
        return self._user.sub("<user>", text) if self._user else text

    def hint(self, hint: Hint) -> str:
        return ""  # a reader who helps needs none, and its command would repeat the private options

    def path(self, file: str) -> str:
        home = self.session.machine.dsh_home()
        return self.text(super().path(file) if file.startswith(str(home)) else file)

    def place(self, location: Location | None) -> str:
        return self.text(super().place(location))
