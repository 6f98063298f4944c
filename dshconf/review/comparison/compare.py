"""`compare(before, after)`: what a change does, and whether it needs the user's consent."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.diff import TreeChange, diff
from dshconf.inspection import Inspection
from dshconf.review.comparison.access import widened_access
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.claims import identity
from dshconf.review.comparison.hosts import widened_hosts
from dshconf.review.comparison.plugin_limits import lost_guards
from dshconf.review.comparison.running_rows import widened_rows
from dshconf.review.comparison.unmet_claims import unmet_claims
from dshconf.review.comparison.widening import RowKey, Widening, key_of

_UNREAD = msg("this cannot be read for what it restricts")


def compare(
    before: Inspection | Allowance, after: Inspection, *, boots: bool = False, needed: Collection[RowKey] = ()
) -> Impact:
    """Compare two states of a profile. Each part of the result is worked out on first use.

    `after` is text that will be written, so a broken line that it keeps still speaks for the user. With `boots`, it is
    what dsh is about to be given, and only what takes effect counts. `needed` are rows without which dsh does not work.
    """
    return Impact(before if isinstance(before, Allowance) else Allowance(before), after, boots, needed)


@frozen(eq=False)
class Impact:
    allowance: Allowance
    after: Inspection
    boots: bool
    needed: Collection[RowKey]

    @cached_property
    def rows(self) -> list[TreeChange]:
        return diff(self.allowance.written.rows, self.after.rows)

    @cached_property
    def widens(self) -> tuple[Widening, ...]:
        """The tools, code, hosts, uploads and permissions beyond what the text of `before` allows."""
        allowance, after = self.allowance, self.after
        try:
            claims, unopened = allowance.claims, allowance.unopened
        except DshconfError as error:
            places = [finding.location for finding in error.findings]
            return tuple(Widening("unknown", "", _UNREAD, place, is_guess=True) for place in places)
        if not self.boots:
            remaining = Allowance(after)
            after, kept = remaining.meant, {identity(claim) for claim in remaining.claims}
            claims = [claim for claim in claims if identity(claim) not in kept]
            unopened = [place for place in unopened if place not in remaining.unopened]
        found = [
            *widened_rows(allowance, after.mount),
            *widened_hosts(allowance, after.mount),
            *widened_access(allowance, after),
            *lost_guards(allowance, after.mount),
        ]
        found = [widening for widening in found if not self._is_asked_for(widening)]
        named = {(widening.kind, widening.row) for widening in found}
        for widening in unmet_claims(allowance, claims, after):
            # An entry that may restrict a row adds nothing to a line that is known to.
            if widening.key or widening.row is None or (widening.kind, widening.row) not in named:
                found.append(widening)
        found += [Widening("unknown", "", _UNREAD, place, is_guess=True) for place in unopened]
        return tuple(widening for widening in found if not self._is_needed(widening))

    def _is_needed(self, widening: Widening) -> bool:
        """One of dsh's own rows comes back if switching it off is what stops dsh."""
        if widening.row is None or widening.key != ("disabled",) or widening.kind not in ("row", "tool"):
            return False
        return key_of(widening.row) in self.needed

    def _is_asked_for(self, widening: Widening) -> bool:
        """Tell whether a broken entry asks for this, and no line that works speaks against it."""
        row, allowance = widening.row, self.allowance
        if row is None or allowance.is_own(widening.location):
            return False
        source = row.origin_of(*widening.key)
        names = {member.id or member.name for member in (row, *row.ancestors())}
        for claim in allowance.claims:
            if claim.is_unparsed and claim.location.file == source.file and claim.row in names:
                return True
        return widening.kind not in ("permission", "upload") and _is_wholly_broken(allowance.meant, source)


def _is_wholly_broken(profile: Inspection, place: Location) -> bool:
    """A file of which no entry can be read does not show that anything was taken out of it."""
    for layer in profile.stack.layers:
        if layer.name == place.layer and layer.status == "broken":
            return not layer.patch_count
    return bool(profile.stack.profile.problem) and place.layer not in [layer.name for layer in profile.stack.layers]
