"""The skills that a session finds in folders, and which of them hide others."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.skills import Skill
from dshconf.mount.config_schemas import held_at
from dshconf.mount.state import Mount, Mounted
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, Value, is_js, leaves

_OF_THE_HOME = 3  # the rank of the home's folder


class FoundSkill(NamedTuple):
    skill: Skill
    reader: Mounted
    winner: Skill | None = None  # the one of its name that dsh takes instead

    @property
    def finding(self) -> Finding | None:
        """Say why dsh drops it, if it does."""
        skill, winner, name = self.skill, self.winner, self.skill.name
        if skill.is_past_limit:
            message = msg(
                'the skill "{name}" is not checked, and dsh may load it: {cause}', name=name, cause=skill.fault
            )
            return Finding("beyond-dshconf", "warning", message, skill.hint, skill.location, subject=name)
        if skill.fault:
            message = msg('dsh drops the skill "{name}" without a word: {cause}', name=name, cause=skill.fault)
            return Finding("dropped-skill", "warning", message, skill.hint, skill.location, subject=name)
        if winner is None:
            return None
        message = msg('dsh drops this skill without a word, since another is called "{name}" too', name=name)
        related = (Related(winner.location, msg("this one is found first")),)
        hint = msg("give one of them another `name`, or delete it")
        return Finding("shadowed-skill", "warning", message, hint, skill.location, related, subject=name)


def readers(mount: Mount, preset: str | None) -> list[Mounted]:
    """List the rows that read folders of skills for a session, whether or not they run."""
    rows = (*(mount.scopes.get(preset, ()) if preset else ()), *mount.scopes[None])
    return [mounted for mounted in rows if mounted.row.name == roles.SKILL_FOLDERS]


def skills(mount: Mount, rows: list[Mounted]) -> Iterator[FoundSkill]:
    """Yield what these rows find, the winner of each name first. A preset's rows outrank the host's."""
    places = [
        (not reader.row.preset, rank, root, reader)
        for reader in rows
        for rank, folders in enumerate(roots(mount, reader))
        for root in folders
    ]
    winners: dict[str, Skill] = {}
    home = mount.inputs.home
    for _, rank, root, reader in sorted(places, key=lambda place: place[:2]):
        for skill in home.skills(root, passed_over=".system" if rank == _OF_THE_HOME else ""):
            winner = skill if skill.fault else winners.setdefault(skill.name, skill)
            # Tools that install a skill for several agents put the same one in several places.
            if winner is skill or not home.have_same_text(skill.file, winner.file):
                yield FoundSkill(skill, reader, None if winner is skill else winner)


def roots(mount: Mount, reader: Mounted) -> list[list[Path]]:
    """List a row's folders by rank: the project's two, the custom ones, the home's, the user's, the bundled one."""
    machine, env = mount.inputs.stack.runtime.machine, mount.inputs.decider.target.env

    def folder(key: str, variable: str, default: str | None) -> list[Path]:
        given: Value = held_at(reader.config, key)
        given = (env.get(variable, "").strip() or default) if given is ABSENT else given
        return [machine.expand(given)] if isinstance(given, str) else []

    listed = held_at(reader.config, "customSkillDirs")
    custom = [machine.absolute(path) for path in (listed if isinstance(listed, list) else ()) if isinstance(path, str)]
    if held_at(reader.config, "includeDefaultRoots") is False:
        return [[], [], custom, [], [], folder("bundledSkillDir", "", None)]
    project = mount.inputs.home.project
    return [
        [project / ".dsh" / "skills"],
        [project / ".agents" / "skills"],
        custom,
        [home / "skills" for home in folder("dshHome", "", str(mount.inputs.stack.selection.home))],
        [home / "skills" for home in folder("agentsHome", "DSH_AGENTS_HOME", "~/.agents")],
        folder("bundledSkillDir", "DSH_BUNDLED_SKILL_DIR", None),
    ]


def hides_skills(mounted: Mounted) -> bool:
    """Tell whether one of dsh's own rows has skills that only a boot can list."""
    if mounted.row.name == roles.SKILL_FOLDERS:
        return any(is_js(leaf) for _, leaf in leaves(mounted.config))
    return any(taken.kind == "skill provider" for taken in mounted.names)
