"""What the user's text allows, its broken parts included."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.composition.rows import Row
from dshconf.home.bundles import BundleLoader
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import ListedBundle
from dshconf.home.repaired_files import mend
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.state import Mounted
from dshconf.review.comparison.claims import Claim, claims
from dshconf.review.comparison.widening import RowKey, key_of
from dshconf.runtime import roles


@frozen(eq=False)
class Allowance:
    """A profile, read once for any number of comparisons."""

    written: Inspection

    @cached_property
    def meant(self) -> Inspection:
        """The profile with the files mended whose meaning is certain, and the variables that a .env cannot set."""
        written = self.written
        stack, environment = mend(written.stack, bundles=True).stack, written.environment
        if stack.profile.problem or (stack is written.stack and _cannot_run_an_agent(written)):
            stack = _with_stock_bundles(stack)
        if stack.selection.in_shadow:
            stack = replace(stack, selection=replace(stack.selection, in_shadow=False))
        if environment.home and environment.home.refused:
            environment = environment._replace(home=environment.home._replace(refused=()))
        if stack is written.stack and environment is written.environment:
            return written
        return Inspection(stack, known_environment=environment, known_catalog=written.catalog)

    @cached_property
    def claims(self) -> list[Claim]:
        return claims(self.meant)

    @cached_property
    def _rows(self) -> dict[RowKey, Mounted]:
        """Of the rows with one id, dsh mounts the last."""
        return {key_of(row): mounted for row, mounted in self.meant.mount.rows.items()}

    def twin(self, row: Row) -> Mounted | None:
        """Return the row that stands where this row of another state of the profile does."""
        return self._rows.get(key_of(row))

    def is_own(self, place: Location | None) -> bool:
        """Tell whether a line is the user's, or that of a bundle which they added."""
        return place is not None and place.file is not None and not self.meant.mount.inputs.is_shipped(place)

    @property
    def unopened(self) -> list[Location]:
        """The user's files that exist, and of which nothing could be read."""
        stack = self.meant.stack
        files = [layer.name for layer in stack.layers if layer.is_users and layer.status == "broken"]
        found = [Location(name, name, 1) for name in files if name not in stack.texts.seen and os.path.isfile(name)]
        for layer in stack.layers:
            for problem in layer.problems if layer.is_users else ():
                if problem.rule.is_limit and problem.location:
                    found.append(problem.location)
        saved = self.meant.saved_settings
        if saved and str(saved.file.path) not in stack.texts.seen and os.path.isfile(saved.file.path):
            found.append(Location(None, str(saved.file.path), 1))
        return found


def _cannot_run_an_agent(profile: Inspection) -> bool:
    """Tell whether the list of bundles lacks the base or the app."""
    names = {row.name for row in profile.rows}
    return names.isdisjoint(roles.APPS) or roles.MODEL_SERVICE not in names


def _with_stock_bundles(stack: Stack) -> Stack:
    """A list that cannot be read, or with which dsh can do nothing, says nothing against the shipped bundles."""
    loader = BundleLoader(PatchReader(stack.runtime, stack.texts), stack.profile, {})
    names = stack.runtime.stock_bundles(stack.profile.name) or ()
    stock = [loader.load(ListedBundle(name, Location(None, None))) for name in names]
    others = [layer for layer in stack.layers if not (layer.bundle and layer.name in names)]
    return replace(stack, layers=(*stock, *others))
