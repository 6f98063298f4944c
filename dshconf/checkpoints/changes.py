"""What differs between a checkpoint and today, in files and packages, and the command that installs them again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.checkpoints.state import MANIFEST, State, fixed_files, preset_folders
from dshconf.editing.plan import Write
from dshconf.editing.profiles.scaffold import profile_dir
from dshconf.hints import DshCommand, dsh_plugin
from dshconf.installation.home.profiles import LOCK_FILE, PATCH_FILE
from dshconf.installation.home.stack import Selection
from dshconf.snapshots.summary_diff import Component, SummaryChange, component_changes, direction


def way_back(selection: Selection, then: State, now: State) -> list[Write]:
    """List the writes that give each file its old bytes.

    A local plugin that only today's patches name stays: it may have been there before, or serve another profile.
    """
    fixed, folders, writes = fixed_files(selection), preset_folders(selection), []
    layers = (profile_dir(selection) / MANIFEST, *(file for file in fixed if file.name == PATCH_FILE))
    for name in {**then.files, **now.files}:
        file, old, new = selection.home / name, then.files.get(name), now.files.get(name)
        is_own = old or file in fixed or any(file.is_relative_to(folder) for folder in folders)
        if is_own and name not in (*then.omitted, *now.omitted) and (old and old.data) != (new and new.data):
            mode = (old or new or (None, None))[1]
            writes.append(Write(file, new and new.data, old and old.data, file not in layers, mode))
    return writes


def package_changes(then: State, now: State) -> list[SummaryChange]:
    """List the packages that differ, after a change of dsh's own version."""
    old, new = (
        [Component(name, *package, "loaded") for name, package in side.packages.items()] for side in (then, now)
    )
    runtime = SummaryChange("runtime", direction(then.runtime, now.runtime), "dsh", then.runtime, now.runtime)
    return [*[runtime] * (then.runtime != now.runtime), *component_changes("package", old, new)]


def file_changes(selection: Selection, writes: list[Write]) -> Iterator[SummaryChange]:
    """Say what has happened to the files that these writes would put back."""
    for write in writes:
        name = write.file.relative_to(selection.home) if write.file.is_relative_to(selection.home) else write.file
        change = SummaryChange("file", "changed", name.as_posix())
        yield replace(change, kind="added" if write.after is None else "removed" if write.before is None else "changed")


def reinstall_command(selection: Selection, then: State, changes: list[SummaryChange]) -> DshCommand | None:
    """Return what gives a restored profile its old packages again."""
    packages = [change for change in changes if change.subject == "package"]
    if not packages:
        return None
    missing = [change.name for change in packages if change.kind != "added"]
    # pnpm takes a package of the right version for sound, unless it is forced.
    force = ["--force"] * any(then.packages[c.name].digest == c.old for c in packages if c.name in missing)
    if f"profiles/{selection.profile}/{LOCK_FILE}" in then.files:
        return dsh_plugin(selection.profile, "install", "--frozen-lockfile", *force)
    wanted = [f"{name}@{then.packages[name].version or 'latest'}" for name in missing]
    return dsh_plugin(selection.profile, *(("add", *wanted) if wanted else ("install",)), *force)
