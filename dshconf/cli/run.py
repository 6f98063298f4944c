"""One run of a command: a session for its operation, and a place to print."""

from __future__ import annotations

import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding
from dshconf.base.language import english
from dshconf.base.messages import EMPTY, Message, msg, say
from dshconf.base.options import Options
from dshconf.operations.session import Result, Session
from dshconf.report.encoding import encode
from dshconf.report.folding import notices_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import LOG_COMMAND, Line, render

if TYPE_CHECKING:
    from dshconf.operations.edit import Written

T = TypeVar("T")
Renderer = Callable[[T, Presenter], str | list[Line]]  # gives data, or lines for people
_PUBLISHED = ("markdown", "sarif", "github")


class Run:
    def __init__(self, options: Options, *, show_secrets: bool = False, format: str = "text") -> None:
        self.session = Session(
            options, on_notices=self.tell, watch_boot=self._watch_boot, watch_fetch=self._watch_fetch
        )
        self._told: set[Finding] | None = None
        self.show = Presenter(self.session, show_secrets=show_secrets)
        if format in _PUBLISHED and not show_secrets:  # its notices too, since a CI log has both streams
            from dshconf.report.published_text import PublicPresenter

            self.show = PublicPresenter(self.session)

    def answer(self, result: Result[T], format: str, **renderers: Renderer[T]) -> T:
        """Print an operation's notices, and then its answer, which is also returned."""
        self.tell(*result.notices)
        self.render(result.answer, format, **renderers)
        return result.answer

    def written(self, result: Result[Written], format: str) -> None:
        """Print what a write changed, and then its notices, which would scroll away above a long diff."""
        from dshconf.report.edits import plan_text

        self.render(result.answer, format, text=plan_text)
        self.tell(*result.notices)

    def render(self, answer: T, format: str, **renderers: Renderer[T]) -> None:
        """Print an answer with the renderer of this format. JSON needs none."""
        if format == "json":
            with english():
                encoded = encode(answer, self.show)
            text = json.dumps({"format": 1, **encoded}, indent=2 if sys.stdout.isatty() else None)
            return self._print_data(LOG_COMMAND.sub(r"#\\u0023", text) + "\n")
        output = renderers[format](answer, self.show)
        if isinstance(output, str):
            self._print_data(output)
        else:
            self.print(output)

    def tell(self, *findings: Finding) -> None:
        """Print notices on stderr."""
        if self._told is not None:
            findings = tuple(finding for finding in findings if finding not in self._told)
            self._told.update(findings)
        self.print(notices_text(findings, self.show), sys.stderr)

    def stop_repeating(self) -> None:
        """From here on, print each notice only once."""
        self._told = set()

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()

    def choose(self, question: Finding, choices: Sequence[str]) -> str | None:
        """Ask at the terminal for one of some choices. Any other answer gives None."""
        self.tell(replace(question, severity="note", hint=EMPTY))
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        self.print([[f"  {number}. {choice}"] for number, choice in numbered.items()], sys.stderr)
        print(say("Which is it? [a number, or Enter to leave this part]"), end=" ", file=sys.stderr, flush=True)
        return numbered.get(sys.stdin.readline().strip())

    def agreement(self, *, yes: bool, dry_run: bool) -> Callable[[Finding], bool]:
        """Return the function that gets the yes for a widening: from --yes, or else at a terminal."""

        @functools.cache  # a plan is made again if another writer gets in between
        def agrees(question: Finding) -> bool:
            if yes or dry_run or not self.can_ask:
                return yes
            self.tell(question)
            return self.ask(say("Write this too?"), EMPTY)

        return agrees

    def ask(self, question: str, without_terminal: Message) -> bool:
        """Ask for a yes. Without a terminal, refuse with this hint."""
        if not self.can_ask:
            raise refusal("needs-consent", msg("there is no terminal on which to ask"), without_terminal)
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def print(self, lines: Iterable[Line], stream: TextIO | None = None) -> None:
        stream = stream or sys.stdout
        colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        if colour and sys.platform == "win32":
            os.system("")  # the documented side effect: the console starts to honour colour codes
        stream.write(render(lines, colour=colour))
        stream.flush()

    def _print_data(self, text: str) -> None:
        """Output for other programs is UTF-8, whatever the console's code page."""
        if sys.stdout.isatty():
            sys.stdout.write(text)
        else:
            sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
        sys.stdout.flush()

    def _watch_boot(self, profile: str) -> Any:
        from dshconf.cli.progress import watch_boot

        return watch_boot(self.show, self.tell, profile)

    def _watch_fetch(self) -> Any:
        from dshconf.cli.progress import watch_fetch

        return watch_fetch(self.session)
