"""Places in files, and things to say about them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, field, replace

from dshconf.base import rules
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Remedy, no_remedy, remedies_in
from dshconf.base.rules import Severity as Severity

RANK: dict[Severity, int] = {"error": 0, "warning": 1, "note": 2}  # the worst first
WILL_NOT_START = msg("dsh will not start")


class Location(NamedTuple):
    """A line of a file. `layer` is a bundle's package name, or the label that dsh gives any other layer."""

    layer: str | None
    file: str | None
    line: int | None = None

    def at(self, line: int | None) -> Location:
        return Location(self.layer, self.file, line)


class Question(Message):
    """A guess at what was meant. A step that follows it starts a new sentence."""


class Related(NamedTuple):
    """Another place that is involved in a finding."""

    location: Location
    message: Message


@frozen
class Finding:
    """What is wrong and what dsh will do about it (`message`), where, and the next step (`hint`).

    The words are for people. Code reads the other fields.
    """

    rule_id: str
    severity: Severity
    message: Message
    hint: Message = EMPTY
    location: Location | None = None
    related: tuple[Related, ...] = ()
    _: KW_ONLY
    row: str | None = None  # the id of the row or patch that it is about, or without one its plugin
    key: tuple[str | int, ...] = ()  # the path from that row to the key
    subject: str | None = None  # the bundle or service that it is about
    package: str | None = None  # the third-party package at fault
    suggestion: str | None = None  # the name that was probably meant, if only one is likely
    cause: Message = EMPTY  # the message less what dsh does about it, for where dshconf does something else
    is_fatal: bool = field(default=False, compare=False)  # dsh will not start; marked, it is still the same finding
    kills_page: bool = False  # the web page will not load, which stays known if this is folded into another finding
    fails_turns: bool = False  # an error that no turn gets past was folded into this one

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    @property
    def remedies(self) -> list[Remedy]:
        """The commands in the hint that would cure it, best first. `operations/remedy_plans` plans them."""
        return remedies_in(self.hint)


Tell = Callable[[Finding], None]  # takes a notice that cannot wait for the answer


def exit_status(findings: Iterable[Finding]) -> int:
    """Return 1 for an error or a warning, else 2 if something was not judged, else 0."""
    status = 0
    for finding in findings:
        if finding.severity != "note":
            return 1
        if finding.rule is rules.NOT_JUDGED:
            status = 2
    return status


def passes(findings: Iterable[Finding]) -> bool:
    return exit_status(findings) == 0


def cause_of(problem: Finding) -> Message:
    return problem.cause or problem.message


def notice(rule: str, message: Message, hint: Message = EMPTY, location: Location | None = None) -> Finding:
    return Finding(rule, "note", message, hint, location)


def advice(rule: str, hint: Message) -> Finding:
    """Make a note that is nothing but a next step."""
    return Finding(rule, "note", EMPTY, hint)


def with_further_step(finding: Finding, step: Message, *, alternative: bool = False) -> Finding:
    """Add to a finding's hint. An `alternative` is for the case that the name which it suggests is not meant."""
    hint = finding.hint
    if not _ends_in_question(hint):
        return replace(finding, hint=joined([hint, step], "; "))
    return replace(finding, hint=if_not(hint, step) if alternative else joined([hint, step], " "))


def _ends_in_question(hint: Message) -> bool:
    """Tell whether a hint is a question, or has one as its last argument."""
    last = next(reversed(hint.arguments.values()), None)
    return isinstance(hint, Question) or (isinstance(last, Message) and _ends_in_question(last))


def if_not(question: Message, step: Message) -> Message:
    """Follow a guess with the step to take if it is wrong, which is then no remedy. Either may be empty."""
    if question and step:
        return msg("{question} If not, {step}", question=question, step=no_remedy(step))
    return question or step


def close_matches(word: str, known: Iterable[str], limit: int = 3) -> list[str]:
    """Likely meanings of a misspelt word: another case first, then similar spellings, then longer names."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    lower = word.lower()[:200]
    if lower in by_lower and by_lower[lower] != word:
        return [by_lower[lower]]
    found = difflib.get_close_matches(lower, by_lower, n=limit, cutoff=0.7)

    def likeness(name: str) -> float:
        """Beyond a first word that both have, since half of all ids start with `tool-`."""
        start = lower.find("-") + 1 if name.partition("-")[0] == lower.partition("-")[0] else 0
        return difflib.SequenceMatcher(None, name[start:], lower[start:]).ratio()

    best = max(map(likeness, found), default=0)
    found = [name for name in found if likeness(name) >= max(0.6, best - 0.08)]
    # Two swapped letters cost a short word too much of its ratio.
    found = found or [name for name in by_lower if len(name) == len(lower) and sorted(name) == sorted(lower)]
    if len(lower) >= 3:
        found += sorted((name for name in by_lower if lower in name and name not in found), key=len)
    return [by_lower[name] for name in found if by_lower[name] != word][:limit]


def did_you_mean(word: str, known: Iterable[str]) -> Message:
    """Return a question to put in a hint, which is empty when nothing is close."""
    return question(close_matches(word, known))


def sole(matches: Sequence[str]) -> str | None:
    """Return the match to suggest, if there is no other."""
    return matches[0] if len(matches) == 1 else None


def question(matches: Sequence[str]) -> Message:
    if not matches:
        return EMPTY
    asked = msg("did you mean {names}?", names=quoted(matches, "or"))
    return Question(asked.template, asked.arguments)
