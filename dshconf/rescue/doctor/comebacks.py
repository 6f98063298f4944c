"""List the ways to bring back what an earlier `doctor` switched off."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, msg
from dshconf.composition.rows import Row
from dshconf.editing.profiles.bundle_list import BundleEdit, prepare_bundle
from dshconf.editing.rows.edits import Edit, plan_edit
from dshconf.explain.rows import row_key
from dshconf.home.profiles import DOCTOR_KEY
from dshconf.inspection import Inspection
from dshconf.plugins.installed_packages import manifest_location
from dshconf.rescue.doctor import comments
from dshconf.rescue.doctor.steps import Planner, Treatment, in_turn
from dshconf.rescue.doctor.switching_off import RECEIVERS
from dshconf.review.comparison.widening import Widening
from dshconf.syntax.values import children, same, value_at


def comebacks(inspection: Inspection) -> Iterator[Treatment]:
    yield from _rows(inspection)
    yield from _bundles(inspection)
    for aside in comments.set_aside(inspection):
        planner = partial(comments.plan_put_back, aside=aside)
        what, seen = msg("put these lines back"), msg("the lines that doctor turned into comments now work")
        yield _comeback(what, seen, aside.place, planner)


def _rows(inspection: Inspection) -> Iterator[Treatment]:
    for mark in comments.marks(inspection):
        row = _row_at(inspection, mark)
        if row and mark.row == mark.owner and row.data.get("disabled") is True:
            what = msg('switch row "{row}" on again', row=row.label)
            seen = msg('row "{row}", which doctor switched off, now works', row=row.label)
            yield _comeback(what, seen, mark.place, in_turn(*taking_back(inspection, mark.owner)), row=row.label)


def taking_back(inspection: Inspection, owner: str) -> list[Planner]:
    """List the planners that take out each value which `doctor` wrote when it switched a row off."""
    planners: list[Planner] = []
    for mark in comments.marks(inspection):
        if mark.owner == owner and (row := _row_at(inspection, mark)):
            planners.append(partial(comments.plan_without_comment, mark=mark))
            if mark.was is None and _is_as_written(inspection, mark, row):
                edit = Edit("inherit", row_key(row), mark.key, preset=row.preset)
                planners.append(partial(plan_edit, edit=edit, layer=mark.place.file or ""))
    return planners


def _row_at(inspection: Inspection, mark: comments.Mark) -> Row | None:
    """Return the marked row, if the marked line is still the one that sets its key."""
    for row in inspection.rows:
        if row.label == mark.row and row.origin_of(*mark.key.split("."))[1:] == mark.place[1:]:
            return row
    return None


def _is_as_written(inspection: Inspection, mark: comments.Mark, row: Row) -> bool:
    """Tell whether a marked value is one that `doctor` writes. Any other is the user's, set by hand or in dsh's UI."""
    key, *path = mark.key.split(".")
    value = value_at(row.data, key, *path)
    if key == "disabled":
        return value is (mark.row == mark.owner)
    earlier = inspection.mount.inputs.row_history.key_history(row, key)[:-1]
    return value is True or (value is not False and any(same(value, value_at(each.value, *path)) for each in earlier))


def _bundles(inspection: Inspection) -> Iterator[Treatment]:
    stack = inspection.stack
    listed = [bundle.name for bundle in stack.profile.bundles]
    for name, record in children(value_at(stack.profile.manifest, *DOCTOR_KEY)):
        if not isinstance(name, str) or name in listed:
            continue
        follower = value_at(record, "before")
        edit = BundleEdit("add", name, before=follower if follower in listed else None)
        what = msg('put bundle "{bundle}" back on the list', bundle=name)
        seen = msg('bundle "{bundle}", which doctor took off, now works', bundle=name)
        planner = partial(prepare_bundle, edit=edit, dry_run=True)
        yield _comeback(what, seen, manifest_location(stack, *DOCTOR_KEY, name), planner, package=name)


def _comeback(
    what: Message, seen: Message, place: Location, planner: Planner, row: str | None = None, package: str | None = None
) -> Treatment:
    finding = Finding("works-again", "note", seen, location=place, row=row, package=package)
    return Treatment("bring-back", what, finding, planner, _is_no_permission, subject=place)


def _is_no_permission(widening: Widening) -> bool:
    """The user had chosen its tools and its code. An update may not loosen the sandbox, or send more or elsewhere."""
    if widening.row and widening.row.name in RECEIVERS:
        return False
    return widening.kind not in ("permission", "upload", "unknown")
