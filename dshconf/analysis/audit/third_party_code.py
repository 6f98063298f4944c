"""Code that runs at boot and is not dsh's own."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator

from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.expression_access import REACHES, reaches
from dshconf.analysis.audit.model import Fact, Risk
from dshconf.analysis.config_schemas import held_at
from dshconf.analysis.expressions.decide import expressions_in
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.composition.layers import SCOPE, Layer
from dshconf.composition.patches import file_url
from dshconf.composition.rows import children_path, own_data
from dshconf.findings import Location, counted
from dshconf.hints import Command, phrase
from dshconf.installation.data import data_dir
from dshconf.installation.home.profiles import PATCH_FILE
from dshconf.installation.home.version_gate import FILE_NAME
from dshconf.installation.packages.entry_points import split_specifier
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, JS_KEY, as_text, dotted, value_at

_OUTSIDE = ", with dsh's own rights and outside the sandbox"
PROGRAM_KEY = re.compile(r"(?:[a-z]Command|executable|(?:shell|pwsh|bootstrap)Path|shell\.path)$")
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
        listed = layer.bundle.listed_at
        if layer.status == "loaded":
            yield Fact("code", f"bundle {layer.name}", kind="bundle")
            if _is_hardening(layer):
                continue
            title = f'bundle "{layer.name}" is not part of dsh, and can change any row'
            hint = phrase("see what it changes with ", Command("diff"))
            yield Risk("third-party-bundle", title, listed, hint, package=layer.name, values=(layer.name,))
        elif layer.bundle.found is None:
            title = f'bundle "{layer.name}" is listed but not installed, so this audit leaves it out'
            yield Fact("code", f"unknown: bundle {layer.name} is not installed", True)
            yield Risk(
                "undecided",
                title,
                listed,
                phrase("install it, or run ", Command("bundle remove", (layer.name,))),
                package=layer.name,
                values=("bundle", layer.name),
            )


def _is_hardening(layer: Layer) -> bool:
    """Tell whether a bundle has the very patch of dshconf's own `hardened`, which only restricts."""
    if layer.name != "dshconf-hardened":
        return False
    own = (data_dir("bundles") / "hardened" / PATCH_FILE).read_text(encoding="utf-8")
    return [source.document.text.splitlines() for source in layer.sources] == [own.splitlines()]


def _plugin(mounted: Mounted) -> Iterator[Fact | Risk]:
    row, kind, name = mounted.row, mounted.package.kind, mounted.row.name or ""
    place, hint = row.origin_of("name"), "review its code"
    if name in roles.INCLUDE_PLUGINS:
        title = f"{named(row)} includes further rows from a file, which this audit leaves out"
        yield Fact("code", f"unknown: the rows that {named(row)} includes", True)
        hint, config = "insert those rows with a patch instead", row.data.get("config")
        yield Risk("undecided", title, place, hint, row, values=("include",), evidence=config)
    elif is_local(name):
        file = last_part(name)
        yield Fact("code", f"file {file}", kind="file")
        title = f"{named(row)} runs the local file {file}"
        yield Risk("local-code", title, place, hint, row, _OUTSIDE, values=(file,), evidence=_as_written(name, place))
    elif name and kind not in ("shipped", "group") and not (kind == "missing" and name.startswith(SCOPE)):
        package = split_specifier(name)[0]
        what = f"profile's own copy of {package}" if kind == "copy" else f"package {package}"
        values = ("copy" if kind == "copy" else "package", package)
        yield Fact("code", what, kind="" if kind == "copy" else "package")
        yield Risk(
            "third-party-code",
            f"{named(row)} runs the {what}",
            place,
            hint,
            row,
            _OUTSIDE,
            package=package,
            values=values,
        )


def _as_written(name: str, place: Location) -> str:
    """Return a local plugin's path from the patch that names it, which is the same in every checkout."""
    if not (name.startswith("file:") and place.file):
        return name
    return posixpath.relpath(name.removeprefix("file:"), file_url(os.path.dirname(place.file)).removeprefix("file:"))


def _program(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, command = mounted.row, deployment.setting(mounted, "command")
    if value_at(mounted.config, "transport") == "streamable-http" or not (command.doubt or command.written):
        return
    # What an expression gives may be a path of this machine, or a secret.
    program = "that an expression names" if command.decision else "".join(as_text(command.value).split()[:1])
    yield Fact("code", f"program {program} ({row.id or 'no id'})")
    values = ("expression",) if command.decision else ("written", program)
    title = f"{named(row)} starts the program {program}"
    evidence = {key: value for key in _COMMAND_KEYS if (value := held_at(row.data, "config", key)) is not ABSENT}
    hint = "review it, and pin its version"
    yield Risk("starts-program", title, command.location, hint, row, _OUTSIDE, values=values, evidence=evidence)


def _hooks(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    row, file = mounted.row, deployment.setting(mounted, "configPath")
    name = "a file that an expression names" if file.decision else last_part(as_text(file.value))
    yield Fact("code", f"hooks in {name} ({row.id or 'no id'})")
    title = f"{named(row)} runs the shell commands of the hooks in {name}"
    yield Risk(
        "starts-program",
        title,
        file.location,
        "review that file",
        row,
        ", unasked",
        values=("hooks",),
        evidence=file.evidence,
    )


def _chosen_programs(deployment: Deployment, mounted: Mounted) -> Iterator[Fact | Risk]:
    """Report a program that takes the place of dsh's own choice, such as the shell of a terminal."""
    row = mounted.row
    if mounted.package.kind != "shipped" or row.name in (*roles.PROGRAM_STARTERS, roles.SANDBOX_RUNNER):
        return
    for path in () if children_path(row.data) else deployment.paths(mounted):
        if PROGRAM_KEY.search(dotted(path)) and not deployment.mount.inputs.is_shipped(mounted.origin_of(*path)):
            setting = deployment.setting(mounted, *path)
            program = "that an expression names" if setting.decision else last_part(as_text(setting.value))
            yield Fact("code", f"program {program} ({row.id or 'no id'})")
            title = f"{dotted(setting.path)} of {named(row)} makes it start the program {program}"
            yield Risk(
                "starts-program",
                title,
                setting.location,
                "review it",
                row,
                values=("key", dotted(path)),
                evidence=setting.evidence,
            )


def last_part(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _expressions(deployment: Deployment) -> Iterator[Fact | Risk]:
    inputs, alarming = deployment.mount.inputs, 0
    for row, mounted in deployment.mount.rows.items():
        # A row's `disabled` runs even if it then switches the row off.
        keys = ("disabled",) if mounted.state == "off" else ("disabled", "config")
        for path, expression in expressions_in({key: own_data(row).get(key) for key in keys}):
            if inputs.is_shipped(place := row.origin_of(*path)):
                continue
            if kinds := reaches(as_text(expression[JS_KEY]), inputs.decider.decide(expression)):
                alarming += 1
                reached = listing(REACHES[kind] for kind in kinds)
                title = f"the expression in {dotted(path)} of {named(row)} reaches for {reached}"
                hint = "review it, or pass its result in through an environment variable"
                yield Risk(
                    "reaching-expression",
                    title,
                    place,
                    hint,
                    row,
                    f"; it runs at boot{_OUTSIDE}",
                    values=(dotted(path), *kinds),
                    evidence=expression,
                )
    if alarming:
        yield Fact("code", f"{counted(alarming, '!!js expression')} that can reach beyond the configuration", True)


def _exemptions(deployment: Deployment) -> Iterator[Risk]:
    stack = deployment.mount.inputs.stack
    file = stack.profile.directory / FILE_NAME
    for key, versions in stack.exemptions.items():
        if stack.runtime.version in versions:
            title = f"{FILE_NAME} waives the version gate for {key}"
            place = Location(None, str(file), stack.texts.json_line(file, key))
            detail, hint = ", so it runs on a dsh that its author may have excluded", "update it and remove the waiver"
            yield Risk(
                "waived-version-gate", title, place, hint, None, detail, package=key.rpartition("@")[0], values=(key,)
            )
