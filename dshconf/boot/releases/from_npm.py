"""The releases of dsh on npm, each with the dependencies that it had when it came out."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from dshconf.base.messages import msg
from dshconf.boot.process.background import read_json
from dshconf.boot.releases.source import FetchProgress, Offer, ReleaseSource, SourceError, quote
from dshconf.runtime.installation import PACKAGE
from dshconf.runtime.releases import exact_version, newest_first
from dshconf.syntax.limits import FETCH_SECONDS, LISTING_SECONDS

# On the command line they outrank every file and variable. The paths are relative, so that cmd.exe has none to quote.
_OPTIONS = (
    *("--prefix=.", "--cache=../cache", "--global=false", "--location=project", "--ignore-scripts", "--no-dry-run"),
    *("--no-audit", "--no-fund", "--no-update-notifier", "--no-color", "--no-progress", "--loglevel=warn"),
)
# npm takes many minutes over dsh's peers, so it is told to leave them out, and is then given them by name.
_INSTALL = (
    *("install", "--no-json", "--legacy-peer-deps", "--package-lock", "--save", "--lockfile-version=3"),
    *("--include=optional", "--install-strategy=hoisted"),
)
_TIME_TO_PUBLISH = timedelta(hours=1)  # all packages of one release
_NO_MATCH = re.compile(r"\bcode (?:ETARGET|ENOVERSIONS)\b")
_MOST_ROUNDS = 10
_NOISE = ("A complete log", "code ", "errno ", "syscall ", "at ")


@dataclass
class NpmSource(ReleaseSource):
    name = "npm"
    _times: dict[str, Any] = field(default_factory=dict, init=False)  # at which each version came out

    def offer(self, work: Path) -> Offer:
        asking = FetchProgress(msg("asking {program} for the releases of dsh", program=self.name))
        words = ["view", PACKAGE, "name", "versions", "dist-tags", "time", "--json", "--fetch-retries=0"]
        answer = _object_in(self._npm(words, work, LISTING_SECONDS, lambda: self.watch(asking)))
        listed = answer.get("versions") or []
        listed = [listed] if isinstance(listed, str) else listed
        versions = {version: version for version in listed if exact_version(str(version)) == version}
        if not versions:
            raise SourceError(msg("it finds no release of dsh"))
        self._times = answer.get("time") or {}
        tagged = (answer.get("dist-tags") or {}).get("latest")
        return Offer(versions, tagged if tagged in versions else newest_first(versions)[0])

    def install(self, version: str, offer: Offer, work: Path) -> Path:
        project = work / "project"
        choosing = FetchProgress(msg("choosing the packages of dsh {version}", version=version))
        dated = self._as_of_release(version, work, lambda: self.watch(choosing))
        try:
            paths = self._resolve(version, dated, work, lambda: self.watch(choosing))
        except _NoMatchError:
            if not dated:
                raise
            dated = []  # some mirrors give the time at which they copied a package
            paths = self._resolve(version, dated, work, lambda: self.watch(choosing))

        def tick() -> None:
            done = sum(os.path.exists(project / path / "package.json") for path in paths)
            activity = msg(
                "downloading dsh {version}: {done} of {total} packages", version=version, done=done, total=len(paths)
            )
            self.watch(FetchProgress(activity, done / len(paths) if paths else None))

        self._npm([*_INSTALL, *dated, "--no-package-lock-only"], work, FETCH_SECONDS, tick)
        return project

    def _as_of_release(self, version: str, work: Path, tick: Callable[[], None]) -> list[str]:
        """Return the option that rules out later packages. An old dsh may not start with those that it allows."""
        released = _time(self._times.get(version))
        if not released:
            return []
        limit = released + _TIME_TO_PUBLISH
        # The option would replace a stricter limit of the user's.
        settings = _object_in(self._npm(["config", "list", "--json"], work, LISTING_SECONDS, tick))
        own_limit, days = _time(settings.get("before")), settings.get("min-release-age")
        if not own_limit and isinstance(days, int | float):
            own_limit = datetime.now(UTC) - timedelta(days=days)
        return [] if own_limit and own_limit < limit else [f"--before={limit:%Y-%m-%dT%H:%M:%SZ}"]

    def _resolve(self, version: str, options: list[str], work: Path, tick: Callable[[], None]) -> list[str]:
        """Have npm write a lock file that lacks no peer, and return the paths of the packages that any system gets."""
        project = work / "project"
        project.mkdir(exist_ok=True)
        lock = project / "package-lock.json"
        lock.unlink(missing_ok=True)
        wanted: dict[str, str] = {PACKAGE: version}
        pins: dict[str, str] = {}
        for _ in range(_MOST_ROUNDS):
            manifest = {"name": "dsh-release", "private": True, "dependencies": wanted, "overrides": pins}
            (project / "package.json").write_text(json.dumps(manifest), encoding="utf-8")
            self._npm([*_INSTALL, *options, "--package-lock-only"], work, FETCH_SECONDS, tick)
            packages = (read_json(lock) or {}).get("packages", {})
            peers, strays = _missing_peers(packages), _of_other_releases(packages, version)
            if not peers and not strays:
                return [path for path, package in packages.items() if path and not package.get("optional")]
            if strays:
                lock.unlink()
            pins |= dict.fromkeys(strays, version)
            wanted = {name: pins.get(name, allowed) for name, allowed in (peers | wanted).items()}
        raise SourceError(msg("it finds no set of packages that belong together"))

    def _npm(self, words: list[str], work: Path, seconds: float, tick: Callable[[], None]) -> str:
        """Run it in a project of ours, so that no checkout's .npmrc chooses what is kept for every later run."""
        program = shutil.which("npm", path=self.machine.environ.get("PATH", os.defpath))
        if not program or not os.path.isabs(program):  # Windows would take one from the working directory
            raise SourceError(msg("it is not on PATH; it comes with Node.js, which a dsh from npm needs too"))
        (project := work / "project").mkdir(exist_ok=True)
        ended = self.run([program, *words, *_OPTIONS], self.machine.environ, project, work, seconds, tick)
        if ended.status:
            errors = re.findall(r"(?m)^npm (?:error|ERR!) +(.*)", ended.stderr)
            errors = errors or re.findall(r"(?m)^\w*Error: .*", ended.stderr) or ended.stderr.splitlines()[-1:]
            reason = quote([line for line in errors if not line.startswith(_NOISE)][:1])
            raise _NoMatchError(reason) if _NO_MATCH.search(ended.stderr) else SourceError(reason)
        return ended.stderr


class _NoMatchError(SourceError):
    """No version of some package is allowed."""


def _object_in(output: str) -> dict[str, Any]:
    """Read the JSON object that follows npm's warnings."""
    start = re.search(r"(?m)^(?:\[\s*)?(\{)", output)
    try:
        return dict(json.JSONDecoder().raw_decode(output, start.start(1))[0]) if start else {}
    except ValueError:
        return {}


def _time(text: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(text)).astimezone(UTC)
    except ValueError:
        return None


def _missing_peers(packages: dict[str, Any]) -> dict[str, str]:
    """Return each required peer that a lock file lacks, with the range that has the fewest alternatives."""
    ranges: dict[str, list[str]] = {}
    for path, package in packages.items():
        for name, allowed in package.get("peerDependencies", {}).items():
            is_optional = package.get("peerDependenciesMeta", {}).get(name, {}).get("optional")
            if not is_optional and not _is_in_reach(name, path, packages):
                ranges.setdefault(name, []).append(allowed)
    return {name: min(asked, key=lambda text: (text == "*", text.count("||"))) for name, asked in ranges.items()}


def _is_in_reach(name: str, path: str, packages: dict[str, Any]) -> bool:
    while path:
        if f"{path}/node_modules/{name}" in packages:
            return True
        path = path.rpartition("/node_modules/")[0]
    return f"node_modules/{name}" in packages


def _of_other_releases(packages: dict[str, Any], version: str) -> set[str]:
    """Name dsh's own packages that came out with this version, and of which npm has chosen a later one."""
    siblings = set()
    for package in packages.values():
        for kind in ("dependencies", "optionalDependencies", "peerDependencies"):
            siblings |= {name for name, allowed in package.get(kind, {}).items() if allowed.lstrip("^~") == version}
    others = {path.rpartition("node_modules/")[2] for path, each in packages.items() if each.get("version") != version}
    return {name for name in siblings & others if name.startswith(f"{PACKAGE}-")}
