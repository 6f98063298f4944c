"""One profile under inspection: gathers the facts from the disk, each on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.apply import Composition, compose
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row, build_rows, own_data
from dshconf.home.backups import unmerged_backups
from dshconf.home.environment import Environment, read_environment
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.home.stack import Selection, Stack, load_stack
from dshconf.runtime.roles import PRESET_ROSTER

if TYPE_CHECKING:
    from builtins import property as fact  # mypy would let a cached_property be assigned to

    from dshconf.explain.backups import TakenByButton
    from dshconf.explain.why.lookup import WhyContext
    from dshconf.explain.why.missing_rows import UnloadedBundle
    from dshconf.home.preset_folders import PresetFolder
    from dshconf.home.state import HomeState
    from dshconf.mount.decided_rows import DecidedRows
    from dshconf.mount.expressions.decide import Decider
    from dshconf.mount.saved_settings import SavedSettings
    from dshconf.mount.state import Mount
    from dshconf.plugins.installed_packages import InstalledPackage
    from dshconf.plugins.packages import Package, Packages
    from dshconf.runtime.builtin_models import BuiltinModels
    from dshconf.runtime.catalog import Catalog
else:
    from functools import cached_property as fact


@frozen(eq=False)
class Inspection:
    """The facts about one stack of layers. A `known_` fact is taken as given, and not gathered."""

    stack: Stack
    _: KW_ONLY
    known_environment: Environment | None = None
    known_decider: Decider | None = None
    known_catalog: Catalog | None = None
    known_packages: Packages | None = None
    sees_machine: bool = True  # if not, an MCP server's program may be installed, and credentials and stores are sound

    @staticmethod
    def load(selection: Selection) -> Inspection:
        return Inspection(load_stack(selection))

    def with_layers(self, layers: Iterable[Layer]) -> Inspection:
        """Derive the same profile with other layers: a what-if that reads and writes nothing."""
        stack, catalog = replace(self.stack, layers=tuple(layers)), vars(self).get("catalog", self.known_catalog)
        return replace(self, stack=stack, known_decider=self.decider, known_catalog=catalog, known_packages=None)

    def first_layers(self, count: int) -> Inspection:
        """Derive the same profile with only its lowest layers. It is composed once, however often it is asked for."""
        if count >= len(self.stack.layers):
            return self
        if count not in self._by_layer_count:
            self._by_layer_count[count] = self.with_layers(self.stack.layers[:count])
        return self._by_layer_count[count]

    @fact
    def _by_layer_count(self) -> dict[int, Inspection]:
        return {}

    def in_shadow(self) -> Inspection:
        """Derive the same profile as a recovery finds it: without damaged credentials, settings and stores."""
        stack = replace(self.stack, selection=replace(self.stack.selection, in_shadow=True))
        return replace(self, stack=stack).with_layers(stack.layers)

    def bundles_alone(self) -> Inspection:
        """Derive the same profile without its user layers and overlays. Its bundles are not read again."""
        selection = replace(self.stack.selection, overlays=(), user_layers=False)
        stack = load_stack(selection, self.stack.texts, [layer for layer in self.stack.layers if layer.bundle])
        return Inspection(stack, known_catalog=self.catalog, known_packages=self.packages)

    def strict(self) -> Inspection:
        """Refuse where `dsh --dump-config` refuses."""
        if fatal := self.stack.fatal:
            raise DshconfError(*fatal)
        return self

    @fact
    def composition(self) -> Composition:
        return compose(self.stack.layers, self.stack.runtime.behaviour.patch_rules)

    @fact
    def composed_rows(self) -> list[Row]:
        return build_rows(self.composition)

    @fact
    def preset_folders(self) -> list[PresetFolder]:
        if self.stack.runtime.behaviour.presets != "folders":
            return []
        from dshconf.home.preset_folders import load_preset_folders

        roster = next((row for row in reversed(self.composed_rows) if row.name == PRESET_ROSTER), None)
        return load_preset_folders(self.stack, roster.data.get("config")) if roster else []

    @fact
    def rows(self) -> list[Row]:
        """Every row of the host and of every preset, parents first."""
        folders = (build_rows(compose([folder.layer]), folder.id) for folder in self.preset_folders)
        return [*self.composed_rows, *(row for rows in folders for row in rows)]

    @fact
    def rows_by_id(self) -> dict[str | None, list[Row]]:
        found: dict[str | None, list[Row]] = {}
        for row in self.rows:
            found.setdefault(row.id, []).append(row)
        return found

    def namesakes(self, row: Row) -> list[Row]:
        """List the rows that have the id of a row, which may be one of another composition."""
        return self.rows_by_id.get(row.id, [])

    @property
    def warnings(self) -> list[Finding]:
        """What is left out of `rows`, and what qualifies any answer."""
        unread = (problem for folder in self.preset_folders for problem in folder.layer.problems)
        return [*self.stack.notices, *self.stack.skipped, *unread]

    @property
    def caveats(self) -> list[Finding]:
        """The warnings, and that a settings.yaml which cannot be read has no part in the answer."""
        damage = self.saved_settings.file.damage if self.saved_settings else None
        if damage is None:
            return self.warnings
        message = msg("{cause}; this leaves it out", cause=damage.cause)
        return [*self.warnings, notice(damage.rule_id, message, damage.hint, damage.location)]

    @fact
    def environment(self) -> Environment:
        selection, runtime = self.stack.selection, self.stack.runtime
        return self.known_environment or read_environment(
            selection.inherited, runtime.machine.cwd, selection.home, runtime.behaviour, self.stack.texts
        )

    @fact
    def decider(self) -> Decider:
        from dshconf.mount.expressions.decide import BootConditions, Decider

        if self.known_decider:
            return self.known_decider
        selection, runtime = self.stack.selection, self.stack.runtime
        machine = runtime.machine
        target = BootConditions(
            platform=selection.platform or machine.platform,
            env=self.environment.values | runtime.own_variables(selection.profile),
            cwd=str(machine.cwd),
            user_home=str(machine.user_home),
            home=str(selection.home),
            profile=selection.profile,
            profile_dir=str(self.stack.profile.directory),
            has_profile_context=runtime.behaviour.profile_context,
        )
        return Decider(target)

    def decide_all(self, rows: Iterable[Row]) -> Decider:
        """The decider, after it has met every expression in these rows in one go."""
        from dshconf.mount.expressions.decide import expressions_in

        wanted = [
            value for row in rows for value in (own_data(row), *(up.data.get("disabled") for up in row.ancestors()))
        ]
        self.decider.prepare(expression for _, expression in expressions_in(wanted))
        return self.decider

    @fact
    def tree(self) -> DecidedRows:
        """The rows with their expressions decided, to compare what protects them."""
        from dshconf.mount.decided_rows import DecidedRows

        return DecidedRows(self.rows, self.decide_all(self.rows))

    @property
    def tree_with_settings(self) -> DecidedRows:
        """The same, with the saved settings laid over the rows."""
        sections = self.saved_settings.by_row if self.saved_settings else {}
        return replace(self.tree, saved={row: section.values for row, section in sections.items()})

    @property
    def boot_errors(self) -> list[Finding]:
        """The files with which dsh will not start."""
        return [*self.stack.fatal, *self.environment.problems]

    def bootable(self) -> Inspection:
        """Refuse where a file would stop the boot."""
        if boot_errors := self.boot_errors:
            raise DshconfError(*boot_errors)
        return self

    @fact
    def catalog(self) -> Catalog:
        from dshconf.runtime.catalog import load_catalog

        return self.known_catalog or load_catalog(self.stack.runtime)

    @fact
    def packages(self) -> Packages:
        from dshconf.plugins.packages import Packages

        return self.known_packages or Packages(self.stack, self.catalog)

    @fact
    def mount(self) -> Mount:
        """What a boot would make of the rows, worked out from the catalog."""
        from dshconf.mount.resolve_services import mount
        from dshconf.mount.state import MountInputs
        from dshconf.plugins.programs import has_program

        stack, catalog = self.stack, self.catalog
        programs = partial(has_program, stack, self.environment.values) if self.sees_machine else lambda *_: None
        decider, find = self.decide_all(self.rows), self.packages.find
        state = self.home, self.saved_settings, self.builtin_models
        inputs = MountInputs(stack, catalog, decider, self.environment, find, programs, *state)
        with self.packages.expecting(row.name for row in self.rows if row.name):
            return mount(self.rows, inputs)

    def files_loaded_in(self, folder: Path, mount: Mount) -> list[Path]:
        """List the entry files of a mount's plugins that lie in a folder, and what they import from it."""
        from dshconf.plugins.reach.rows import Walker

        real, walker, found = folder.resolve(), Walker(self.stack), []
        for entry in dict.fromkeys(mounted.package.entry for mounted in mount.rows.values()):
            if entry and Path(entry).resolve().is_relative_to(real):
                loaded = walker.script(Path(entry)).loaded
                found += [folder / file.relative_to(real) for file in loaded if file.is_relative_to(real)]
        return found

    def browser_faults(self, mount: Mount) -> list[Finding]:
        """List what is wrong with a mount's web page, and with the typert manifests of its plugins."""
        has_plugins = any(mounted.package.directory for mounted in mount.rows.values())
        if not (has_plugins or mount.boot or mount.switched_off):
            return []
        from dshconf.mount.browser_faults import judge_page

        return judge_page(mount).faults

    @fact
    def home(self) -> HomeState:
        from dshconf.home.state import HomeState

        return HomeState(self.stack, self.sees_machine and not self.stack.selection.in_shadow)

    @fact
    def builtin_models(self) -> BuiltinModels:
        from dshconf.runtime.builtin_models import BuiltinModels

        return BuiltinModels(self.stack.runtime)

    @fact
    def saved_settings(self) -> SavedSettings | None:
        """The home's settings.yaml, as it applies to these rows. The row that reads it in 0.1.x can move it."""
        selection = self.stack.selection
        file = selection.home / SETTINGS_FILE
        exists = os.path.lexists(file) or str(file) in self.stack.texts.seen
        if not (exists or selection.runtime.behaviour.settings_file):
            return None
        from dshconf.mount.saved_settings import saved_settings

        def package(name: str) -> Package:
            return self.packages.find(name)

        return saved_settings(self.rows, self.home, self.decider, package, self.builtin_models)

    @fact
    def installed(self) -> list[InstalledPackage]:
        from dshconf.plugins.installed_packages import installed_packages

        return installed_packages(self.stack)

    @fact
    def set_aside(self) -> TakenByButton | None:
        """What the desktop app's recovery button took, as far as it is not back."""
        if not unmerged_backups(self.stack.profile):
            return None
        from dshconf.explain.backups import set_aside

        return set_aside(self.stack, self.installed)

    @fact
    def before_button(self) -> Inspection | None:
        """The same profile with all that put back, below what the user has set since."""
        if not (taken := self.set_aside):
            return None
        from dshconf.explain.backups import in_old_order, with_backups

        stack = with_backups(self.stack, taken.files, in_old_order(self.stack, taken.bundles), {})
        return Inspection(stack, known_decider=self.decider, known_catalog=self.catalog)

    @fact
    def unloaded_bundles(self) -> list[UnloadedBundle]:
        """Bundles that are listed but not loaded, then those that are installed but not listed."""
        from dshconf.explain.unloaded_bundles import unlisted, with_waiver
        from dshconf.explain.why.missing_rows import UnloadedBundle
        from dshconf.plugins.installed_packages import peek_bundle

        bundles = [layer for layer in self.stack.layers if layer.bundle]
        skipped = [layer for layer in bundles if layer.status == "skipped"]
        reasons = [(layer.name, with_waiver(layer.problems[0], self.mount.inputs)) for layer in skipped]
        listed = {layer.name for layer in bundles}
        for package in self.installed:
            if self.set_aside and package.name in self.set_aside.bundles:
                reasons.append((package.name, self.set_aside.bundle_finding(package.name)))
            elif package.is_bundle and package.name not in listed:
                reasons.append((package.name, unlisted(package, self.mount.inputs)))
        return [UnloadedBundle(peek_bundle(self.stack, name), reason) for name, reason in reasons]

    @property
    def why_context(self) -> WhyContext:
        from dshconf.explain.why.lookup import Earlier, WhyContext
        from dshconf.explain.why.missing_rows import unread_backups

        def unloaded() -> list[UnloadedBundle]:
            return [*self.unloaded_bundles, *unread_backups(self.set_aside)]

        def earlier() -> Earlier | None:
            before, taken = self.before_button, self.set_aside
            return Earlier(taken, before.mount, before.why_context) if before and taken else None

        return WhyContext(self.composition, self.boot_errors, unloaded, self.browser_faults, earlier)
