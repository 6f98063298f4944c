"""The plan of a launch, and the question before a boot that widens something."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, listing, msg, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command
from dshconf.base.results import INLINE, result
from dshconf.report.encoding import result_of
from dshconf.report.findings import excerpt, label, next_line
from dshconf.report.presenter import Presenter
from dshconf.report.shell import shell_words
from dshconf.report.terminal import Line, Span, joint, table
from dshconf.rescue.launch.plan import LaunchPlan
from dshconf.review.comparison.widening import Kind, Widening
from dshconf.syntax.values import Mapping, Value

_KINDS: dict[Kind, Message] = {
    "tool": msg("tool"),
    "row": msg("row"),
    "code": msg("code"),
    "host": msg("host"),
    "upload": msg("upload"),
    "permission": msg("permission"),
    "unknown": msg("unknown"),
}


@result(location=INLINE)
class KeptPatch(NamedTuple):
    location: Location
    patch: Mapping


@result(location=INLINE)
class ShownWidening(NamedTuple):
    location: Location | None  # the line that had restricted it
    message: Message
    kind: Kind
    subject: str


@result()
class DryRun(NamedTuple):
    command: list[str]
    shadow: bool
    layers: list[str]
    environment: dict[str, str]
    patches: list[Mapping]
    kept: list[KeptPatch]
    notices: tuple[Finding, ...]
    widenings: list[ShownWidening]  # the restrictions that cannot be carried over
    carried: list[ShownWidening]  # what would be allowed without those that are


@result_of(LaunchPlan)
def _dry_run(plan: LaunchPlan, show: Presenter) -> DryRun:
    def listed(widenings: Iterable[Widening]) -> list[ShownWidening]:
        return [ShownWidening(each.location, each.message, each.kind, each.subject) for each in widenings]

    return DryRun(
        command=show.value(plan.command(_home(plan))),
        shadow=plan.shadow is not None,
        layers=[layer.name for layer in plan.layers],
        environment=_variables(plan, show),
        patches=show.json([*plan.carried.patches, *plan.shadow.patches]) if plan.shadow else [],
        kept=[KeptPatch(place, show.json(patch)) for place, patch in _kept(plan)],
        notices=plan.notices,
        widenings=listed(plan.carried.widenings),
        carried=listed(plan.carried.prevented),
    )


def _home(plan: LaunchPlan) -> Path:
    return Path("<shadow>", "home") if plan.shadow else plan.stack.selection.home


def _kept(plan: LaunchPlan) -> list[tuple[Location, Value]]:
    return [
        (Location(layer.name, source.file, source.document.line_of(number)), patch)
        for layer in (plan.shadow.kept if plan.shadow else ())
        for source in layer.sources
        for number, patch in enumerate(source.document.value)
    ]


def _variables(plan: LaunchPlan, show: Presenter) -> Mapping:
    added = plan.added_variables(_home(plan))
    return {
        name: show.value(value, (name,) if name.startswith("DSH_") else ("env", name)) for name, value in added.items()
    }


def _by_line(widenings: Iterable[Widening], show: Presenter) -> dict[Location | None, list[str]]:
    messages: dict[Location | None, list[str]] = {}
    for widening in widenings:
        said = messages.setdefault(widening.location, [])
        if show.text(widening.message) not in said:
            said.append(show.text(widening.message))
    return messages


def _carried(plan: LaunchPlan, show: Presenter) -> list[str]:
    subjects: dict[Location | None, dict[tuple[Kind, str], None]] = {}
    for each in plan.carried.prevented:
        subjects.setdefault(each.location, {})[each.kind, each.subject] = None
    return [
        (show.place(place) if place else say("not in your profile"))
        + "  "
        + listing(f"{_KINDS[kind].render()} {name}" for kind, name in names).render()
        for place, names in subjects.items()
    ]


def plan_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    run = _dry_run(plan, show)
    sections = [
        (say("runtime"), [f"dsh {plan.stack.runtime.version}"]),
        (say("home"), [plan.home_description.render()]),
        (say("layers"), run.layers),
        (say("kept"), [f"{show.place(place)}  {show.inline(patch, limit=80)}" for place, patch in _kept(plan)]),
        (say("carried"), _carried(plan, show)),
        (say("then"), [show.inline(patch, limit=200) for patch in plan.shadow.patches] if plan.shadow else []),
        (say("environment"), [f"{name}={value}" for name, value in run.environment.items()]),
        (say("command"), [shell_words(run.command)]),
    ]
    return table([[Span("" if n else title, "dim"), item] for title, items in sections for n, item in enumerate(items)])


def widenings_text(plan: LaunchPlan, show: Presenter) -> list[Line]:
    message = say("these restrictions of yours cannot be carried over, so this boot may allow more than you did")
    lines: list[Line] = [[label("warning", "protection-left-out"), joint(": "), message]]
    for place, said in _by_line(plan.carried.widenings, show).items():
        if place is None or place.file is None:
            lines += [[Span("  --> ", "dim"), sentence] for sentence in said]
            continue
        lines += [[Span("  --> ", "dim"), f"{place.file}:{place.line}  {sentence}"] for sentence in said]
        lines += excerpt(place, show, context=False)
    if any(each.is_guess for each in plan.carried.widenings):
        step = msg("correct what has no effect; `{command}` says what is wrong with it", command=Command("check"))
        lines.append(next_line(show.hint(step)))
    return lines
