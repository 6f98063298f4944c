"""Skills that dsh drops without a word."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import msg, plural, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.common_fixers import repair_file
from dshconf.editing.fixes.context import FixContext
from dshconf.mount import other_clients_skills
from dshconf.mount.other_clients_skills import strays
from dshconf.mount.registrants import Registrants, registrants
from dshconf.mount.skills import hides_skills, readers, skills
from dshconf.mount.state import Mount, Mounted, unless
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.writer import to_flow

_MOST_RELATED, _MOST_NAMED = 20, 3


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    sessions = ([m for m in readers(mount, preset) if m.may_run] for preset in mount.scopes)
    # Most presets read the same folders.
    distinct = {repr([(bool(m.row.preset), m.config) for m in rows]): rows for rows in sessions}
    alike: dict[Path, dict[Finding, None]] = {}
    known: set[str] = set()
    for found in (found for rows in distinct.values() for found in skills(mount, rows)):
        known.update(found.skill.names)
        if finding := found.finding:
            alike.setdefault(found.skill.collection or found.skill.file, {})[finding] = None
    for first, *others in alike.values():
        others = others[:_MOST_RELATED]
        related = (Related(f.location, msg('likewise "{skill}"', skill=f.subject)) for f in others if f.location)
        yield replace(first, related=(*first.related, *related))
    yield from _of_other_clients(mount, [reader for rows in distinct.values() for reader in rows], known)


def _of_other_clients(mount: Mount, rows: list[Mounted], known: set[str]) -> Iterator[Finding]:
    """Make one note for all, since many people keep the skills of two agents apart on purpose."""
    doubts = [*filter(hides_skills, rows), *registrants(mount, "skill").likely]
    if seen := mount.ready:
        surfaces = [seen.host, *(preset.tools for preset in seen.presets)]
        known = known.union(*(surface.skills for surface in surfaces if surface))
        doubts = [mounted for mounted in doubts if mounted.not_judged]
    found = [stray for stray in strays(mount, rows, known) if stray.target]
    named = [(stray, skill) for stray in found[:_MOST_NAMED] if (skill := stray.read(mount)).name not in known]
    if not named:
        return
    (stray, skill), *others = named
    names = [each.name for _, each in named] + [each.folder.name for each in found[_MOST_NAMED:]]
    message = plural(
        "dsh does not read the folders of other agents, so it lacks the skill {names}",
        "dsh does not read the folders of other agents, so it lacks the skills {names}",
        len(names),
        names=quoted(names, limit=_MOST_NAMED + 1),
    )
    hint = stray.hint
    if names[1:]:
        hint = msg("copy or link the folders of those that dsh should have into {folder}", folder=str(stray.target))
    related = tuple(Related(each.location, msg('likewise "{skill}"', skill=each.name)) for _, each in others)
    message = unless(message, Registrants([], doubts, []).proviso)
    yield Finding(OF_OTHER_CLIENT.id, "note", message, hint, skill.location, related, subject=skill.name)


def _quote(context: FixContext) -> Repair | None:
    """Quote a description that has a colon in it, or starts with a character that means something to YAML."""
    found = re.fullmatch(r"((?:description|whenToUse|argument-hint): +)([^\s'\"|>].*?)\s*", context.line)
    following = context.file_text.lines[context.number : context.number + 1]
    if not found or re.match(r"\s+\S", "".join(following)) or not re.search(r":(?:\s|$)|^[@`%*\[{]", found[2]):
        return None
    return Mend(context.with_line(found[1] + to_flow(found[2])), msg("quotes the value"))


DROPPED = CheckRule("dropped-skill", Section.HOME, fixes=(repair_file, _quote), fixes_any_file=True)
"""A skill is not where dsh looks, or its front matter is refused. dsh drops it without a word.

dsh reads `NAME/SKILL.md` and `NAME.md` in UTF-8. The front matter must be valid YAML, with a `description` and a `name`
of lower-case letters, digits and hyphens.

Bad (headless):
```md ../../skills/notes/SKILL.md
---
name: notes
description: Use when: a release is due
---
```

Good:
```md ../../skills/notes/SKILL.md
---
name: notes
description: 'Use when: a release is due'
---
```
"""

SHADOWED = CheckRule("shadowed-skill", Section.HOME)
"""Two skills have one name, and dsh takes the one that it finds first. Equal copies do not count.

Bad (headless):
```md ../../skills/first.md
---
name: notes
description: Write release notes.
---
```
```md ../../skills/second.md
---
name: notes
description: Take meeting notes.
---
```

Good:
```md ../../skills/second.md
---
name: minutes
description: Take meeting notes.
---
```
"""

OF_OTHER_CLIENT = CheckRule(other_clients_skills.RULE, Section.HOME)
"""A skill lies only in the folder of another agent, such as `~/.claude/skills`, which dsh does not read.

It is one note for all such skills, and names those that were installed last.

Bad (headless):
```md ../../../user/.claude/skills/notes/SKILL.md
---
name: notes
description: Write release notes.
---
```

Good:
```md ../../skills/notes/SKILL.md
---
name: notes
description: Write release notes.
---
```
"""
