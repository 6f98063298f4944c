"""The ways to a `Profile` or a `Snapshot`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Literal

from dshconf.api.profile import Profile, Snapshot, checked_variables
from dshconf.api.results import presenting
from dshconf.base.options import Options
from dshconf.operations import snapshot
from dshconf.operations.profile_in_use import profile_in_use

StrPath = str | os.PathLike[str]
Platform = Literal["linux", "darwin", "win32"]


def load(
    name: str | None = None,
    *,
    home: StrPath | None = None,
    runtime: StrPath | None = None,
    patches: Iterable[StrPath] = (),
    user_layers: bool = True,
    platform: Platform | None = None,
    env: Mapping[str, str] | None = None,
    show_secrets: bool = False,
    turn: bool = True,
    sealed: bool = True,
) -> Profile:
    """Read a profile, by default the one in use. Nothing is written, and no plugin runs.

    The options are those of the commands.
    """
    options = _options(home, runtime, patches, platform, env)._replace(
        user_layers=user_layers, turn=turn, sealed=sealed
    )
    with presenting(options, show_secrets) as show:
        if name is None:
            name = profile_in_use(show.session)
        return Profile(show.session.selection(name), show)


def load_template(
    name: str,
    *,
    runtime: StrPath | None = None,
    patches: Iterable[StrPath] = (),
    platform: Platform | None = None,
    env: Mapping[str, str] | None = None,
    show_secrets: bool = False,
    turn: bool = True,
    sealed: bool = True,
) -> Profile:
    """Read one of dshconf's templates, such as `notes-agent`, without installing it in any dsh home."""
    from dshconf.operations.templates import select_template

    options = _options(None, runtime, patches, platform, env)._replace(user_layers=False, turn=turn, sealed=sealed)
    with presenting(options, show_secrets) as show:
        return Profile(select_template(show.session, name), show)


def load_snapshot(path: StrPath) -> Snapshot:
    """Read a file that `dshconf snapshot` wrote. No dsh is needed."""
    with presenting(Options(), False) as show:
        return Snapshot(snapshot.load_snapshot(show.session, path))


def _options(
    home: StrPath | None,
    runtime: StrPath | None,
    patches: Iterable[StrPath],
    platform: Platform | None,
    env: Mapping[str, str] | None,
) -> Options:
    if isinstance(patches, str | os.PathLike):
        raise TypeError("`patches` takes a list of files, even for one")
    if platform not in (None, "linux", "darwin", "win32"):
        raise ValueError('`platform` must be "linux", "darwin" or "win32"')
    return Options(
        home=os.fspath(home) if home else None,
        runtime=os.fspath(runtime) if runtime else None,
        patches=tuple(os.fspath(file) for file in patches),
        platform=platform,
        env=tuple(checked_variables(env).items()),
    )
