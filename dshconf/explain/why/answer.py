"""The six steps of the walk, and its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message
from dshconf.composition.rows import Row
from dshconf.explain.why.model_choice import ModelChoice
from dshconf.mount.state import Source

STEPS = ("bundle", "row", "services", "preset", "conditions", "name")
SubjectKind = Literal["tool", "row", "package", "skill", "provider", "model"]
Outcome = Literal["passed", "failed", "unknown", "skipped"]


@frozen
class WhyStep:
    name: str
    outcome: Outcome
    message: Message = EMPTY
    location: Location | None = None


@frozen
class Answer:
    subject: str
    kind: SubjectKind
    preset: str | None
    available: bool | None
    steps: tuple[WhyStep, ...]
    cause: Finding | None
    row: Row | None = None
    source: Source | None = None  # how the row is known
    unverified: Message | None = None  # why the row may not work, though nothing was found against it
    origin: Location | None = None  # the line that defines a skill or a provider
    choice: ModelChoice | None = None  # for a model or a provider

    @property
    def always_fails(self) -> bool:
        """Whether it is a tool that is sent, and can never work."""
        return self.available is True and self.cause is not None and self.kind not in ("row", "package")


def all_steps(known: Sequence[WhyStep]) -> tuple[WhyStep, ...]:
    """List each step in order. The last verdict given for a step holds, and one without any was not reached."""
    by_name = {step.name: step for step in known}
    return tuple(by_name.get(name, WhyStep(name, "skipped")) for name in STEPS)
