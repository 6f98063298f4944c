"""One run of a command: the shared options, turned into a profile to inspect and a place to print."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TextIO

from dshconf.errors import refusal
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection
from dshconf.installation.machine import Machine
from dshconf.installation.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.installation.runtime.runtime import Runtime
from dshconf.options import Options
from dshconf.report.findings import findings_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, render
from dshconf.report.wording import Wording
from dshconf.syntax.values import Mapping


@dataclass
class Run:
    home: str | None = None
    runtime: str | None = None
    patch: list[str] | None = None
    no_user_layer: bool = False
    platform: str | None = None
    env: list[str] | None = None
    show_secrets: bool = False

    @cached_property
    def machine(self) -> Machine:
        return Machine.current().with_home(self.home)

    @cached_property
    def found_runtime(self) -> Runtime:
        return find_runtime(self.runtime, self.machine)

    @cached_property
    def _desktop_runtime(self) -> Runtime:
        return find_runtime(self.runtime, self.machine, DESKTOP_PROFILE)

    @cached_property
    def show(self) -> Presenter:
        return Presenter(Wording(self.options), show_secrets=self.show_secrets)

    @property
    def options(self) -> Options:
        env = tuple((name, value) for name, _, value in (pair.partition("=") for pair in self.env or ()))
        return Options(self.home, self.runtime, tuple(self.patch or ()), not self.no_user_layer, self.platform, env)

    @property
    def variables(self) -> dict[str, str]:
        pairs = [assignment.partition("=") for assignment in self.env or ()]
        if not all(name and equals for name, equals, _ in pairs):
            raise refusal("bad-option", "--env needs a name, `=` and a value", "write it as --env NAME=VALUE")
        return {name: value for name, _, value in pairs}

    def selection(self, profile: str) -> Selection:
        runtime = self._desktop_runtime if profile == DESKTOP_PROFILE else self.found_runtime
        return Selection(
            runtime=runtime,
            home=runtime.machine.dsh_home(),
            profile=profile,
            overlays=tuple(self.machine.expand(file) for file in self.patch or ()),
            user_layers=not self.no_user_layer,
            platform=self.platform,
            env=self.variables,
        )

    def inspect(self, profile: str, **changes: Any) -> Inspection:
        """Load a profile. `changes` are fields of the Selection."""
        return self.show.register(Inspection.load(replace(self.selection(profile), **changes)))

    def tell(self, *findings: Finding) -> None:
        """Notices go to stderr."""
        self.print(findings_text(dict.fromkeys(findings), self.show), sys.stderr)

    def print(self, lines: Iterable[Line], stream: TextIO | None = None) -> None:
        stream = stream or sys.stdout
        colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        if colour and sys.platform == "win32":
            os.system("")  # the documented side effect: the console starts to honour colour codes
        stream.write(render(lines, colour=colour))
        stream.flush()

    def print_data(self, text: str) -> None:
        """Output for other programs is UTF-8, whatever the console's code page."""
        if sys.stdout.isatty():
            sys.stdout.write(text)
        else:
            sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
        sys.stdout.flush()

    def print_json(self, answer: Mapping) -> None:
        self.print_data(json.dumps({"format": 1, **answer}, indent=2 if sys.stdout.isatty() else None) + "\n")
