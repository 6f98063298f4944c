"""The skills that lie in the folders of other agents, which dsh does not read."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.skills import SKILL_FILE, Skill, read_skill
from dshconf.mount.skills import roots
from dshconf.mount.state import Mount, Mounted
from dshconf.runtime.files import list_dir

RULE = "skill-of-other-client"
_ANYWHERE = (".claude", ".codex", ".cursor", ".gemini", ".qwen", ".kiro", ".trae", ".codebuddy")
_IN_A_PROJECT = (*_ANYWHERE, ".github", ".opencode", ".windsurf")
_OF_THE_USER = (*_ANYWHERE, ".copilot", ".config/opencode", ".codeium/windsurf")
_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}


class Stray(NamedTuple):
    """The folder of such a skill. Its file is not read yet, since another agent may have hundreds."""

    folder: Path
    target: Path | None  # where dsh would find it; None if the profile reads no default folder

    def read(self, mount: Mount) -> Skill:
        return read_skill(self.folder / SKILL_FILE, mount.inputs.stack)

    @property
    def hint(self) -> Message:
        if self.target is None:
            return msg("add {folder} to customSkillDirs", folder=str(self.folder.parent))
        return msg("if dsh should have it too, copy or link its folder into {folder}", folder=str(self.target))


def strays(mount: Mount, readers: list[Mounted], known: Collection[str]) -> list[Stray]:
    """List them, the last one installed first. Those whose folder has a `known` name are left out."""
    read = {root for reader in readers for rank in roots(mount, reader) for root in rank}
    found: dict[str, tuple[float, Stray]] = {}
    for root, target in _folders(mount):
        if root in read:
            continue
        for entry in list_dir(root):
            folder = root / entry.name
            if entry.name in known or entry.name.startswith(".") or not os.path.isfile(folder / SKILL_FILE):
                continue
            stray = Stray(folder, target if target in read else None)
            found.setdefault(entry.name, (os.lstat(folder).st_mtime, stray))
    return [stray for _, stray in sorted(found.values(), key=lambda each: (-each[0], each[1].folder))]


def _folders(mount: Mount) -> Iterator[tuple[Path, Path]]:
    """Yield the other agents' folders, each with its counterpart among dsh's."""
    inputs = mount.inputs
    machine, project = inputs.stack.runtime.machine, inputs.home.project
    for name in _OF_THE_USER:
        moved = inputs.decider.target.env.get(_MOVED_BY.get(name, ""))
        yield machine.expand(moved or f"~/{name}") / "skills", inputs.stack.selection.home / "skills"
    for name in _IN_A_PROJECT:
        yield project / name / "skills", project / ".dsh" / "skills"
