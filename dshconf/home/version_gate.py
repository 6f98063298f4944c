"""The version gate: which packages may run on a runtime."""

from __future__ import annotations

import re
from pathlib import Path

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import LIVE, Command, DshCommand, Option, Remedy, dsh_plugin, no_remedy
from dshconf.runtime import semver
from dshconf.runtime.files import Texts, exists
from dshconf.runtime.installation import PACKAGE, Runtime
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import KeyPath, Mapping

FILE_NAME = "compatibility.json"
_PACKAGE_NAME = r"(?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*"
_ANY_WORKSPACE_VERSION = ("workspace:*", "workspace:^", "workspace:~")


class Conflict(NamedTuple):
    """A reason why the gate stops a package. `path` is the key of its manifest to blame."""

    reason: Message
    path: KeyPath
    exempted: bool = False


def read_exemptions(profile_dir: Path, texts: Texts) -> tuple[dict[str, list[str]], list[Finding]]:
    """Read on which dsh versions each `name@version` may run anyway, and report the records dsh ignores."""
    file = profile_dir / FILE_NAME
    if not exists(file) and str(file) not in texts.seen:
        return {}, []

    def ignored(message: Message, hint: Message, line: int | None) -> Finding:
        return Finding("ignored-exemption", "warning", message, hint, Location(None, str(file), line))

    try:
        records = texts.manifest(file)
    except UnreadableError as error:
        return {}, [ignored(error.with_effect(msg("dsh grants no exemptions")), error.hint, error.line)]
    exemptions, findings = {}, []
    for key, versions in records.items():
        name, _, version = key.rpartition("@")
        exact = isinstance(versions, list) and all(isinstance(v, str) and semver.order(v) for v in versions)
        if exact and re.fullmatch(_PACKAGE_NAME, name) and semver.order(version):
            exemptions[key] = versions
        else:
            hint = msg('write it as "name@1.2.3": ["0.2.1-rc.2"], with exact versions on both sides')
            message = msg('dsh ignores the exemption "{key}"', key=key)
            findings.append(ignored(message, hint, texts.json_line(file, key)))
    return exemptions, findings


def waiver_step(manifest: Mapping, runtime: Runtime, profile: str) -> Message:
    """Suggest an exemption. The caller has seen that the package's source has no fault which would stop it anyway."""
    release = f"{manifest.get('name')}@{manifest.get('version')}"
    return msg("accept the risk with `{command}`", command=waiver_command(release, runtime.version, profile))


def tried_waiver_step(manifest: Mapping, runtime: Runtime, profile: str) -> Message:
    """Suggest an exemption for an installed plugin, after the trial that shows whether it stops dsh."""
    trial = Command("plugins", options=(Option("on", runtime.version), LIVE))
    tried = no_remedy(msg("see with `{command}` whether it runs once the gate is waived", command=trial))
    return msg("{trial}, and only if it does, {waiver}", trial=tried, waiver=waiver_step(manifest, runtime, profile))


def waiver_command(release: str, dsh_version: str, profile: str) -> DshCommand:
    return dsh_plugin(profile, "allow-version", release, "--dsh-version", dsh_version, "--accept-risk")


def is_waiver(remedy: Remedy) -> bool:
    return isinstance(remedy, DshCommand) and "allow-version" in remedy.arguments


def conflict(
    manifest: Mapping, runtime: Runtime, exemptions: dict[str, list[str]], *, reads_engines: bool = False
) -> Conflict | None:
    """Check a package against the gate. `engines.dsh` decides alone; without it, every dsh peer range must match.

    With `reads_engines`, that holds on a dsh whose own gate does not read it too.
    """
    engines = manifest.get("engines", {}) if reads_engines or runtime.behaviour.gate_reads_engines else {}
    peers, version = manifest.get("peerDependencies", {}), runtime.version
    if not isinstance(engines, dict):
        return Conflict(msg("its engines is not an object"), ("engines",))
    if "dsh" in engines:
        ranges = {("engines", "dsh"): engines["dsh"]}
    elif isinstance(peers, dict):
        ranges = {("peerDependencies", name): wanted for name, wanted in peers.items()}
    else:
        return Conflict(msg("its peerDependencies is not an object"), ("peerDependencies",))
    for path, wanted in ranges.items():
        if not isinstance(wanted, str):
            return Conflict(msg("its {key} is not a string", key=".".join(path)), path)
    for (section, name), wanted in ranges.items():
        is_peer = section == "peerDependencies"
        if is_peer and (not f"{name}-".startswith(f"{PACKAGE}-") or wanted in _ANY_WORKSPACE_VERSION):
            continue
        if not (wanted.strip() and semver.satisfies(version, wanted)):
            reason = msg('its engines.dsh "{range}" excludes dsh {version}', range=wanted, version=version)
            if is_peer:
                reason = msg(
                    'its peer range for {peer} "{range}" excludes dsh {version}',
                    peer=name,
                    range=wanted,
                    version=version,
                )
            exempted = version in exemptions.get(f"{manifest.get('name')}@{manifest.get('version')}", ())
            return Conflict(reason, (section, name), exempted)
    return None
