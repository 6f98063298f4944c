"""List and remove the releases of dsh that were fetched."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from dshconf.base.errors import reason_of, refusal
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import UNMASKED, result
from dshconf.boot.releases import store
from dshconf.operations.session import Session, operation
from dshconf.runtime.releases import exact_version, fetched_versions, releases_folder

_ALL = "all"


@result(version=UNMASKED)
class FetchedRelease(NamedTuple):
    version: str
    source: Literal["pip", "npm"]
    path: str
    bytes: int


@result()
class FetchedReleases(NamedTuple):
    """The releases of dsh in dshconf's cache, the newest first."""

    folder: str
    runtimes: list[FetchedRelease]
    removed: list[FetchedRelease]


@operation
def runtimes(session: Session, remove: Sequence[str] = ()) -> FetchedReleases:
    """Remove the versions that are named, or `all`, and list the others."""
    folder, versions = releases_folder(session.machine), fetched_versions(session.machine)
    for name in remove:
        if name != _ALL and exact_version(name) not in versions:
            hint = msg("name {versions}", versions=listing([*versions, _ALL], "or"))
            message = msg('"{name}" is not among the fetched versions, so nothing was removed', name=name)
            raise refusal("unknown-release", message, hint if versions else msg("none has been fetched"))
    store.clear_leftovers(session.machine)
    unwanted = versions if _ALL in remove else [exact_version(name) for name in remove]
    found = FetchedReleases(str(folder), [], [])
    for version in versions:
        release = _described(folder / version)
        if version in unwanted:
            _remove(session, version)
            found.removed.append(release)
        else:
            found.runtimes.append(release)
    return found


def _described(folder: Path) -> FetchedRelease:
    is_from_npm = (folder / "node_modules").is_dir()
    return FetchedRelease(folder.name, "npm" if is_from_npm else "pip", str(folder), store.size_of(folder))


def _remove(session: Session, version: str) -> None:
    try:
        with store.work_folder(session.machine, version, session.tell) as work:
            store.take_out(session.machine, version, work)
    except OSError as error:
        message = msg("dsh {version} cannot be removed: {reason}", version=version, reason=reason_of(error))
        raise refusal("system-error", message, msg("stop that dsh if it is running, then try again")) from None
