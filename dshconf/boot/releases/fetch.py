"""Choose a release and a source for it, and fetch it."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable, Iterator
from pathlib import Path

from dshconf.base.errors import DshconfError, reason_of, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import EMPTY, Message, joined, listing, msg
from dshconf.base.remedies import RUNTIMES
from dshconf.boot.releases import store
from dshconf.boot.releases.from_npm import NpmSource
from dshconf.boot.releases.from_pip import PipSource
from dshconf.boot.releases.source import FetchProgress, Offer, ReleaseSource, SourceError
from dshconf.fs.folders import remove_tree
from dshconf.fs.machine import Machine
from dshconf.fs.scratch import scratch_dir
from dshconf.runtime.discovery import fetched_runtime, runtime_in
from dshconf.runtime.installation import Runtime
from dshconf.runtime.releases import fetched_versions, newest_first, releases_folder

_NEAR = 2  # versions on each side of an unknown one


class Fetcher:
    """Asks each registry at most once. A wheel comes first, since it is one file and needs no Node.js."""

    def __init__(
        self, machine: Machine, tell: Callable[[Finding], None], watch: Callable[[FetchProgress], None]
    ) -> None:
        self._machine, self._tell = machine, tell
        self._sources = (PipSource(machine, watch), NpmSource(machine, watch))
        self._offers: dict[str, Offer] = {}

    def latest(self) -> str:
        """Return the newer of the versions that `pip install --pre` and `npm install` would take."""
        with self._clear_refusals():
            offers = [self._offer(source) for source in self._sources]
        versions = newest_first(offer.latest for offer in offers if offer.latest)
        if not versions:
            message = joined([msg("the latest version of dsh cannot be found out"), self._doubts()], "\n  ")
            raise refusal("fetch-failed", message, self._without_network())
        self._tell(notice("latest-version", msg("the latest version of dsh is {version}", version=versions[0])))
        if doubts := self._doubts():
            message = joined([msg("there may be a newer one, since not every registry has answered"), doubts], "\n  ")
            self._tell(notice("latest-version", message))
        return versions[0]

    def fetch(self, version: str) -> Runtime:
        store.clear_leftovers(self._machine)
        with self._clear_refusals(), store.work_folder(self._machine, version, self._tell) as work:
            try:
                return fetched_runtime(version, self._machine) or self._from_any_source(version, work)
            except (KeyboardInterrupt, SystemExit):
                with contextlib.suppress(OSError):  # the terminal has hung up
                    self._tell(notice("progress", msg("the fetch of dsh {version} was stopped", version=version)))
                raise

    def _from_any_source(self, version: str, work: Path) -> Runtime:
        failures = {}
        for source in self._sources:
            if version not in self._offer(source).versions:
                continue
            message = msg("fetching dsh {version} with {program}, once...", version=version, program=source.name)
            self._tell(notice("progress", message))
            (folder := work / source.name).mkdir()
            try:
                installed = source.install(version, self._offer(source), folder)
                self._check(installed, version)
            except SourceError as error:
                failures[source.name] = error.reason
                remove_tree(folder)
                continue
            store.put_in_place(self._machine, version, installed, work)
            return runtime_in(releases_folder(self._machine) / version, self._machine)
        if not failures and any(offer.versions for offer in self._offers.values()):
            raise self._unknown(version)
        heading = msg("dsh {version} could not be fetched, and nothing of it is kept", version=version)
        raise refusal("fetch-failed", joined([heading, self._doubts(**failures)], "\n  "), self._without_network())

    def _check(self, installed: Path, version: str) -> None:
        try:
            found = runtime_in(installed, self._machine).version
        except DshconfError:
            raise SourceError(msg("its package of that version holds no dsh command")) from None
        if found != version:
            raise SourceError(msg("its package of that version holds dsh {version}", version=found))

    def _offer(self, source: ReleaseSource) -> Offer:
        if source.name not in self._offers:
            with scratch_dir(self._machine) as folder:
                try:
                    self._offers[source.name] = source.offer(folder)
                except SourceError as error:
                    self._offers[source.name] = Offer({}, doubt=error.reason)
        return self._offers[source.name]

    def _doubts(self, **failures: Message) -> Message:
        reasons = {name: offer.doubt for name, offer in self._offers.items()} | failures
        return joined((joined([name, reason], ": ") for name, reason in reasons.items() if reason), "\n  ")

    def _unknown(self, version: str) -> DshconfError:
        known = newest_first([version, *(each for offer in self._offers.values() for each in offer.versions)])
        place = known.index(version)
        near = [*known[max(place - _NEAR, 0) : place], *known[place + 1 : place + 1 + _NEAR]]
        message = msg("your registries have no release {version} of dsh for this system", version=version)
        if doubts := self._doubts():
            heading = msg("dsh {version} was not found, but not every registry has answered", version=version)
            message = joined([heading, doubts], "\n  ")
        hint = msg("name a nearby version, {versions}, or else `latest`", versions=listing(near, "or"))
        return refusal("unknown-release", message, hint)

    def _without_network(self) -> Message:
        hint = msg("check the network, and the registry and proxy in your settings of pip and npm")
        kept = fetched_versions(self._machine)
        others = msg("without a network you can name {versions}", versions=listing(kept, "or")) if kept else EMPTY
        return joined([hint, others], "; ")

    @contextlib.contextmanager
    def _clear_refusals(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            folder = self._machine.cache_dir
            message = msg("dsh cannot be fetched into {folder}: {reason}", folder=folder, reason=reason_of(error))
            hint = msg("set XDG_CACHE_HOME to a folder that you may write")
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                hint = msg(
                    "free about 500 MB, or set XDG_CACHE_HOME to a folder on another disk; "
                    "`{command}` lists the versions that you can remove",
                    command=RUNTIMES,
                )
            raise refusal("fetch-failed", message, hint) from None
