"""What differs between a checkpoint and today, and the command that installs its packages again."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from dshconf.base.messages import msg
from dshconf.base.remedies import DshCommand, dsh_plugin
from dshconf.editing.writes import Write
from dshconf.fs.steps import Chmod, Swap
from dshconf.home.profiles import COMPANION, DEPENDENCY_SECTIONS, LOCK_FILE
from dshconf.home.releases import dsh_add, names_a_release
from dshconf.inspection import Inspection
from dshconf.rescue.checkpoints.state import MANIFEST, PathNames, State
from dshconf.rescue.checkpoints.surroundings import UNREADABLE, surroundings_today
from dshconf.rescue.checkpoints.way_back import WayBack
from dshconf.review.snapshots.summary_diff import (
    AspectChange,
    Component,
    changed_names,
    component_changes,
    runtime_changes,
)
from dshconf.syntax.values import value_at


@dataclass
class Changes:
    today: Inspection
    then: State

    @cached_property
    def now(self) -> State:
        return surroundings_today(self.today, self.then)

    @cached_property
    def way_back(self) -> WayBack:
        return WayBack(self.today.stack.selection, self.then)

    @cached_property
    def packages(self) -> list[AspectChange]:
        """The packages that differ, after a change of dsh's own version."""
        then, now = self.then, self.now
        old, new = ([Component(name, *each) for name, each in side.packages.items()] for side in (then, now))
        direct = list(component_changes("package", old, new))
        changes = [*runtime_changes(then.runtime, now.runtime), *direct]
        for change in changed_names("package", then.dependencies, now.dependencies):
            if change.kind == "changed" or not direct:  # else it came or went with a package that is named already
                changes.append(change)
        return changes

    @cached_property
    def watched(self) -> list[AspectChange]:
        """The scripts, data, skills, instructions and variables that differ."""
        then, now = self.then, self.now
        watched = {name: digest for name, digest in now.watched.items() if name not in then.files}
        changes = changed_names("file", then.watched, watched)
        for file in {**then.variables, **now.variables}:
            for change in changed_names("env", then.variables.get(file, {}), now.variables.get(file, {})):
                label = msg("{variable} in {file}", variable=change.name, file=file)
                changes.append(replace(change, name=str(label), label=label))
        return changes

    @cached_property
    def uncompared(self) -> list[str]:
        """What the checkpoint neither holds nor has a digest of, or what cannot be read today."""
        names = self.then.omitted - self.then.watched.keys()
        for side in (self.then, self.now):
            names |= {name for name, digest in side.watched.items() if digest == UNREADABLE}
        return sorted(names)

    def files(self, writes: Iterable[Write]) -> list[AspectChange]:
        """Say what has happened to the paths that these writes would put back, and to those that stay as they are."""
        names, changes = PathNames(self.today.stack.selection.home), []
        for write in writes:
            name, step = names.of(write.file), write.step
            if isinstance(step, Chmod):
                old, new = (msg("mode {mode:o}", mode=mode) for mode in (step.after, step.before))
                title = msg("{name} changed from {old} to {new}", name=name, old=old, new=new)
                changes.append(AspectChange("file", "changed", name, str(old), str(new), title=title))
            elif isinstance(step, Swap) and step.before and step.after:
                changes.append(AspectChange("file", "changed", name))
            elif isinstance(step, Swap) and step.before and step.before.kind != "folder":
                changes.append(AspectChange("file", "added", name))
            elif isinstance(step, Swap) and step.after and step.after.kind != "folder":
                changes.append(AspectChange("file", "removed", name))
        for name in self.way_back.left:
            was_there = name in self.then.files or name in self.then.links or name in self.then.folders
            changes.append(AspectChange("file", "changed" if was_there else "added", name))
        return changes

    def reinstall_command(self) -> DshCommand | None:
        """Return what gives a restored profile its old packages again."""
        profile, then = self.today.stack.selection.profile, self.then
        packages = [change for change in self.packages if change.subject == "package" and change.name != COMPANION]
        if not packages:
            return None
        missing = [change for change in packages if change.kind != "added"]
        force = []
        for change in missing:  # pnpm takes a package of the right version for sound, unless it is forced
            if change.name not in then.packages or then.packages[change.name].digest == change.old:
                force = ["--force"]
        if then.read(f"profiles/{profile}/{LOCK_FILE}") is not None:
            return dsh_plugin(profile, "install", "--frozen-lockfile", *force)
        # pnpm takes all others from where the restored manifest says.
        direct = [change.name for change in missing if change.name in then.packages and self._was_released(change.name)]
        if not direct:
            return dsh_plugin(profile, "install", *force)
        wanted = [f"{name}@{then.packages[name].version or 'latest'}" for name in direct]
        return dsh_add(self.today.stack.profile, *wanted, *force)

    def _was_released(self, package: str) -> bool:
        """Tell whether the checkpoint's manifest asks a registry for a package."""
        try:
            manifest = json.loads(self.then.read(f"profiles/{self.today.stack.selection.profile}/{MANIFEST}") or b"")
        except ValueError:
            return False
        specs = [
            spec for section in DEPENDENCY_SECTIONS if isinstance(spec := value_at(manifest, section, package), str)
        ]
        return bool(specs) and all(map(names_a_release, specs))
