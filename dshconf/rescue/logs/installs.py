"""Name the reason why pnpm failed in `dsh plugin`."""

from __future__ import annotations

import re
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.base.remedies import dsh_plugin
from dshconf.rescue.logs.files import INCOMPATIBLE
from dshconf.rescue.logs.starts import LoggedStart, quote

_ERROR = re.compile(r"(?<!WARN )\bERR_PNPM_(\w+)\]? *")
_NO_PNPM = re.compile(r"pnpm (?:was )?not found|'pnpm' (?:is not recognized|不是内部)|spawn pnpm ENOENT")
_FAILED = re.compile(r"dsh: (?:pnpm|plugin command) failed")
_NO_NETWORK = re.compile(r"\b(?:ENOTFOUND|ETIMEDOUT|ECONNRESET|ECONNREFUSED|EAI_AGAIN)\b")
_REJECTED = re.compile(r"installation rejected: ")
_BLOCKED_BUILD = re.compile(r"git-hosted plugins build on install")
_DECIDE_BUILDS = msg(
    "in the profile's pnpm-workspace.yaml, set each package that pnpm names under allowBuilds to false, or to true "
    "to let its code run; then add the plugin again, since it is not on the list of bundles yet"
)
_CHECK_NETWORK = msg("check the network, the proxy and pnpm's registry, then try again")


def install_fault(start: LoggedStart) -> Finding | None:
    for at, _ in start.matches(_NO_PNPM):
        return start.finding(at, "no-pnpm", msg("`dsh plugin` needs pnpm, which is missing"), msg("install pnpm"))
    for at, found in start.matches(_REJECTED):
        if gate := INCOMPATIBLE.search(start.text_from(at, 3)):
            message = msg(
                "dsh {version} refuses to install {package} {release}, which is not made for it",
                version=gate[3],
                package=gate[1],
                release=gate[2],
            )
            hint = msg("install a release of {package} that suits this dsh", package=gate[1])
            return replace(start.finding(at, rules.INCOMPATIBLE_VERSION.id, message, hint), package=gate[1])
        message = msg("dsh refuses the package: {error}", error=quote(found.string[found.end() :]))
        return start.finding(at, "install-failed", message, msg("tell its author, or add another release"))
    if errors := list(start.matches(_ERROR)):
        at, found = errors[-1]
        said = found.string[found.end() :] or _drawn_cause(start.text_from(at + 1, 8))
        cause, hint = _cause(start, found[1], quote(said))
        message = msg("`dsh plugin` failed with ERR_PNPM_{code}: {cause}", code=found[1], cause=cause)
        return start.finding(at, "install-failed", message, hint)
    for at, _ in start.matches(_FAILED):
        return _without_code(start, at)
    return None


def _drawn_cause(text: str) -> str:
    """pnpm 12 draws a tree of causes below the code. The last is the deepest."""
    deepest = text.rpartition("▶")[2]
    return re.split(r"\n *(?:help|dsh): ", deepest)[0]


def _without_code(start: LoggedStart, failed_at: int) -> Finding | None:
    for at, found in start.matches(_NO_NETWORK):
        message = msg("`dsh plugin` failed, since pnpm cannot reach a server: {error}", error=quote(found.string))
        return start.finding(at, "install-failed", message, _CHECK_NETWORK)
    for at, _ in start.matches(_BLOCKED_BUILD):
        message = msg("`dsh plugin` failed, probably since pnpm does not let a plugin from git build itself")
        return start.finding(at, "install-failed", message, _DECIDE_BUILDS)
    _, _, file = start.lines[failed_at].text.partition("diagnostics: ")
    if not file:
        return None
    message = msg("`dsh plugin` failed, and pnpm's reason is not in this log")
    return start.finding(failed_at, "install-failed", message, msg("read {file} in its place", file=quote(file)))


def _cause(start: LoggedStart, code: str, said: str) -> tuple[Message | str, Message]:
    if code == "ADDING_TO_ROOT":
        cause = msg("this pnpm takes the profile for the root of a workspace")
        return cause, msg("run the same command with `-w` after `add`, or install a newer pnpm")
    if code.startswith(("UNEXPECTED_", "MODULES_BREAKING", "PUBLIC_HOIST", "VIRTUAL_STORE", "ABORTED_REMOVE")):
        install = dsh_plugin(start.profile or "PROFILE", "install", "--config.confirm-modules-purge=false")
        cause = msg("another version of pnpm installed the profile's packages")
        return cause, msg("first install the profile's packages again with `{command}`", command=install)
    if code in ("IGNORED_BUILDS", "GIT_DEP_PREPARE_NOT_ALLOWED"):
        return said, _DECIDE_BUILDS
    if "MATURE" in code or "RELEASE_AGE" in code:
        return said, msg("wait until the release is a day old, or add an older one")
    if code in ("FETCH_404", "NO_MATCHING_VERSION", "NO_VERSIONS") or "404 Not Found" in said:
        return said, msg(
            "check that package's name and version, and whether your mirror has it; "
            "it may be another one that the profile's package.json lists"
        )
    if code in ("FETCH_401", "FETCH_403"):
        return said, msg("log in to that registry, or correct its token in .npmrc")
    if "FETCH" in code or "Failed to fetch" in said or _NO_NETWORK.search(said):
        return said, _CHECK_NETWORK
    if code in ("EPERM", "EBUSY", "EACCES"):
        return said, msg("quit dsh and the desktop app, check who owns the profile's folder, then try again")
    return said, msg("correct what pnpm names, then run the command again")
