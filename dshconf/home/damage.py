"""A fault in one of the files that dsh keeps for itself in the home."""

from __future__ import annotations

from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Location
from dshconf.base.messages import Message
from dshconf.base.named_tuple import NamedTuple


class Damage(NamedTuple):
    """`stand_in` has the same fault and none of the content. It takes the file's place in a trial boot."""

    rule_id: str
    file: Path
    line: int
    cause: Message
    hint: Message
    stand_in: bytes | None  # None for an empty folder
    mode: int = 0o600

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    @property
    def location(self) -> Location:
        return Location(None, str(self.file), self.line)
