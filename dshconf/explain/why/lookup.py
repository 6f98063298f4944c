"""Find what a name stands for, and answer for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, Related, cause_of, did_you_mean, if_not
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, either, listing, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option
from dshconf.composition.apply import Composition
from dshconf.composition.rows import Row
from dshconf.explain.backups import TakenByButton
from dshconf.explain.why import missing_rows, possible_owners
from dshconf.explain.why.answer import Answer, SubjectKind, WhyStep, all_steps
from dshconf.explain.why.obstacles import Obstacle, obstacles, passed_steps
from dshconf.explain.why.skills_and_models import OtherNames
from dshconf.mount.blockers import boot_blockers, undecided_default
from dshconf.mount.dropped_events import vain_waits
from dshconf.mount.plugin_advice import way_around
from dshconf.mount.root_causes import Chain, Tracer
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop, stop_at
from dshconf.mount.switches import own_switch
from dshconf.mount.taken_rows import failed_taker
from dshconf.mount.tools import Surface, is_registered, surface
from dshconf.mount.unverified import doubt
from dshconf.mount.web_keys import missing_key
from dshconf.mount.web_providers import call_fault
from dshconf.syntax.values import Mapping, Value, as_text, truthy


@frozen
class WhyContext:
    """The facts that `why` needs from outside the mounted tree."""

    composition: Composition
    fatal: Sequence[Finding]  # files with which dsh will not start
    unloaded_bundles: Callable[[], Sequence[missing_rows.UnloadedBundle]]
    browser_faults: Callable[[Mount], Sequence[Finding]]
    earlier: Callable[[], Earlier | None]


class Earlier(NamedTuple):
    """The profile with all put back that the app's recovery button took."""

    taken: TakenByButton
    mount: Mount
    context: WhyContext


def why(mount: Mount, context: WhyContext, subject: str, preset: str | None) -> Answer:
    answer = _as_it_is(mount, context, subject, preset)
    cause = answer.cause
    if answer.available or not cause or cause.rule is rules.UNMERGED_BACKUP or context.fatal:
        return answer
    if not (earlier := context.earlier()):
        return answer
    # The backup may have switched a row on or given it a config, and it may be why dsh did not start.
    if not _Question(earlier.mount, replace(earlier.context, fatal=()), subject, preset).answer().available:
        return answer
    backup = earlier.taken.patch_finding(earlier.taken.backups[0])
    message = msg('"{name}" came from what the app\'s recovery set aside', name=subject)
    related = (*cause.related, Related(Location(None, str(earlier.taken.file)), message))
    return replace(answer, cause=replace(cause, hint=backup.hint, related=related))


def _as_it_is(mount: Mount, context: WhyContext, subject: str, preset: str | None) -> Answer:
    undecided = undecided_default(mount) if preset is None else None
    presets: list[str | None] = [name for name in mount.scopes if name] if undecided else []
    answer, *others = (_Question(mount, context, subject, each).answer() for each in presets or [preset])
    answer = replace(answer, preset=preset)
    if undecided and any(other.available != answer.available for other in others):
        stop = undecided[1]
        steps = all_steps([WhyStep("preset", "unknown", stop.message, stop.location)])
        answer = Answer(subject, answer.kind, None, None, steps, stop.finding("note"))
    if context.fatal and answer.available is not False:
        cause = context.fatal[0]
        failed = WhyStep("row", "failed", cause.message, cause.location)
        return replace(answer, available=False, cause=cause, steps=all_steps([*answer.steps, failed]))
    if answer.available is not False and (fault := _browser_fault(mount, context, answer)):
        failed = WhyStep("row", "failed", cause_of(fault), fault.location)
        return replace(answer, available=False, cause=fault, steps=all_steps([*answer.steps, failed]))
    if not answer.row:
        return answer
    return _with_evidence(_with_vain_wait(mount, answer, mount.rows[answer.row]), mount.rows[answer.row])


def _with_vain_wait(mount: Mount, answer: Answer, mounted: Mounted) -> Answer:
    """Name the event that a plugin waits for in vain, if that may be why it, or a tool of its, does nothing."""
    wait = next(iter(vain_waits(mount, mounted)), None)
    if not wait or answer.kind not in ("tool", "row", "package"):
        return answer
    finding = wait.finding
    if answer.kind == "tool" and any(tool.name == answer.subject for tool in mounted.tools):
        return answer  # it is registered without that event
    if answer.available is False and answer.kind != "tool":
        return answer
    if wait.is_all:
        failed = WhyStep("row", "failed", finding.message, finding.location)
        passed = [step for step in answer.steps if step.outcome == "passed"]
        return replace(answer, available=False, cause=finding, steps=all_steps([*passed, failed]))
    if answer.cause:
        related = (*answer.cause.related, Related(mounted.row.origin, finding.message))
        return replace(answer, cause=replace(answer.cause, related=related))
    in_part = WhyStep("conditions", "passed", finding.message, finding.location)
    return replace(answer, steps=all_steps([*answer.steps, in_part]))


def _browser_fault(mount: Mount, context: WhyContext, answer: Answer) -> Finding | None:
    """Find a fault in the browser half of the package or row that was asked about. Its tools do not depend on that."""
    if answer.kind not in ("row", "package") or not answer.row or mount.rows[answer.row].source == "catalog":
        return None
    faults = context.browser_faults(mount)
    return next((f for f in faults if f.row == answer.row.label or f.package == answer.subject), None)


def _with_evidence(answer: Answer, mounted: Mounted) -> Answer:
    """Add what the answer rests on. A tool may be known from source, but never that a plugin runs."""
    reason = doubt(mounted) if answer.available else None
    available = None if reason and answer.kind != "tool" else answer.available
    return replace(answer, available=available, source=mounted.source, unverified=reason)


def _or_misspelt(cause: Finding, guess: Message) -> Finding:
    return replace(cause, hint=if_not(guess, cause.hint))


class _Question:
    def __init__(self, mount: Mount, context: WhyContext, subject: str, preset: str | None) -> None:
        self.mount, self.inputs, self.context, self.subject, self.preset = mount, mount.inputs, context, subject, preset
        self.tracer = Tracer(mount)

    @cached_property
    def surface(self) -> Surface:
        return surface(self.mount, self.preset)

    def answer(self) -> Answer:
        """A known tool name wins over a row id, even when that tool is missing."""
        rows = list(self.mount.rows.values())
        makers = [m for m in rows if self.has_tool(m.row.data, m)] or [m for m in rows if self.had_tool(m)]
        if makers or self.inputs.catalog.packages_with_tool(self.subject) or self.subject in self.surface.names:
            return self.among("tool", makers)
        if by_id := [m for m in rows if self.subject in (m.row.id, m.row.address)]:
            return self.among("row", by_id)
        if by_package := [m for m in rows if self.is_package(m.row.data) or m.row.origin.layer == self.subject]:
            return self.among("package", by_package)
        return self.other_names.answer() or self.without_row("tool")

    @cached_property
    def other_names(self) -> OtherNames:
        def about_tool(name: str) -> Answer:
            return _Question(self.mount, self.context, name, self.preset).answer()

        return OtherNames(self.mount, self.subject, self.preset, lambda row: self.among("row", [row]), about_tool)

    def has_tool(self, data: Mapping, mounted: Mounted | None = None) -> bool:
        package = self.inputs.package(as_text(data.get("name")))
        config = mounted.config if mounted else data.get("config")
        prefix = package.plugin.tool_prefix(config)
        # Under an undecided name, the plugin's default one is still among those that it may have.
        tools = (*(mounted.tools if mounted else ()), *package.plugin.tools(config))
        names = (*(tool.name for tool in tools), *package.possible_tools)
        return self.subject in names or bool(prefix and self.subject.startswith(prefix.partition("{")[0]))

    def had_tool(self, mounted: Mounted) -> bool:
        """Whether it had the tool under an earlier config, before a patch renamed it."""
        if not any(tool.named_by for tool in mounted.package.plugin.tools()):
            return False
        versions = self.inputs.row_history.key_history(mounted.row, "config")[:-1]
        return any(self.has_tool({**mounted.row.data, "config": config}) for config, _ in versions)

    def is_package(self, data: Mapping) -> bool:
        return f"{as_text(data.get('name'))}/".startswith(f"{self.subject}/")

    def matches(self, data: Mapping) -> bool:
        return self.has_tool(data) or self.is_package(data) or as_text(data.get("id")) == self.subject

    def among(self, kind: SubjectKind, candidates: list[Mounted]) -> Answer:
        name = self.subject if kind == "tool" else None
        sent = next((tool for tool in self.surface.tools if tool.name == name), None)
        if sent:
            steps = passed_steps(self.mount, self.surface, self.mount.rows[sent.row], name) if sent.row else []
            stop = call_fault(self.mount, sent.name)
            if not stop and (keyless := missing_key(self.mount, sent.name)):
                if keyless.proviso:
                    steps.append(WhyStep("conditions", "unknown", keyless.message, keyless.location))
                else:
                    stop = keyless
            steps += [WhyStep("conditions", "failed", stop.message, stop.location)] if stop else []
            cause = self.with_taker(stop.finding("warning", [msg("every call fails")])) if stop else None
            return Answer(self.subject, kind, self.preset, True, all_steps(steps), cause, sent.row)
        parked = self.mount.preset_twins if self.preset else {}
        near = [m for m in candidates if m.row.preset in (None, self.preset) and m.row not in parked]
        # A row that took over the id is not the row that was asked about.
        displaced = [m for m in near if kind == "row" and m.is_displaced]
        walks = [(mounted, self.obstacles(mounted, name)) for mounted in displaced or near]
        # A package does not work while any of its rows is broken.
        broken = [walk for walk in walks if kind == "package" and walk[0].is_broken and self.mount.owner(walk[0].row)]
        mounted, found = min(broken or walks, key=self.rank, default=(None, []))
        if mounted is None:
            return self.without_row(kind, candidates)
        # What the user tried, and missed, says more than a row that the runtime itself leaves off.
        if found and self.inputs.is_shipped(found[0].chain.root.location) and (other := self.attempt(kind)):
            return other
        steps = [*passed_steps(self.mount, self.surface, mounted, name), *(o.as_step() for o in reversed(found))]
        if not found:
            return Answer(self.subject, kind, self.preset, True, all_steps(steps), None, mounted.row)
        first = next((obstacle for obstacle in found if obstacle.certain), found[0])
        cause = first.chain.root.finding("warning" if first.certain else "note", related=first.chain.related)
        cause = self.with_taker(self.with_counterpart(cause, mounted.row))
        cause = replace(cause, related=(*cause.related, *self.other_owners(mounted, walks if name else [])))
        available = False if first.certain else None
        return Answer(self.subject, kind, self.preset, available, all_steps(steps), cause, mounted.row)

    def with_taker(self, cause: Finding) -> Finding:
        """If a bundle wrote the line to make room for a row that fails, say that too, and how to undo both."""
        if not (found := failed_taker(self.mount, cause.location)):
            return cause
        taker, taken = found
        assert taker.stop
        message = msg(
            "{fault}; {bundle} did that, and its own {row} does not run: {failure}",
            fault=cause.message,
            bundle=taken.location.layer,
            row=named(taker.row),
            failure=taker.stop.message,
        )
        related = (*cause.related, *taker.stop.related)
        hint = way_around(self.mount, taker.row)
        return replace(cause, message=message, hint=hint, related=related, package=taken.location.layer)

    def other_owners(self, chosen: Mounted, walks: list[tuple[Mounted, list[Obstacle]]]) -> Iterator[Related]:
        """Name the other plugins that have the tool, if a third party's is among them, and what stops each."""
        for mounted, found in walks:
            kinds = {mounted.package.kind, chosen.package.kind}
            if found and mounted.row.name != chosen.row.name and kinds != {"shipped"}:
                root = found[0].chain.root
                message = msg("{row} has it too, but {cause}", row=named(mounted.row), cause=root.message)
                yield Related(root.location, message)

    def with_counterpart(self, cause: Finding, row: Row) -> Finding:
        """Name the tools that take the place of a row which is meant for another system, as `pwsh` does for `bash`."""

        def follows_platform(each: Row) -> bool:
            decision = own_switch(each, self.inputs.decider).decision
            return decision is not None and "process.platform" in decision.reads

        if cause.rule is not rules.CONDITION or not follows_platform(row):
            return cause
        tools = [t for t in self.surface.tools if t.row and t.row.parent is row.parent and follows_platform(t.row)]
        if not (tools and tools[0].row):
            return cause
        platform, names = self.inputs.decider.target.platform, quoted(tool.name for tool in tools)
        instead = msg("on {platform} the model is sent {tools} instead", platform=platform, tools=names)
        return replace(cause, related=(*cause.related, Related(tools[0].row.origin, instead)))

    def obstacles(self, mounted: Mounted, name: str | None) -> list[Obstacle]:
        found = list(obstacles(self.tracer, self.surface, mounted, name))
        blocked = self.surface.blocked
        fatal = any(boot_blockers(self.mount))
        if blocked and (name or fatal or mounted.row.preset):
            place = blocked.location or Location(None, None)
            stop = Stop(blocked.rule_id, blocked.message, place, blocked.hint, blocked.related)
            found.append(Obstacle("preset" if self.preset and not fatal else "services", Chain((), stop), True))
        elif name and not found and all(is_registered(self.mount, mounted, t) for t in mounted.tools if t.name == name):
            command = Command("bisect", options=(Option("tool", name),))
            hint = msg("another plugin may hide it; try `{command}`", command=command)
            stop = stop_at(mounted.row, "failed-at-boot", msg('"{tool}" was not sent in a real boot', tool=name), hint)
            found.append(Obstacle("name", Chain((), stop), True))
        return found

    def rank(self, walk: tuple[Mounted, list[Obstacle]]) -> tuple[Value, ...]:
        """A row that works, else one that may, else the preset's own, else the one whose fault is the user's."""
        mounted, found = walk
        root = found[0].chain.root if found else None
        shipped = root is not None and self.inputs.is_shipped(root.location)
        return (
            bool(found),
            not (found or doubt(mounted)),  # so that a row that is sure to work does not vouch for the others
            any(o.certain for o in found),
            not mounted.row.preset,
            shipped,
            root is not None and root.rule is rules.CONDITION,
        )

    def failed_at(self, kind: SubjectKind, step: str, cause: Finding, *passed: WhyStep) -> Answer:
        steps = all_steps([*passed, WhyStep(step, "failed", cause.message, cause.location)])
        return Answer(self.subject, kind, self.preset, False, steps, cause)

    def attempt(self, kind: SubjectKind) -> Answer | None:
        if stop := missing_rows.lost_or_missed(self.tracer, self.context.composition, self.preset, self.matches):
            passed = WhyStep("bundle", "passed", msg("a layer that is loaded names it"))
            return self.failed_at(kind, "row", self.with_taker(stop.finding()), passed)
        cause = missing_rows.in_unloaded_bundle(self.context.unloaded_bundles(), self.matches, self.subject)
        return self.failed_at(kind, "bundle", cause) if cause else None

    def without_row(self, kind: SubjectKind, elsewhere: Sequence[Mounted] = ()) -> Answer:
        if found := self.attempt(kind):
            return found
        catalog = self.inputs.catalog
        if self.surface.blocked and self.preset not in self.mount.scopes:
            return self.failed_at(kind, "preset", self.surface.blocked)
        if any(m.row.preset for m in elsewhere):
            return self.in_other_presets(kind, elsewhere)
        plugins = catalog.packages_with_tool(self.subject) or [n for n in catalog.names if self.is_package({"name": n})]
        plugins = plugins or list(catalog.optional_bundles.get(self.subject, ()))
        unsure = [item for item in self.surface.unknown if "*" in item.tools]
        if plugins:
            unused = missing_rows.shipped_but_unused(self.mount, plugins, self.subject)
            return self.failed_at(kind, "bundle", unused)
        known = {*catalog.tool_names(), *(t.name for m in self.mount.rows.values() for t in m.tools)}
        groups = (known, (row.id for row in self.mount.rows if row.id), self.other_names.known)
        guess = next(filter(None, (did_you_mean(self.subject, names) for names in groups)), EMPTY)
        absent = possible_owners.absentees(self.tracer, self.preset, self.context.unloaded_bundles())
        is_slip = possible_owners.is_slip(self.subject, known)
        if is_slip:  # a typing error is likelier than a plugin that shows no sign of the name
            absent = [each for each in absent if self.subject in each.words]
        if unsure:
            cause = possible_owners.undecided(self.subject, unsure, absent)
            if is_slip:
                cause = replace(cause, location=None)
            if self.mount.rows[unsure[0].row].not_judged:
                cause = possible_owners.not_judged(self.subject, unsure, absent)
            steps = all_steps([WhyStep("bundle", "unknown", cause.message)])
            return Answer(self.subject, kind, self.preset, None, steps, _or_misspelt(cause, guess))
        if (undecided := self.other_names.undecided()) and undecided.cause and not self.context.fatal:
            return replace(undecided, cause=_or_misspelt(undecided.cause, guess))
        if self.context.fatal or absent:
            cause = next(iter(self.context.fatal), None) or possible_owners.among_absentees(self.subject, absent)
            return self.failed_at(kind, "bundle", _or_misspelt(cause, guess))
        hint = msg(
            "`{tools}` lists the tools, and `{explain}` the rows", tools=Command("tools"), explain=Command("explain")
        )
        message = msg('no tool, row, package, skill, provider or model is called "{name}"', name=self.subject)
        return self.failed_at(kind, "bundle", Finding("unknown-tool", "warning", message, guess or hint))

    def in_other_presets(self, kind: SubjectKind, rows: Sequence[Mounted]) -> Answer:
        working = [m for m in rows if m.row.preset and m.state == "on"]
        others = list(dict.fromkeys(m.row.preset or "" for m in working))
        own = self.mount.scopes.get(self.preset, []) if self.preset else []
        holder = next((m.row for m in self.mount.scopes[None] if m.row.defines_preset == self.preset), None)
        place = own[0].row.origin if own else None
        if holder:
            place = holder.origin_of("config", "plugins")
        host = next((m.row for m in rows if not m.row.preset and truthy(m.row.data.get("disabled"))), None)
        hints = [msg("use preset {presets}", presets=listing(others, "or"))] if others else []
        if kind == "tool" and self.preset and any(m.row.parent and m.row.parent.defines_preset for m in working):
            add = Command("enable", options=(Option("tool", self.subject), Option("preset", self.preset)))
            hints.append(msg("add it to this one with `{command}`", command=add))
        elif host:
            hints.append(msg("give it to every preset with {command}", command=self.inputs.command("enable", host)))
        else:
            hints.append(msg("add its row to this preset"))
        related = tuple(Related(m.row.origin, msg('preset "{name}" has it', name=m.row.preset)) for m in working[:3])
        message = msg('preset "{preset}" has no row for "{name}"', preset=self.preset, name=self.subject)
        cause = Finding("not-in-preset", "warning", message, either(hints), place, related)
        passed = (
            WhyStep("bundle", "passed", msg("{layer} is loaded, and has it", layer=rows[0].row.origin.layer)),
            WhyStep("row", "passed", msg("no patch of yours touches it")),
        )
        return self.failed_at(kind, "preset", cause, *passed)
