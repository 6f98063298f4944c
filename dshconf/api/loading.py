"""The two ways to a `Profile`."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from dshconf.api.conversion import public_errors
from dshconf.api.profile import Profile, checked_variables
from dshconf.editing.profiles.templates import Template, check_template, create_folder, fill_template, find_template
from dshconf.installation.home.stack import Selection
from dshconf.installation.machine import Machine
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.installation.runtime.runtime import Runtime
from dshconf.options import Options
from dshconf.report.presenter import Presenter
from dshconf.report.wording import PythonWording
from dshconf.running.homes.scratch import private_dir

StrPath = str | os.PathLike[str]
Platform = Literal["linux", "darwin", "win32"]


def load(
    name: str,
    *,
    home: StrPath | None = None,
    runtime: StrPath | None = None,
    patches: Iterable[StrPath] = (),
    user_layers: bool = True,
    platform: Platform | None = None,
    env: Mapping[str, str] | None = None,
    show_secrets: bool = False,
) -> Profile:
    """Read a profile. The options are those of the commands. Nothing is written, and no plugin runs."""
    options = _options(home, runtime, patches, platform, env)._replace(user_layers=user_layers)
    with public_errors(show := Presenter(PythonWording(options), show_secrets=show_secrets)):
        return Profile(_selection(name, options), show)


def load_template(
    name: str,
    *,
    runtime: StrPath | None = None,
    patches: Iterable[StrPath] = (),
    platform: Platform | None = None,
    env: Mapping[str, str] | None = None,
    show_secrets: bool = False,
) -> Profile:
    """Read one of dshconf's templates, such as `notes-agent`, without installing it in any dsh home."""
    options = _options(None, runtime, patches, platform, env)._replace(user_layers=False)
    with public_errors(show := Presenter(PythonWording(options), show_secrets=show_secrets)):
        template = find_template(name)
        selection = _selection(template.name, options)
        check_template(template, selection.runtime)
        home = _template_home(template, selection.runtime)
        return Profile(replace(selection, home=home), show)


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


def _selection(name: str, options: Options) -> Selection:
    machine = Machine.current().with_home(options.home)
    found = find_runtime(options.runtime, machine, name, source="`runtime`")
    return Selection(
        runtime=found,
        home=found.machine.dsh_home(),
        profile=name,
        overlays=tuple(map(machine.expand, options.patches)),
        user_layers=options.user_layers,
        platform=options.platform,
        env=dict(options.env),
    )


def _template_home(template: Template, runtime: Runtime) -> Path:
    """A home of ours that holds only the template. Its name follows the content, so an upgrade gets a new one."""
    digest = hashlib.sha256(f"{template.name} {runtime.version}".encode())
    for folder in (template.folder, *(bundle.folder for bundle in template.own_bundles)):
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest.update(file.name.encode() + file.read_bytes())
    home = private_dir(runtime.machine, "templates") / digest.hexdigest()[:16]
    if not home.is_dir():
        create_folder(
            home, lambda new: fill_template(template, template.name, runtime, new / "profiles" / template.name)
        )
    return home
