"""What a launch will do, decided before anything is written or started."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import ClassVar

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Tell
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg, verbatim
from dshconf.base.remedies import CHECK_FIX, Blank, Command
from dshconf.boot.homes.profile_copy import replace_files, write_profile
from dshconf.boot.homes.relocated_patches import relocated_patches
from dshconf.boot.homes.shadow import shadow_home
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.boot.process.command_line import boot_command
from dshconf.composition.layers import Layer
from dshconf.fs.entries import DiskEntry
from dshconf.fs.folders import copy_file
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Stack
from dshconf.rescue.partial.carried import Carried
from dshconf.syntax.dotenv import dotenv_text
from dshconf.syntax.values import Value
from dshconf.syntax.writer import to_yaml

OUR_OVERLAY = "dshconf.patch.yml"
OVERLAID = ("app", "overlay")  # the kinds of layer that dsh is given with --patch


@frozen
class Shadow:
    """The contents of a generated home."""

    bundles: tuple[Layer, ...]
    with_packages: bool = True
    patches: list[Value] = field(default_factory=list)  # ours, applied after everything else
    copies: tuple[Path, ...] = ()  # files of the real home to start from
    dotenv: Mapping[str, str] = field(default_factory=dict)  # what is usable of the real home's .env
    kept: tuple[Layer, ...] = ()  # what is salvaged of the user's patch files and overlays
    files: Mapping[Path, DiskEntry | bytes | None] = field(default_factory=dict)  # where it differs from the real home
    damaged_stores: tuple[Path, ...] = ()  # files that it lacks, all of one folder


@frozen
class LaunchPlan:
    stack: Stack
    overlays: tuple[Path, ...]
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)  # set over the inherited environment
    shadow: Shadow | None = None
    notices: tuple[Finding, ...] = ()
    carried: Carried = field(default_factory=Carried)  # the user's restrictions, and those that need a yes to go
    is_recovery: bool = False

    shares_data: ClassVar[bool] = True  # with the real home

    @property
    def layers(self) -> list[Layer]:
        """The layers that dsh is given, without ours."""
        if self.shadow is None:
            return [layer for layer in self.stack.layers if layer.status == "loaded"]
        given = [layer for layer in self.stack.layers if layer.kind == "app" or Path(layer.name) in self.overlays]
        return [*self.shadow.bundles, *self.shadow.kept, *(layer for layer in given if layer.kind in OVERLAID)]

    @property
    def home_description(self) -> Message:
        real = self.stack.selection.home
        return msg("a private shadow of {home}, removed afterwards", home=real) if self.shadow else verbatim(str(real))

    def added_variables(self, home: Path) -> dict[str, str]:
        """Return what dsh gets that it would not get from the shell."""
        dotenv = self.shadow.dotenv if self.shadow else {}
        return {**dotenv, **self.stack.selection.env, **self.variables, "DSH_HOME": str(home)}

    def command(self, home: Path) -> list[str]:
        ours = [home.parent / OUR_OVERLAY] if self.shadow else []
        return boot_command(self.stack.runtime, self.stack.profile.name, (*self.overlays, *ours), self.arguments)

    def environment(self, home: Path) -> dict[str, str]:
        return {**self.stack.selection.inherited, **self.variables, "DSH_HOME": str(home)}

    @contextlib.contextmanager
    def prepared(self, tell: Tell) -> Iterator[Path]:
        """Prepare the home to boot in."""
        real, shadow = self.stack.selection.home, self.shadow
        if shadow is None:
            yield real
            return

        copied = {name.parts[0] for name in shadow.files}

        def fill(copy: SparseCopy) -> None:
            home = copy.home
            profile = write_profile(self.stack, copy, self.layers, with_packages=shadow.with_packages)
            replace_files(copy, shadow.files)
            files = {"profile": profile / PATCH_FILE, "home": home / PATCH_FILE, "overlay": home.parent / OUR_OVERLAY}
            for kind, file in files.items():
                layers = (layer for layer in shadow.kept if layer.kind == kind)
                patches = relocated_patches(layers, self.stack.profile, copy, copied=copied)
                if kind == "overlay":
                    ours = [self.carried.layer]
                    patches += relocated_patches(ours, self.stack.profile, copy, real_data=False, copied=copied)
                    patches += shadow.patches
                if patches or kind == "overlay":
                    file.write_text(to_yaml(patches), encoding="utf-8")
            for file in shadow.copies:
                copy_file(file, home / file.name)
            if shadow.dotenv:
                (file := home / ".env").touch(mode=0o600)
                file.write_bytes(dotenv_text(shadow.dotenv).encode())

        with shadow_home(self.stack.runtime.machine, real, fill, tell, shadow.damaged_stores, copied) as home:
            yield home


def check_launchable(stack: Stack) -> None:
    """Refuse the profile of a desktop app, whose window only the app can open."""
    if stack.runtime.is_apps_alone(stack.profile.name):
        message = msg("dshconf cannot start the desktop app, and its profile needs the app's window")
        hint = msg(
            "mend it with `{fix}`, or switch off the row at fault with `{disable}`; then open the app",
            fix=CHECK_FIX,
            disable=Command("disable", (Blank("ROW"),)),
        )
        raise refusal("desktop-app", message, hint)


def check_arguments(arguments: Sequence[str]) -> tuple[str, ...]:
    """Refuse the one app argument that dsh takes for its own, and that destroys the profile."""
    if any(word.partition("=")[0] == "--from-default-profile" for word in arguments):
        message = msg(
            "--from-default-profile makes dsh delete the profile, packages and all, so dshconf does not pass it on"
        )
        hint = msg("use --recover --stock to boot the shipped bundles and keep your files")
        raise refusal("bad-option", message, hint)
    return tuple(arguments)
