"""What dsh does once pnpm has installed a package: it may refuse it, and it rewrites the profile's bundle list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, cause_of
from dshconf.base.messages import Message, either, msg
from dshconf.explain.unloaded_bundles import bundle_doom, without_waiver
from dshconf.home.stack import Stack
from dshconf.home.version_gate import conflict, waiver_step
from dshconf.inspection import Inspection
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.installed_packages import peek_bundle
from dshconf.runtime.files import File
from dshconf.syntax.values import ABSENT, Mapping, value_at


def dependencies(manifest: Mapping) -> Mapping:
    return found if isinstance(found := manifest.get("dependencies"), dict) else {}


def manifest_after(stack: Stack, name: str, spec: str) -> Mapping:
    """Return the profile's manifest with a new or changed dependency, whose package is in place."""
    manifest, runtime = stack.profile.manifest, stack.runtime
    before = dependencies(manifest)
    after = dict(sorted({**before, name: spec}.items()))
    optional = manifest.get("optionalDependencies")
    if isinstance(optional, dict) and name in optional and name not in before:  # pnpm leaves it there
        manifest, after = manifest | {"optionalDependencies": optional | {name: spec}}, before

    def is_bundle(package: str) -> bool | None:
        file = _manifest_file(stack, package)
        manifest = stack.texts.optional_manifest(file) if file else None
        return None if manifest is None else value_at(manifest, "dsh", "bundle", "patch") is not ABSENT

    listed = [item.name for item in stack.profile.bundles]
    # A dependency that is not installed would be by then.
    bundles = [item for item in listed if not (isinstance(item, str) and item in after and is_bundle(item) is False)]
    candidates = (package for package in after if runtime.behaviour.relists_bundles or package not in before)
    bundles += [package for package in candidates if package not in bundles and is_bundle(package)]
    own = value_at(manifest, "dsh")
    settings = value_at(own, "profile")
    profile = (settings if isinstance(settings, dict) else {}) | {"bundles": bundles}
    return manifest | {"dependencies": after, "dsh": (own if isinstance(own, dict) else {}) | {"profile": profile}}


def refusals(installed: Inspection, name: str) -> Iterator[Finding]:
    """Yield why dsh would undo the installation: a patch that it cannot read, or the version gate."""
    stack = installed.stack
    if not stack.runtime.behaviour.version_gate:
        return
    layer = next((layer for layer in stack.layers if layer.bundle and layer.name == name), None)
    for problem in layer.problems if layer and layer.status == "skipped" else ():
        if problem.rule is not rules.INCOMPATIBLE_VERSION:
            yield replace(problem, severity="error", message=_refused(cause_of(problem)), related=())
    own = stack.profile.directory / "node_modules" / name / "package.json"
    rows = (row for row in installed.composed_rows if row.origin.layer == name and not row.preset)
    mounted = {package_of(row.name) for row in rows if row.name and ":" not in row.name} - {name}
    for file in (own, *filter(None, (_manifest_file(stack, package) for package in sorted(mounted)))):
        manifest = stack.texts.optional_manifest(file)
        if (issue := conflict(manifest, stack.runtime, stack.exemptions)) and not issue.exempted:
            release = f"{manifest.get('name')}@{manifest.get('version')}"
            message = _refused(msg("{package} is incompatible: {reason}", package=release, reason=issue.reason))
            hint = msg("look for a newer release")
            if doom := bundle_doom(peek_bundle(stack, name), installed.mount.inputs):
                message = without_waiver(message, doom)
            else:
                step = either([hint, waiver_step(manifest, stack.runtime, stack.profile.name)])
                hint = msg("{step} and preview it again", step=step)
            place = Location(None, str(file), stack.texts.json_line(file, *issue.path))
            yield Finding("incompatible-version", "error", message, hint, place, package=name)


def _refused(cause: Message) -> Message:
    return msg("{cause}; dsh refuses to install it", cause=cause)


def _manifest_file(stack: Stack, package: str) -> File | None:
    """dsh looks in its own installation first."""
    folders = (*stack.runtime.lookup(package), *stack.runtime.lookup(package, stack.profile.directory))
    return folders[0] / "package.json" if folders else None
