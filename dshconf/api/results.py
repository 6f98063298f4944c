"""What the API answers with. These are plain values, already masked, that mirror the JSON of the commands.

Values of a configuration are those of JSON. A `!!js` expression is `{"__jsExpr": "..."}`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dshconf import rules


@dataclass(frozen=True, kw_only=True)
class Location:
    """A line of a file, from 1. `layer` is a bundle's package name, or a patch file's path."""

    layer: str | None
    file: str | None
    line: int | None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file or self.layer, self.line) if part)


@dataclass(frozen=True, kw_only=True)
class Related:
    """Another place that is involved in a finding."""

    location: Location
    message: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What is wrong and what dsh will do about it, and in `hint` the next step. Match on `rule`, not on the texts."""

    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    hint: str
    location: Location | None
    related: tuple[Related, ...]

    def __str__(self) -> str:
        return f"{f'{self.location}: ' if self.location else ''}{self.message}{f' ({self.hint})' if self.hint else ''}"


class Error(Exception):
    """dshconf could not answer, or refused. `findings` holds the reasons."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a check or an audit found. `notices` say what it could not see.

    After a check, `unverified` holds the ids of the rows that only a boot can judge.
    """

    findings: tuple[Finding, ...]
    notices: tuple[Finding, ...]
    unverified: tuple[str, ...] = field(default=(), compare=False)

    @property
    def ok(self) -> bool:
        """True where the command exits with 0: there is no error, no warning and nothing that was not judged."""
        return all(finding.severity == "note" and finding.rule != rules.NOT_JUDGED.id for finding in self.findings)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One value of a row, and who set it. `overridden` runs from oldest to newest."""

    path: tuple[str | int, ...]
    value: Any
    origin: Location
    overridden: tuple[Setting, ...]


@dataclass(frozen=True, kw_only=True)
class Dropped:
    """A value that was lost when the patch at `by` replaced what held it."""

    path: tuple[str | int, ...]
    value: Any
    origin: Location
    by: Location


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One row, and where each of its values comes from."""

    id: str | None
    name: str | None
    preset: str | None
    state: Literal["on", "off", "replaced", "error", "unknown"]
    origin: Location
    values: tuple[Setting, ...]
    dropped: tuple[Dropped, ...]


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference between rows. With an empty `path`, a whole row was added, removed or moved."""

    kind: Literal["added", "removed", "changed", "moved"]
    id: str | None
    preset: str | None
    path: tuple[str | int, ...]
    old: Any
    new: Any
    origin: Location


@dataclass(frozen=True, kw_only=True)
class SummaryChange:
    """A change to a bundle, code, tool or risk. For a risk `name` is its rule, and `old` or `new` its title."""

    subject: Literal["runtime", "platform", "env", "bundle", "code", "preset", "tool", "risk"]
    kind: Literal["added", "removed", "changed", "upgraded", "downgraded", "reordered"]
    name: str
    old: str | None
    new: str | None
    preset: str | None
    severity: Literal["error", "warning", "note"] | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """All that `dshconf diff` prints."""

    summary_changes: tuple[SummaryChange, ...]
    changes: tuple[Change, ...]
    notices: tuple[Finding, ...]

    @property
    def same(self) -> bool:
        """True where the command exits with 0: nothing differs."""
        return not (self.summary_changes or self.changes)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool that the model is sent, the row that registers it, and how that is known."""

    name: str
    row: str | None
    source: Literal["catalog", "source", "boot"] = field(default="catalog", compare=False)


@dataclass(frozen=True, kw_only=True)
class Tools:
    """The tools that the model is sent. The list is whole only if no row is `unknown`, which takes a boot to tell."""

    preset: str | None
    tools: tuple[Tool, ...]
    unknown: tuple[str, ...]
    blocked: Finding | None
    notices: tuple[Finding, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools)


@dataclass(frozen=True, kw_only=True)
class Step:
    """One of the conditions that a tool must meet."""

    name: str
    status: Literal["passed", "failed", "unknown", "skipped"]
    message: str
    location: Location | None


@dataclass(frozen=True, kw_only=True)
class Why:
    """Why a tool is there or not. `available` is None where only a boot can tell."""

    available: bool | None
    steps: tuple[Step, ...]
    cause: Finding | None
    notices: tuple[Finding, ...]
    source: Literal["catalog", "source", "boot"] | None = field(default=None, compare=False)
