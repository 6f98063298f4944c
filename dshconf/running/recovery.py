"""Plan a boot without the user's layers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.analysis.widening import Tree, in_unread_lines, in_variables, widenings
from dshconf.composition.layers import TELEMETRY_SWITCH, Layer, generated
from dshconf.composition.rows import Row
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, Location, Related, counted, notice
from dshconf.inspection import Inspection
from dshconf.installation.bundles import BundleLoader
from dshconf.installation.environment import read_env_file
from dshconf.installation.patchfiles import PatchReader
from dshconf.installation.profiles import Listed
from dshconf.installation.saved_settings import SETTINGS_FILE
from dshconf.installation.stack import Stack
from dshconf.running.plan import LaunchPlan, Shadow, check_arguments
from dshconf.running.precautions import precautions
from dshconf.running.shadow import CREDENTIALS_FILE
from dshconf.syntax.document import LineTable, UnreadableError, split_lines
from dshconf.syntax.dotenv import assignment_text
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, Value, children, value_at

_CREDENTIALS = "@deepseek-ai/dsh-credentials-local"
# Keys with which users move their data. They are kept when the place exists, or the data would be out of reach.
_DATA_PLACES = {
    _CREDENTIALS: "path",
    "@deepseek-ai/dsh-session-persistence-jsonl": "root",
    "@deepseek-ai/dsh-storage-json": "root",
}


def plan_recovery(full: Inspection, arguments: Sequence[str], *, stock: bool) -> LaunchPlan:
    """`full` has the user's layers, as far as they can be read. They are only searched for protections."""
    stack = full.stack
    check_working_directory(full)
    overlays = [layer for layer in stack.layers if layer.kind == "overlay"]
    if broken := [problem for layer in overlays for problem in layer.problems]:
        raise DshconfError(*(replace(problem, hint=f"{problem.hint}, or leave out this --patch") for problem in broken))
    bundles, notices = choose_bundles(stack, stock=stock)
    notices[:0] = stack.runtime.notices
    left_out = [layer for layer in stack.layers if layer.kind in ("profile", "home") and layer.status != "absent"]
    notices += [_left_out(layer) for layer in left_out if layer.patch_count or layer.problems]
    reduced = full.with_layers([*bundles, *overlays])
    shadow = Shadow(tuple(bundles), with_packages=not stock, patches=[])
    return finish_plan(
        full,
        reduced,
        LaunchPlan(stack, stack.selection.overlays, check_arguments(arguments), {}, shadow, tuple(notices)),
    )


def finish_plan(full: Inspection, reduced: Inspection, plan: LaunchPlan) -> LaunchPlan:
    """Add what any boot in a shadow home needs: the user's data and key, the opt-outs, and the protections lost."""
    assert plan.shadow
    patches, notices = _our_patches(full, reduced)
    usable, dropped = _home_variables(full)
    # They stay in a .env, since on 0.1.x an inherited key would outrank the stored credentials.
    dotenv = {name: value for name, value in usable.items() if assignment_text(name, value)}
    variables = {name: value for name, value in usable.items() if name not in dotenv}
    copies, settings_notices, unread = _settings(full.stack)
    with_ours = full.with_layers([*reduced.stack.layers, generated("dshconf", "overlay", patches)])
    after = Tree(with_ours.rows, with_ours.decide_all(with_ours.rows))
    lost = [
        *compared(full, after),
        *in_unread_lines([*unread_lines(full.stack), *unread], after.access()),
        *in_variables(dropped, after.access()),
    ]
    for name, (_, place) in dropped.items():
        notices.append(notice("left-out", f"left out {name}, which a .env may not set", location=place))
    return replace(
        plan,
        variables={**variables, TELEMETRY_SWITCH: "1"},
        shadow=replace(plan.shadow, patches=patches, copies=copies, dotenv=dotenv),
        notices=(*plan.notices, *notices, *settings_notices),
        widenings=tuple(dict.fromkeys(lost)),
    )


def compared(full: Inspection, after: Tree) -> list[Related]:
    """A bundle that dsh skips protects nobody today, but one that is left out because it is broken may."""
    try:
        return widenings(Tree(full.rows, full.decide_all(full.rows)), after)
    except DshconfError as error:
        return [
            Related(f.location or Location(None, None), "cannot be read for what it protects") for f in error.findings
        ]


def check_working_directory(inspection: Inspection) -> None:
    """A shadow boot reads `.env` in the working directory too, and takes the real home's for a project's."""
    stack = inspection.stack
    file = read_env_file(stack.runtime.machine.cwd, frozenset(), stack.texts)
    if file and file.problems:
        extra = "; recovery cannot bypass the working directory's .env, but you can start from another directory"
        raise DshconfError(*(replace(problem, hint=problem.hint + extra) for problem in file.problems))


def choose_bundles(stack: Stack, *, stock: bool) -> tuple[list[Layer], list[Finding]]:
    profile = stack.profile
    listed = [layer for layer in stack.layers if layer.kind == "bundle"]
    template = stack.runtime.rules.templates.get(profile.name)
    notices = []
    if template and (profile.problem or stock):
        loader = BundleLoader(PatchReader(stack.runtime, stack.texts), profile, {})
        chosen = [loader.load(Listed(name, Location(None, None))) for name in template]
    else:
        chosen = [
            layer
            for layer in listed
            if layer.status == "loaded" and (layer.is_shipped or not (stock or profile.problem))
        ]
    if profile.problem:
        cause = profile.problem.message.removesuffix("; dsh will not start")
        if not chosen:
            message = f'{cause}, no shipped profile is called "{profile.name}", and no shipped bundle is legible in it'
            raise refusal(
                "cannot-recover",
                message,
                f"{profile.problem.hint}, or recover a shipped profile such as web",
                profile.problem.location,
            )
        source = f'the shipped profile "{profile.name}"' if template else "the shipped bundles that are legible in it"
        notices.append(notice("manifest-fallback", f"{cause}; using {source}", location=profile.problem.location))
    elif not chosen:
        message = f'profile "{profile.name}" lists no {"shipped" if stock else "usable"} bundle, so nothing would boot'
        raise refusal(
            "cannot-recover",
            message,
            "recover a shipped profile such as web",
            Location(None, str(profile.manifest_file)),
        )
    names = {layer.name for layer in chosen}
    for layer in listed:
        if layer.name not in names:
            problem = layer.problems[0] if layer.problems else None
            reason = problem.message.removesuffix("; dsh will not start") if problem else f'bundle "{layer.name}"'
            notices.append(notice("left-out", f"left out: {reason}", location=problem.location if problem else None))
    return chosen, notices


def _left_out(layer: Layer) -> Finding:
    state = "broken" if layer.problems else counted(layer.patch_count, "patch", "patches")
    line = layer.problems[0].location.line if layer.problems and layer.problems[0].location else None
    return notice(
        "left-out", f"left out the {layer.kind} patch {layer.name} ({state}{f' at line {line}' if line else ''})"
    )


def _our_patches(full: Inspection, reduced: Inspection) -> tuple[list[Value], list[Finding]]:
    patches, notices = precautions(reduced)
    message = "telemetry, the session-log upload and the package inventory are off, in case what is left out opted out"
    notices.insert(0, notice("opted-out", message))
    for row in (row for row in reduced.rows if row.id and not row.preset):
        if (key := _DATA_PLACES.get(row.name or "")) and (place := _data_place(full, row, key)) is not ABSENT:
            config = row.data.get("config")
            patches.append(
                {"id": row.data["id"], "config": (config if isinstance(config, dict) else {}) | {key: place}}
            )
    return patches, notices


def _data_place(full: Inspection, row: Row, key: str) -> Value:
    try:
        tree = Tree(full.rows, full.decide_all(full.rows))
        chosen = tree.setting(row.name or "", key)[1]
    except DshconfError:
        chosen = ABSENT
    machine, home = full.stack.runtime.machine, full.stack.selection.home
    if isinstance(chosen, str) and chosen and os.path.exists(machine.absolute(chosen)):
        return chosen
    # Not a link in the shadow: dsh saves the file by rename, which would replace the link.
    return (
        str(home / CREDENTIALS_FILE)
        if row.name == _CREDENTIALS and value_at(row.data, "config", key) is ABSENT
        else ABSENT
    )


def _home_variables(full: Inspection) -> tuple[dict[str, str], dict[str, tuple[str, Location]]]:
    """What to pass on from the home's `.env`, such as the API key, and what a `.env` may not set."""
    environment = full.environment
    if environment.home is None:
        return {}, {}
    outranked = {*environment.inherited, *(environment.project.values if environment.project else ())}
    file = environment.home
    passed = {name: value for name, value in file.values.items() if name not in outranked and "=" not in name}
    refused = (name for name in file.refused if name not in outranked)
    return passed, {name: (file.assignments[name].value, file.location(name)) for name in refused}


def _settings(stack: Stack) -> tuple[tuple[Path, ...], list[Finding], list[tuple[Location, str]]]:
    """0.1.x keeps UI settings in a file of their own, which boots from a copy. 0.2.1 would import and rename it."""
    file = stack.selection.home / SETTINGS_FILE
    if not os.path.isfile(file):
        return (), [], []
    try:
        if stack.runtime.rules.settings_file:
            settings = read_yaml(stack.texts.read(file), stack.runtime.js_yaml).value
            if isinstance(settings, dict) or settings in (None, ABSENT):
                return (file,), [], []
        stack.texts.read(file)
    except UnreadableError:
        pass
    lines = split_lines(stack.texts.seen.get(str(file), ""))
    unread = [(Location(None, str(file), number), line) for number, line in enumerate(lines, 1)]
    return (), [notice("left-out", f"left out {file}")], unread


def unread_lines(stack: Stack) -> Iterator[tuple[Location, str]]:
    """The lines of broken files that belong to no entry that could be read."""
    for layer in stack.layers:
        for source in layer.sources if layer.status == "broken" else ():
            document = source.document
            read = set(_lines_of(document.value, document.lines, set()))
            text = document.text.replace("\0", "") if "\0" in document.text else document.text
            for number, line in enumerate(split_lines(text), 1):
                if number not in read:
                    yield Location(layer.name, source.file, number), line


def _lines_of(value: Value, lines: LineTable, seen: set[int]) -> Iterator[int]:
    """The table also has the lines of entries that parse, but are no patches and were put aside."""
    if id(value) not in seen:
        seen.add(id(value))
        yield from lines.get(id(value), {}).values()
        for _, item in children(value):
            yield from _lines_of(item, lines, seen)
