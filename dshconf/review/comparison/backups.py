"""Find the restrictions of a backup that a profile does not have in force."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dshconf.base.findings import Location, Related
from dshconf.base.messages import Message, joined
from dshconf.explain.backups import in_old_order, with_backups
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.review.comparison.compare import compare


def lost_restrictions(
    today: Stack, backups: Sequence[Path], bundles: Sequence[str], profile: Inspection, texts: dict[str, str]
) -> list[Related]:
    """List each line of the backups, broken or not, that allows less than `profile` does.

    They are read without today's patch, so that a restriction shows also if a newer entry replaces it.
    """
    texts = texts | {str(today.profile.directory / PATCH_FILE): "[]"}
    then = Inspection(with_backups(today, backups, in_old_order(today, bundles), texts))
    files = set(map(str, backups))
    by_line: dict[Location, list[Message]] = {}
    for widening in compare(then, profile, boots=True).widens:
        if widening.location and widening.location.file in files:
            by_line.setdefault(widening.location, []).append(widening.message)
    return [Related(place, joined(dict.fromkeys(messages), "; ")) for place, messages in by_line.items()]
