"""What the source of one plugin shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dshconf.base import rules
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple

IT = msg("it")  # the `plugin` of a reason, until somebody knows a better name


def with_subject(reason: Message, plugin: object) -> Message:
    """Put a name in the place of the `plugin` that a reason is about."""
    return Message(reason.template, reason.arguments | {"plugin": plugin})


class Defect(NamedTuple):
    """A certain fault. `reason` is a sentence about its argument `plugin`, unless it `names_itself`."""

    rule_id: str
    reason: Message
    hint: Message  # empty if the cure is another release of the plugin
    file: str = ""
    line: int = 1
    absent: str = ""  # the package to install
    guess: Message = EMPTY
    names_itself: bool = False
    copy: str = ""  # the package of dsh's whose copy in the profile lacks what dsh's own has

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)


class Events(NamedTuple):
    """The events in a plugin's source."""

    heard: Mapping[str, tuple[str, int]] = {}  # with the file and line of the first listener
    sent: Sequence[str] = ()
    named: Sequence[str] = ()  # every text that could be an event's name


class Declarations(NamedTuple):
    """What a plugin does whatever its config. The defaults are those of one of which nothing could be read."""

    inject: Sequence[str] | None = None
    provides: Sequence[str] = ()
    tools: Sequence[str] = ()
    late_tools: Sequence[str] = ()  # those of the tools that it registers once the tools service exists
    possible_tools: Sequence[str] = ()
    possible_services: Sequence[str] | None = None  # others that it may provide; None for any
    hides_tools: bool = True
    packages: Sequence[str] = ()  # those that its own files import
    words: Sequence[str] | None = None  # the names that are in quotes in those files; None if not all were read
    extends: Sequence[str] = ()  # the extension points that they mention
    guards_tools: bool = False  # they have code that refuses tool calls or hides tools
    events: Events = Events()


class SourceFacts(NamedTuple):
    """A package that is not installed has no `folder`, and one that leads to no file has no `entry`."""

    folder: str | None = None
    entry: str | None = None
    defects: Sequence[Defect] = ()
    declared: Declarations = Declarations()
