"""The declaration of a rule of `check`, and the sections that rules are listed in."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Literal

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.fixes.context import Fixer


class Section(Enum):
    """The headings of docs/rules.md, in their order."""

    UNREADABLE = msg("Unreadable files")
    MISREAD = msg("Read, but not as meant")
    NO_EFFECT = msg("Patches with no effect")
    CONFIGS = msg("Configs")
    DUPLICATES = msg("Duplicates")
    PACKAGES = msg("Bundles and packages")
    BROWSER = msg("Browser halves")
    SERVICES = msg("Services")
    PRESETS = msg("Presets")
    TURNS = msg("Turns")
    HOME = msg("The rest of the home")


class CheckRule(NamedTuple):
    """A rule's fixes, its basis, and how its findings fold into others. The first fix that gives a repair is taken."""

    id: str
    section: Section
    fixes: tuple[Fixer, ...] = ()
    # These wait until every layer can be read, since till then the finding may only be the echo of one that cannot.
    row_fixes: tuple[Fixer, ...] = ()
    recomposes: Literal["never", "with aliases", "always"] = "never"  # whether its fix is costly to prove
    # Above 0, a finding follows from another one about the same line and row, unless that one's number is higher.
    consequence: int = 0
    explains: Callable[[Finding, Finding], bool] | None = None  # whether its finding causes one anywhere else
    fixes_any_file: bool = False  # its fixes may also change a skill, settings.yaml or a preset's folder
    makes_private: bool = False  # its fix takes the rights of others from its file, and never reads that
    from_catalog: bool = False  # its findings rest on the catalog, which may be another version's
    from_behaviour: str | None = None  # they rest on this behaviour of dsh, which may be assumed

    @property
    def is_fixable(self) -> bool:
        return bool(self.fixes or self.row_fixes or self.makes_private)
