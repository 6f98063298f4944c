"""One profile under inspection: gathers the facts from the disk, each on first use, for `analysis` to work on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from dshconf.analysis.secrets import Secrets
from dshconf.composition.apply import Composition, compose
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row, build_rows
from dshconf.errors import DshconfError
from dshconf.findings import Finding
from dshconf.installation.environment import Environment, read_environment
from dshconf.installation.stack import Selection, Stack, load_stack

if TYPE_CHECKING:
    from dshconf.analysis.expressions.decide import Decider
    from dshconf.installation.presets import PresetFolder


class Inspection:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack

    @staticmethod
    def load(selection: Selection) -> Inspection:
        return Inspection(load_stack(selection))

    def with_layers(self, layers: Iterable[Layer]) -> Inspection:
        """The same profile with another stack: a what-if that reads and writes nothing."""
        other = Inspection(replace(self.stack, layers=tuple(layers)))
        other.decider = self.decider
        return other

    def strict(self) -> Inspection:
        """Refuse where `dsh --dump-config` refuses."""
        if fatal := self.stack.fatal:
            raise DshconfError(*fatal)
        return self

    @cached_property
    def composition(self) -> Composition:
        return compose(self.stack.layers)

    @cached_property
    def composed_rows(self) -> list[Row]:
        return build_rows(self.composition)

    @cached_property
    def preset_folders(self) -> list[PresetFolder]:
        if self.stack.runtime.rules.presets != "folders":
            return []
        from dshconf.installation.presets import ROSTER_PLUGIN, load_preset_folders

        roster = next((row for row in reversed(self.composed_rows) if row.name == ROSTER_PLUGIN), None)
        return load_preset_folders(self.stack, roster.data.get("config")) if roster else []

    @cached_property
    def rows(self) -> list[Row]:
        """Every row of the host and of every preset, parents first."""
        folders = (build_rows(compose([folder.layer]), folder.id) for folder in self.preset_folders)
        return [*self.composed_rows, *(row for rows in folders for row in rows)]

    @property
    def warnings(self) -> list[Finding]:
        """What is left out of `rows`, and what qualifies any answer."""
        unread = (problem for folder in self.preset_folders for problem in folder.layer.problems)
        return [*self.stack.notices, *self.stack.skipped, *unread]

    @cached_property
    def environment(self) -> Environment:
        selection, runtime = self.stack.selection, self.stack.runtime
        return read_environment(
            selection.inherited, runtime.machine.cwd, selection.home, runtime.rules, self.stack.texts
        )

    @cached_property
    def decider(self) -> Decider:
        from dshconf.analysis.expressions.decide import Decider, Target

        selection, runtime = self.stack.selection, self.stack.runtime
        machine = runtime.machine
        target = Target(
            platform=selection.platform or machine.platform,
            env=self.environment.values | runtime.own_variables(),
            cwd=str(machine.cwd),
            user_home=str(machine.user_home),
            home=str(selection.home),
            profile=selection.profile,
            profile_dir=str(self.stack.profile.directory),
            has_profile_context=runtime.rules.profile_context,
        )
        return Decider(target)

    def decide_all(self, rows: Iterable[Row]) -> Decider:
        """The decider, after it has met every expression in these rows in one go."""
        from dshconf.analysis.expressions.decide import expressions_in

        holders = {id(holder): holder.data for row in rows for holder in (row, *row.ancestors())}
        self.decider.prepare(value for data in holders.values() for _, value in expressions_in(data))
        return self.decider

    def teach(self, secrets: Secrets) -> None:
        """Let `secrets` meet every secret of this profile, so that it knows them anywhere."""
        for layer in self.stack.layers:
            if not layer.is_shipped:
                for source in layer.sources:
                    secrets.learn(source.document.value)
        secrets.learn_variables(self.stack.selection.inherited)
        for file in self.environment.files:
            secrets.learn_variables({name: assignment.value for name, assignment in file.assignments.items()})
