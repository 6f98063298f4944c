"""The profiles of a home, a new one, and the overview of a bare `dshconf`."""

from __future__ import annotations

from dshconf.base.messages import EMPTY, joined, listing, msg, plural, say
from dshconf.base.remedies import DshCommand
from dshconf.composition.layers import SCOPE
from dshconf.operations.profiles import Created, Listing, Listings, Overview
from dshconf.report.findings import severity_count
from dshconf.report.presenter import Presenter
from dshconf.report.shell import shell_words
from dshconf.report.terminal import Line, Span, Style, joint, table
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.installation import Runtime

_MOST_BUNDLES = 5


def profiles_text(found: Listings, show: Presenter) -> list[Line]:
    rows: list[Line] = [[Span(title, "dim") for title in (say("profile"), say("kind"), say("health"), say("bundles"))]]
    for item in found.profiles:
        kind = say("shipped") if item.exists else say("shipped, not created")
        names = [name.removeprefix(SCOPE) for name in item.bundles]
        bundles = joined(names) if len(names) <= _MOST_BUNDLES else listing(names, limit=_MOST_BUNDLES)
        rows.append([Span(item.name, "bold"), kind if item.shipped else say("own"), _health(item), show.text(bundles)])
    return table(rows)


def _health(item: Listing) -> Span:
    if item.health == "broken":
        return Span(say("broken"), "red")
    if item.health == "unchecked":
        return Span(say("unchecked"), "dim")
    errors = severity_count("error", item.errors) if item.errors else EMPTY
    found = joined([errors, severity_count("warning", item.warnings) if item.warnings else EMPTY])
    if item.unverified:
        rows = plural("{count} row not judged", "{count} rows not judged", len(item.unverified))
        found = joined([found or msg("no findings"), rows])
    style: Style = "red" if item.errors else "yellow"
    return Span(found.render(), style) if found else Span(say("ok"), "green")


def new_text(new: Created, show: Presenter) -> list[Line]:
    details: list[Line] = [
        ["  " + say("folder"), str(new.directory)],
        ["  " + say("bundles"), ", ".join(new.bundles) or say("none")],
    ]
    if new.created:
        details.append(
            ["  " + say("start it"), show.hint(msg("{command}", command=DshCommand(("--profile", new.name))))]
        )
        title = say("created profile {profile} from {source}", profile=new.name, source=new.source)
    else:
        title = say("would create profile {profile} from {source}", profile=new.name, source=new.source)
    return [[Span(title, "bold")], *table(details)]


def overview_text(found: Overview, show: Presenter, first_steps: dict[str, str]) -> list[Line]:
    """Say what was found, and the `first_steps` to try, on a broken profile or else on the one in use."""
    broken = found.broken
    names = (say("{profile} (will not start)", profile=name) if name in broken else name for name in found.profiles)
    home = str(found.home) if found.home_exists else say("{home} (not created yet)", home=found.home)
    facts: list[Line] = [
        [Span(say("runtime"), "dim"), _described(found.runtime)],
        [Span(say("home"), "dim"), home],
        [Span(say("profiles"), "dim"), ", ".join(names)],
    ]
    if found.in_use:
        facts.append([Span(say("in use"), "dim"), found.in_use])
    for other in found.other_runtimes:
        use = say("choose it with --runtime")
        if other.path == found.desktop_runtime.path:
            use = say("used for the profile {profile}", profile=DESKTOP_PROFILE)
        facts.append([Span(say("other runtime"), "dim"), _described(other) + joint("; ") + use])
    for folder in found.other_homes:
        facts.append([Span(say("other home"), "dim"), say("{home}; choose it with --home", home=folder)])
    example = broken[0] if broken else found.in_use or "web"
    tries: list[Line] = []
    for step, text in first_steps.items():
        words = [example if word == "PROFILE" else word for word in step.split()]
        tries.append(["  " + shell_words([*show.wording.program, *words]), Span(text, "dim")])
    return [*table(facts), [], [say("Try:")], *table(tries)]


def _described(runtime: Runtime) -> str:
    version, path = runtime.version, str(runtime.path)
    if runtime.app:
        return say("dsh {version} of {app} at {path}", version=version, app=runtime.app.name, path=path)
    return say("dsh {version} at {path}", version=version, path=path)
