"""What a change means: the bundles, code, tools and risks of two configurations, compared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Literal

from dshconf.base import rules
from dshconf.base.findings import Severity
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.diff import TreeChange
from dshconf.mount.config_schemas import held_at
from dshconf.mount.row_names import named, row_label
from dshconf.review.audit.model import RiskIdentity
from dshconf.review.comparison.tools import ToolNames, tool_differences
from dshconf.review.snapshots.files import FORMAT
from dshconf.review.snapshots.format_1 import is_beyond_rows, stored_title
from dshconf.review.snapshots.format_2 import could_record
from dshconf.runtime import semver
from dshconf.runtime.roles import PROGRAM_STARTERS
from dshconf.syntax.values import KeyPath, dotted, same

Aspect = Literal[
    "runtime", "platform", "env", "bundle", "package", "code", "file", "setting", "skipped", "preset", "tool", "risk"
]
Kind = Literal["added", "removed", "changed", "upgraded", "downgraded", "reordered"]
FOLLOWED = "followed"  # the status of a file that format 2 may have missed
OF_MACHINE = "of this machine"  # the status of a file or a package that another machine may lack
_PROGRAM_KEYS = (("command",), ("args",), ("cwd",), ("env", "PATH"), ("env", "PYTHONPATH"), ("env", "NODE_OPTIONS"))


class Component(NamedTuple):
    """A bundle, a package or a local file."""

    name: str
    version: str | None
    digest: str | None
    status: str = "loaded"


class RecordedRisk(NamedTuple):
    """A risk, without the lines that a snapshot would have to follow."""

    rule_id: str
    severity: Severity
    title: Message  # from a snapshot, the English text that is stored
    identity: RiskIdentity | None  # None in a snapshot of format 1

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    @property
    def format_1_title(self) -> str | None:
        """What format 1 knows it by. None for a kind of risk that it did not know."""
        return stored_title(self.identity) if self.identity else str(self.title)


@frozen
class Summary:
    runtime: str
    platform: str
    env: Mapping[str, str]
    bundles: tuple[Component, ...]
    code: tuple[Component, ...]
    tools: ToolNames
    risks: tuple[RecordedRisk, ...]
    files: tuple[Component, ...] = ()  # such as helpers, scripts and skills
    settings: Mapping[str, str] = field(default_factory=dict)  # the values of settings.yaml, by their dotted keys
    skipped: Mapping[str, str] = field(default_factory=dict)  # the patches that dsh skips, by their targets
    booted_tools: ToolNames | None = None  # as `tools`, from a boot
    format: int = FORMAT
    profile_context: bool = True  # whether its runtime shows `!!js` a profileContext
    dependencies: tuple[Component, ...] | None = None  # of plugins and servers; None if they were not recorded
    unseen: tuple[str, ...] = ()  # the rows that may load code which has no digest


@frozen
class AspectChange:
    """A change to a bundle, code, tool or risk. For a risk `name` is its rule, and `old` or `new` its English title."""

    subject: Aspect
    kind: Kind
    name: str
    old: str | None = None
    new: str | None = None
    preset: str | None = None
    severity: Severity | None = None
    title: Message = EMPTY  # for people: a risk, or the whole of a change whose `old` and `new` hold English
    label: Message = EMPTY  # for people, where `name` holds English


def what_happened(name: str | Message, kind: str) -> Message:
    return {
        "added": msg("{name} added", name=name),
        "removed": msg("{name} removed", name=name),
        "changed": msg("{name} changed", name=name),
        "upgraded": msg("{name} upgraded", name=name),
        "downgraded": msg("{name} downgraded", name=name),
        "reordered": msg("{name} reordered", name=name),
    }[kind]


def diff_summaries(old: Summary, new: Summary, changes_of_rows: Sequence[TreeChange] = ()) -> list[AspectChange]:
    """Compare what both sides have recorded."""
    if min(old.format, new.format) <= 2:
        old, new = _with_older_risks(old), _with_older_risks(new)
    if min(old.format, new.format) == 2:
        changed_rows = {row_label(change.row) for change in changes_of_rows}
        old, new = _with_secrets_of(changed_rows, old), _with_secrets_of(changed_rows, new)
    changes = [
        *_conditions(old, new),
        *component_changes("bundle", old.bundles, new.bundles),
        *_order(old.bundles, new.bundles),
        *component_changes("code", old.code, new.code),
    ]
    if (old.format == 1) == (new.format == 1):
        risks = [*_other_programs(old, new, changes_of_rows), *_risks(old.risks, new.risks)]
        changes += [*_file_changes(old, new), *_texts("setting", old.settings, new.settings)]
        changes += _texts("skipped", old.skipped, new.skipped)
        if old.booted_tools is not None and new.booted_tools is not None:
            return [*changes, *_tools(old.booted_tools, new.booted_tools), *risks]
        return [*changes, *_tools(old.tools, new.tools), *risks]
    # Format 1 knew less of the same rows and code. That we now know more of them is no change.
    if not (changes or changes_of_rows):
        return list(_risks(old.risks, new.risks, only_beyond_rows=True))
    touched = {(row_label(change.row), change.path) for change in changes_of_rows}
    old_risks, new_risks = (
        [risk for risk in side.risks if _is_comparable(risk, old, new, touched)] for side in (old, new)
    )
    tools = (tool for tool in _tools(old.tools, new.tools) if tool.kind != "changed" and tool.name[:3] != "* (")
    return [*changes, *tools, *_risks(old_risks, new_risks)]


def _with_older_risks(summary: Summary) -> Summary:
    risks = (risk for risk in summary.risks if risk.identity is None or could_record(risk.identity))
    return replace(summary, risks=tuple(risks))


def _with_secrets_of(rows: set[str], summary: Summary) -> Summary:
    """Drop the secrets of all other rows. Format 2 judged some values differently, and that is no change."""
    risks = []
    for risk in summary.risks:
        row = risk.identity.row if risk.identity else None
        if risk.rule is not rules.LITERAL_SECRET or not row or row in rows:
            risks.append(risk)
    return replace(summary, risks=tuple(risks))


def _file_changes(old: Summary, new: Summary) -> Iterator[AspectChange]:
    """Compare the dependencies and the other files, but not one that a side lacks since it could not know of it."""

    def comparable(ours: Sequence[Component], theirs: Sequence[Component]) -> list[Component]:
        names = {part.name for part in theirs}
        kept = (part for part in ours if part.name in names or part.status not in may_lack)
        return [part._replace(status="loaded") for part in kept]

    may_lack = [OF_MACHINE]
    if old.dependencies is None or new.dependencies is None:
        may_lack.append(FOLLOWED)
    else:
        before, after = comparable(old.dependencies, new.dependencies), comparable(new.dependencies, old.dependencies)
        yield from component_changes("package", before, after)
    yield from component_changes("file", comparable(old.files, new.files), comparable(new.files, old.files))


def not_compared(old: Summary, new: Summary) -> list[str]:
    """Name the programs and packages of a machine that only one side has."""
    if old.dependencies is None or new.dependencies is None:
        return []
    before, after = (*old.files, *old.dependencies), (*new.files, *new.dependencies)
    lone = {part.name for part in before} ^ {part.name for part in after}
    return sorted(part.name for part in (*before, *after) if part.name in lone and part.status == OF_MACHINE)


def _other_programs(old: Summary, new: Summary, changes_of_rows: Sequence[TreeChange]) -> Iterator[AspectChange]:
    """Yield a new risk for each row whose command line changed. The audit's own risk knows only its first word."""
    rule = rules.STARTS_PROGRAM
    known = {risk.identity for risk in old.risks}
    running = [risk.identity for risk in new.risks if risk.identity and risk.rule is rule]
    untold = {(each.row, each.preset) for each in running if each in known}
    for change in changes_of_rows:
        row = row_label(change.row), change.row.preset
        if row in untold and change.row.name in PROGRAM_STARTERS and _chooses_program(change):
            untold.remove(row)
            title = msg("{row} starts another program, or the same one in another way", row=named(change.row))
            yield _risk_change("added", RecordedRisk(rule.id, rule.severity, title, None))


def _chooses_program(change: TreeChange) -> bool:
    if change.path[:1] != ("config",):
        return False
    path = change.path[1:]
    if any(path[: len(key)] == key for key in _PROGRAM_KEYS):
        return True
    below = [key[len(path) :] for key in _PROGRAM_KEYS if key[: len(path)] == path]
    return any(not same(held_at(change.old, *key), held_at(change.new, *key)) for key in below)


def _is_comparable(risk: RecordedRisk, old: Summary, new: Summary, touched: set[tuple[str, KeyPath]]) -> bool:
    """Tell whether format 1 had a secret, or else whether its value is new: we may only have learnt to see it."""
    if risk.rule is not rules.LITERAL_SECRET or not risk.identity:
        return True
    stored = {other.format_1_title for other in (*old.risks, *new.risks) if not other.identity}
    return risk.format_1_title in stored or any(
        row == risk.identity.row and risk.identity.values[0].startswith(dotted(path)) for row, path in touched
    )


def _texts(subject: Aspect, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[AspectChange]:
    for name in {**new, **old}:
        if name not in old:
            yield AspectChange(subject, "added", name, None, new[name])
        elif name not in new:
            yield AspectChange(subject, "removed", name, old[name])
        elif old[name] != new[name]:
            yield AspectChange(subject, "changed", name, old[name], new[name])


def _conditions(old: Summary, new: Summary) -> Iterator[AspectChange]:
    yield from runtime_changes(old.runtime, new.runtime)
    if old.platform != new.platform:
        yield AspectChange("platform", "changed", "platform", old.platform, new.platform)
    yield from changed_names("env", old.env, new.env)


def changed_names(subject: Aspect, old: Mapping[str, str], new: Mapping[str, str]) -> list[AspectChange]:
    """List what differs by name alone, since the values may be secret."""
    changes = (AspectChange(subject, change.kind, change.name) for change in _texts(subject, old, new))
    return sorted(changes, key=lambda change: change.name)


def runtime_changes(old: str, new: str) -> list[AspectChange]:
    return [] if old == new else [AspectChange("runtime", _direction(old, new), "dsh", old, new)]


def _direction(old: str | None, new: str | None) -> Kind:
    before, after = semver.order(old or ""), semver.order(new or "")
    if not (before and after) or before == after:
        return "changed"
    return "upgraded" if after > before else "downgraded"


def component_changes(subject: Aspect, old: Sequence[Component], new: Sequence[Component]) -> Iterator[AspectChange]:
    before, after = ({part.name: part for part in parts} for parts in (old, new))
    for name, now in after.items():
        was = before.get(name)
        if was is None:
            yield AspectChange(subject, "added", name, None, now.version if now.status == "loaded" else now.status)
            continue
        if was.status != now.status:
            yield AspectChange(subject, "changed", name, was.status, now.status)
        if was.version != now.version and was.version and now.version:
            yield AspectChange(subject, _direction(was.version, now.version), name, was.version, now.version)
        elif was.digest != now.digest and was.status == now.status:
            yield AspectChange(subject, "changed", name, was.digest, now.digest)
    for name, was in before.items():
        if name not in after:
            yield AspectChange(subject, "removed", name, was.version)


def _order(old: Sequence[Component], new: Sequence[Component]) -> Iterator[AspectChange]:
    shared = {part.name for part in old} & {part.name for part in new}
    before, after = ([part.name for part in parts if part.name in shared] for parts in (old, new))
    if before != after:
        yield AspectChange("bundle", "reordered", "bundles", ", ".join(before), ", ".join(after))


def _tools(old: ToolNames, new: ToolNames) -> Iterator[AspectChange]:
    for preset in {**new, **old}:
        if preset and (preset in old) != (preset in new):
            yield AspectChange("preset", "added" if preset in new else "removed", preset)
        for each in tool_differences(old, new, preset):
            if each.old and each.new:
                yield AspectChange("tool", "changed", each.name, each.old, each.new, preset)
            elif each.new:
                yield AspectChange("tool", "added", each.new, preset=preset)
            elif each.old:
                yield AspectChange("tool", "removed", each.old, preset=preset)


def _risks(
    old: Sequence[RecordedRisk], new: Sequence[RecordedRisk], *, only_beyond_rows: bool = False
) -> Iterator[AspectChange]:
    has_format_1 = any(risk.identity is None for risk in (*old, *new))

    def key(risk: RecordedRisk) -> Hashable:
        return (risk.rule_id, risk.format_1_title) if has_format_1 else risk.identity

    def counts(risk: RecordedRisk) -> bool:
        if has_format_1 and risk.format_1_title is None:
            return False
        return not only_beyond_rows or is_beyond_rows(risk.rule_id, risk.format_1_title)

    def beyond(ours: Sequence[RecordedRisk], theirs: Sequence[RecordedRisk]) -> Iterator[RecordedRisk]:
        ours = list(filter(counts, ours))
        by_key = {key(risk): risk for risk in ours}
        return (by_key[extra] for extra in (Counter(map(key, ours)) - Counter(map(key, theirs))).elements())

    yield from (_risk_change("added", risk) for risk in beyond(new, old))
    yield from (_risk_change("removed", risk) for risk in beyond(old, new))


def _risk_change(kind: Kind, risk: RecordedRisk) -> AspectChange:
    old, new = (None, str(risk.title)) if kind == "added" else (str(risk.title), None)
    return AspectChange("risk", kind, risk.rule_id, old, new, severity=risk.severity, title=risk.title)
