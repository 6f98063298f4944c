"""Load a profile's layers in dsh's order."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import joined, msg
from dshconf.composition.layers import TELEMETRY_SWITCH, Kind, Layer, telemetry_layer
from dshconf.fs.machine import Variables
from dshconf.home.bundles import BundleLoader
from dshconf.home.drafts import Draft, read_draft
from dshconf.home.patch_files import PatchReader
from dshconf.home.pending import NOTHING_PENDING, Pending
from dshconf.home.profiles import PATCH_FILE, SETTINGS_FILE, ProfileFolder, read_profile
from dshconf.home.version_gate import FILE_NAME, read_exemptions
from dshconf.runtime.files import File, Texts, exists
from dshconf.runtime.installation import Runtime
from dshconf.syntax.document import decode


@frozen
class Selection:
    """What the user asked about."""

    runtime: Runtime
    home: Path
    profile: str
    overlays: tuple[Path, ...] = ()
    user_layers: bool = True
    platform: str | None = None  # for `!!js`; None is this machine's
    env: Mapping[str, str] = field(default_factory=dict)  # set over the inherited environment
    bundle_folders: tuple[Path, ...] = ()  # bundle folders to load as if they were installed and listed
    earlier_patches: tuple[Path, ...] = ()  # backups, to load as if they stood at the top of the profile's patch
    thorough: bool = False  # have js-yaml read every file
    turn: bool = True  # a trial boot goes on to run one turn
    sealed: bool = True  # a trial boot is kept from the user's files and from the network
    in_shadow: bool = False  # the boot is in a shadow home, which lacks damaged credentials, settings and stores
    arriving: Mapping[Path, Path] = field(default_factory=dict)  # folders that a plan will copy, each with its source
    pending: Pending = NOTHING_PENDING  # what earlier steps of a plan change

    @property
    def inherited(self) -> Variables:
        machine = self.runtime.machine
        return Variables(self.platform or machine.platform, machine.environ, self.env).normalized()

    @property
    def has_hidden_layers(self) -> bool:
        """Whether a desktop app adds layers to the profile in code."""
        return bool((app := self.runtime.app_for(self.profile)) and app.package)

    @property
    def runtime_notices(self) -> tuple[Finding, ...]:
        """What qualifies any answer about this profile on this runtime."""
        if not (self.has_hidden_layers and self.runtime.app):
            return self.runtime.notices
        app = self.runtime.app.name
        cause = msg("this answer is partial: {app} adds layers in code, which dshconf cannot read", app=app)
        message = joined([cause, msg("a trial boot lacks the app's own patch too")], "; ")
        return (*self.runtime.notices, notice("partial", message))


@frozen(eq=False)
class Stack:
    selection: Selection
    profile: ProfileFolder
    layers: tuple[Layer, ...]
    exemptions: dict[str, list[str]]
    notices: tuple[Finding, ...]
    texts: Texts
    drafts: tuple[Draft, ...] = ()  # of the selection's bundle folders

    @property
    def runtime(self) -> Runtime:
        return self.selection.runtime

    @property
    def runtime_notices(self) -> tuple[Finding, ...]:
        return self.selection.runtime_notices

    @property
    def cache_key(self) -> list[str]:
        """What tells this profile from any other on the machine."""
        return [str(self.selection.home), self.profile.name]

    @property
    def is_partial(self) -> bool:
        """Whether the profile has patches that are not among the layers."""
        return bool(self.fatal) or self.selection.has_hidden_layers

    def without(self, kind: Kind) -> Stack:
        return replace(self, layers=tuple(layer for layer in self.layers if layer.kind != kind))

    @property
    def fatal(self) -> list[Finding]:
        """Why `dsh --dump-config` would refuse, or why we cannot follow it."""
        problems = [problem for layer in self.layers if layer.status == "broken" for problem in layer.problems]
        return [self.profile.problem, *problems] if self.profile.problem else problems

    @property
    def skipped(self) -> list[Finding]:
        return [problem for layer in self.layers if layer.status == "skipped" for problem in layer.problems]


def load_stack(selection: Selection, texts: Texts | None = None, loaded: list[Layer] | None = None) -> Stack:
    """Load a profile's layers, broken ones with their problems.

    `texts` may hold files that are not on disk, and `loaded` all its bundles.
    """
    runtime, texts = selection.runtime, texts or Texts()
    if selection.pending.contents:
        _add_pending(selection, texts)
    profile = read_profile(selection.profile, selection.home, runtime, texts)
    reads_waivers = runtime.behaviour.version_gate and not selection.pending.is_moved(profile.directory / FILE_NAME)
    exemptions, ignored = read_exemptions(profile.directory, texts) if reads_waivers else ({}, [])
    reader = PatchReader(runtime, texts, selection.thorough)
    bundles = BundleLoader(reader, profile, exemptions, platform=selection.platform, env=dict(selection.env))
    layers = list(loaded or map(bundles.load, profile.bundles))
    drafts = tuple(read_draft(folder, runtime, texts) for folder in selection.bundle_folders)
    gates: list[Finding] = []
    for folder in () if loaded else selection.bundle_folders:
        unpublished = bundles.load_folder(folder)
        if any(problem.rule is rules.INCOMPATIBLE_VERSION for problem in unpublished.problems):
            # Its author hears of the gate, and also of all that the gate would hide.
            gates += unpublished.problems
            version = texts.optional_manifest(folder / "package.json").get("version")
            exemptions[f"{unpublished.name}@{version}"] = [runtime.version]
            unpublished = replace(bundles, waives_gate=True).load_folder(folder)
        listed = [unpublished if layer.name == unpublished.name else layer for layer in layers]
        layers = listed if unpublished in listed else [*layers, unpublished]
    layers += [file_layer(reader, "profile", file) for file in selection.earlier_patches]
    user_files: dict[Kind, Path] = {"profile": profile.directory / PATCH_FILE, "home": selection.home / PATCH_FILE}
    for kind, file in user_files.items():
        if selection.user_layers:
            layers.append(file_layer(reader, kind, file))
        else:
            layers.append(Layer(str(file), kind, "excluded", (str(file),)))
    if (app := runtime.app_for(profile.name)) and app.patch:
        follows = [n + 1 for n, layer in enumerate(layers) if layer.name == app.patch_follows or not app.patch_follows]
        layers.insert(max(follows, default=0), file_layer(reader, "app", app.patch))
    layers += [file_layer(reader, "overlay", file) for file in selection.overlays]
    if selection.inherited.get(TELEMETRY_SWITCH):
        layers.append(telemetry_layer())
    notices = (*selection.runtime_notices, *profile.notices, *ignored, *gates, *_dead_links(layers), *_doubts(layers))
    return Stack(selection, profile, tuple(layers), exemptions, notices, texts, drafts)


def _add_pending(selection: Selection, texts: Texts) -> None:
    """A file that another profile shares through a link is pending under this profile's name for it too."""
    home, pending = selection.home, selection.pending
    folder = home / "profiles" / selection.profile
    own = (home / PATCH_FILE, home / SETTINGS_FILE, folder / PATCH_FILE, folder / "package.json")
    for file in (*own, *(path for path, _ in pending.contents)):
        if (data := pending.content(file)) is not None:
            texts.seen.setdefault(str(file), decode(data))


def file_layer(reader: PatchReader, kind: Kind, file: File) -> Layer:
    name = str(file)
    # dsh asks whether the profile patch exists, but opens the home patch and forgives only "no such file".
    if kind == "profile" and name not in reader.texts.seen and not exists(file):
        return Layer(name, kind, "absent", (name,))
    source, faults = reader.load(file)
    if kind == "home" and faults and faults[0].rule is rules.MISSING_FILE:
        return Layer(name, kind, "absent", (name,))
    problems = tuple(fault.as_fatal(Location(name, name)) for fault in faults)
    return Layer(name, kind, "broken" if problems else "loaded", (name,), (source,), problems)


def _dead_links(layers: list[Layer]) -> Iterator[Finding]:
    """As after a dotfiles folder has moved. dsh starts without a word, and without the user's settings."""
    for layer in layers:
        if layer.status == "absent" and os.path.islink(layer.name):
            message = msg("this link leads to no file, so dsh goes on without this layer")
            place = Location(layer.name, layer.name)
            yield Finding("unreadable-file", "warning", message, msg("mend or delete the link"), place)


def _doubts(layers: list[Layer]) -> Iterator[Finding]:
    for layer in layers:
        for source in layer.sources:
            if form := source.document.doubt:
                message = msg(
                    "this file has {form}, and dsh's own parser could not be run here to confirm our reading", form=form
                )
                hint = msg("install quickjs-ng, or compare with `dsh --dump-config`")
                yield notice("unconfirmed-yaml", message, hint, Location(layer.name, source.file))
