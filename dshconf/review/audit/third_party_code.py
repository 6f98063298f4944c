"""Code that runs at boot and is not dsh's own."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Location
from dshconf.base.messages import Message, listing, msg, plural
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import Command
from dshconf.composition.layers import SCOPE, Layer
from dshconf.composition.patches import file_url
from dshconf.composition.rows import Row, children_path, own_data
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.version_gate import FILE_NAME
from dshconf.mount.config_schemas import held_at
from dshconf.mount.expressions.decide import expressions_in
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.plugins.entry_points import split_specifier
from dshconf.review.audit.deployment import Deployment, key_of_row, unknown_fact
from dshconf.review.audit.expression_access import REACHES, reaches
from dshconf.review.audit.model import Fact, Risk
from dshconf.runtime import roles
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.values import ABSENT, JS_KEY, as_text, dotted, value_at

PROGRAM_KEY = lazy_pattern(r"(?:[a-z]Command|executable|(?:shell|pwsh|bootstrap)Path|shell\.path)$")
_COMMAND_KEYS = ("command", "args", "cwd", "env")


def is_local(name: str) -> bool:
    return name.startswith(("file:", ".", "/")) or name[1:3] in (":\\", ":/")


def foreign_code(deployment: Deployment) -> Iterator[Fact | Risk]:
    yield from _bundles(deployment)
    for mounted in deployment.enabled:
        yield from _plugin(mounted)
        yield from _chosen_programs(deployment, mounted)
    for mounted in deployment.of(*roles.HOOK_RUNNERS):
        yield from _hooks(deployment, mounted)
    for mounted in deployment.of(*roles.PROGRAM_STARTERS):
        yield from _program(deployment, mounted)
    yield from _expressions(deployment)
    yield from _exemptions(deployment)


def _bundles(deployment: Deployment) -> Iterator[Fact | Risk]:
    for layer in deployment.mount.inputs.stack.layers:
        if not layer.bundle or layer.is_shipped:
            continue
        name, listed = layer.name, layer.bundle.listed_at
        if layer.status == "loaded":
            yield Fact("code", msg("bundle {bundle}", bundle=name), kind="bundle", name=name)
            if _is_hardening(layer):
                continue
            title = msg('bundle "{bundle}" is not part of dsh, and can change any row', bundle=name)
            hint = msg("see what it changes with `{command}`", command=Command("diff"))
            yield Risk("third-party-bundle", title, listed, hint, package=name, values=(name,))
        elif layer.bundle.found is None:
            title = msg('bundle "{bundle}" is listed but not installed, so this audit leaves it out', bundle=name)
            hint = msg("install it, or run `{command}`", command=Command("bundle remove", (name,)))
            yield unknown_fact("code", msg("bundle {bundle} is not installed", bundle=name))
            yield Risk("undecided", title, listed, hint, package=name, values=("bundle", name))


def _is_hardening(layer: Layer) -> bool:
    """Tell whether a bundle has the very patch of dshconf's own `hardened`, which only restricts."""
    if layer.name != "dshconf-hardened":
        return False
    own = (data_dir("bundles") / "hardened" / PATCH_FILE).read_text(encoding="utf-8")
    return [source.document.text.splitlines() for source in layer.sources] == [own.splitlines()]


def _plugin(mounted: Mounted) -> Iterator[Fact | Risk]:
    row, kind, name = mounted.row, mounted.package.kind, mounted.row.name or ""
    if not (mounted.is_foreign or name in roles.INCLUDE_PLUGINS):
        return
    place = row.origin_of("name")
    if name in roles.INCLUDE_PLUGINS:
        title = msg("{row} includes further rows from a file, which this audit leaves out", row=named(row))
        yield unknown_fact("code", msg("the rows that {row} includes", row=named(row)))
        hint, config = msg("insert those rows with a patch instead"), row.data.get("config")
        yield Risk("undecided", title, place, hint, row, values=("include",), evidence=config)
    elif is_local(name):
        file = last_part(name)
        yield Fact("code", msg("file {file}", file=file), kind="file", name=file)
        risk = _runs("local-code", row, msg("the local file {file}", file=file), file)
        yield replace(risk, evidence=_as_written(name, place))
    elif name and not (kind == "missing" and name.startswith(SCOPE)):
        package = split_specifier(name)[0]
        if kind == "copy":
            yield Fact("code", msg("profile's own copy of {package}", package=package))
            code, sort = msg("the profile's own copy of {package}", package=package), "copy"
        else:
            yield Fact("code", msg("package {package}", package=package), kind="package", name=package)
            code, sort = msg("the package {package}", package=package), "package"
        yield replace(_runs("third-party-code", row, code, sort, package), package=package)


def _runs(rule: str, row: Row, code: Message, *values: str) -> Risk:
    title = msg("{row} runs {code}", row=named(row), code=code)
    message = msg("{row} runs {code}, with dsh's own rights and outside the sandbox", row=named(row), code=code)
    return Risk(rule, title, row.origin_of("name"), msg("review its code"), row, message, values=values)


def _as_written(name: str, place: Location) -> str:
    """Return a local plugin's path from the patch that names it, which is the same in every checkout."""
    if not (name.startswith("file:") and place.file):
        return name
    return posixpath.relpath(name.removeprefix("file:"), file_url(os.path.dirname(place.file)).removeprefix("file:"))


def _program(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, command = mounted.row, deployment.setting(mounted, "command")
    if value_at(mounted.config, "transport") == "streamable-http" or not (command.doubt or command.written):
        return
    name = None if command.decision else "".join(as_text(command.value).split()[:1])
    fact, program = _program_words(row, name)
    yield fact
    title = msg("{row} starts {program}", row=named(row), program=program)
    message = msg(
        "{row} starts {program}, with dsh's own rights and outside the sandbox", row=named(row), program=program
    )
    values = ("expression",) if name is None else ("written", name)
    evidence = {key: value for key in _COMMAND_KEYS if (value := held_at(row.data, "config", key)) is not ABSENT}
    hint = msg("review it, and pin its version")
    yield Risk("starts-program", title, command.location, hint, row, message, values=values, evidence=evidence)


def _program_words(row: Row, name: str | None) -> tuple[Fact, Message]:
    """Return a program's line of the summary, and what a sentence calls it.

    It has no `name` if an expression gives that, since it may be a path of this machine, or a secret.
    """
    row_id = row.id or msg("no id")
    if name is None:
        fact = Fact("code", msg("program that an expression names ({id})", id=row_id))
        return fact, msg("the program that an expression names")
    return Fact("code", msg("program {name} ({id})", name=name, id=row_id)), msg("the program {name}", name=name)


def _hooks(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, setting = mounted.row, deployment.setting(mounted, "configPath")
    file = msg("a file that an expression names") if setting.decision else last_part(as_text(setting.value))
    yield Fact("code", msg("hooks in {file} ({id})", file=file, id=row.id or msg("no id")))
    title = msg("{row} runs the shell commands of the hooks in {file}", row=named(row), file=file)
    message = msg("{row} runs the shell commands of the hooks in {file}, unasked", row=named(row), file=file)
    yield setting.risk("starts-program", title, msg("review that file"), "hooks", message=message)


def _chosen_programs(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    """Report a program that takes the place of dsh's own choice, such as the shell of a terminal."""
    row = mounted.row
    if mounted.package.kind != "shipped" or row.name in (*roles.PROGRAM_STARTERS, roles.SANDBOX_RUNNER):
        return
    if deployment.mount.inputs.is_as_shipped(row) and not mounted.saved:
        return
    for path in () if children_path(row.data) else deployment.paths(mounted):
        if PROGRAM_KEY.search(dotted(path)) and not deployment.mount.inputs.is_shipped(mounted.origin_of(*path)):
            setting = deployment.setting(mounted, *path)
            fact, program = _program_words(row, None if setting.decision else last_part(as_text(setting.value)))
            yield fact
            title = msg("{key} makes it start {program}", key=setting.named, program=program)
            yield setting.risk("starts-program", title, msg("review it"), "key", dotted(path))


def last_part(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _expressions(deployment: Deployment) -> Iterator[Fact | Risk]:
    inputs, alarming = deployment.mount.inputs, 0
    for row, mounted in deployment.mount.rows.items():
        if inputs.is_as_shipped(row):
            continue
        # A row's `disabled` runs even if it then switches the row off.
        keys = ("disabled",) if mounted.state == "off" else ("disabled", "config")
        for path, expression in expressions_in({key: own_data(row).get(key) for key in keys}):
            if inputs.is_shipped(place := row.origin_of(*path)):
                continue
            if kinds := reaches(as_text(expression[JS_KEY]), inputs.decider.decide(expression)):
                alarming += 1
                reached = listing(REACHES[kind] for kind in kinds)
                title = msg("the expression in {key} reaches for {things}", key=key_of_row(path, row), things=reached)
                message = msg("{risk}; it runs at boot, with dsh's own rights and outside the sandbox", risk=title)
                hint = msg("review it, or pass its result in through an environment variable")
                values = (dotted(path), *kinds)
                yield Risk("reaching-expression", title, place, hint, row, message, values=values, evidence=expression)
    if alarming:
        text = plural(
            "{count} !!js expression that can reach beyond the configuration",
            "{count} !!js expressions that can reach beyond the configuration",
            alarming,
        )
        yield Fact("code", text, True)


def _exemptions(deployment: Deployment) -> Iterator[Risk]:
    stack = deployment.mount.inputs.stack
    file = stack.profile.directory / FILE_NAME
    for key, versions in stack.exemptions.items():
        if stack.runtime.version in versions:
            title = msg("{file} waives the version gate for {package}", file=FILE_NAME, package=key)
            message = msg("{risk}, so it runs on a dsh that its author may have excluded", risk=title)
            place = Location(None, str(file), stack.texts.json_line(file, key))
            hint, package = msg("update it and remove the waiver"), key.rpartition("@")[0]
            yield Risk("waived-version-gate", title, place, hint, None, message, package=package, values=(key,))
