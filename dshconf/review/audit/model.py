"""The result of an audit, and its rules."""

from __future__ import annotations

from dataclasses import field, replace
from typing import Literal, get_args

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, Related, Severity
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.row_names import row_label
from dshconf.syntax.values import Value

Topic = Literal[
    "sandbox", "approvals", "shell", "files", "tools", "model", "endpoints", "uploads", "listens", "code", "variables"
]
TOPICS: tuple[Topic, ...] = get_args(Topic)


class Fact(NamedTuple):
    """A line of the summary."""

    topic: Topic
    text: Message
    alarming: bool = False
    kind: Literal["bundle", "package", "file"] | None = None  # set if a report may join the facts of one kind
    name: str = ""  # of that bundle, package or file


class RiskIdentity(NamedTuple):
    """What makes two risks the same, however they are worded."""

    rule: str
    row: str | None
    preset: str | None
    values: tuple[str, ...]


@frozen
class Risk:
    """A risk that the audit found. Snapshots store `values` and the English `title`, so those hold no line or path."""

    rule_id: str
    title: Message
    location: Location | None
    hint: Message
    row: Row | None = None
    message: Message = EMPTY  # says what the title does and what follows from it, if there is more to say
    related: tuple[Related, ...] = ()
    package: str | None = None
    values: tuple[str, ...] = ()  # those that matter, such as an address; changing their form changes the format
    # The whole value behind it, for a policy's fingerprint. It may be secret, and is never shown or stored.
    evidence: Value = field(default=None, compare=False, repr=False)

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    @property
    def severity(self) -> Severity:
        return self.rule.severity

    @property
    def identity(self) -> RiskIdentity:
        row, preset = (row_label(self.row), self.row.preset) if self.row else (None, None)
        return RiskIdentity(self.rule_id, row, preset, self.values)

    @property
    def finding(self) -> Finding:
        finding = Finding(self.rule_id, self.severity, self.message or self.title, self.hint, self.location)
        return replace(finding, related=self.related, row=self.row.label if self.row else None, package=self.package)


@frozen(eq=False)
class Breach:
    """A demand of a policy that is not met. `values` and `evidence` are as those of a risk."""

    finding: Finding
    row: Row | None = None
    values: tuple[str, ...] = ()
    evidence: Value = field(default=None, repr=False)
    package: str | None = None

    @property
    def rule(self) -> rules.Rule:
        return self.finding.rule

    @property
    def title(self) -> Message:
        return self.finding.message


@frozen
class Audit:
    summary: tuple[Fact, ...]  # at least one for each topic, in their order
    risks: tuple[Risk, ...]
    findings: tuple[Finding, ...]  # the risks as a policy rates them, and its violations; the worst first
    failing: tuple[Risk | Breach, ...]  # what is behind the errors and warnings that a policy could accept
