"""Plan `bundle add`, `remove` and `move`: the ordered list changes, with the record of what was taken off it.

One of dshconf's own bundles also has a short name, and gets installed. The companion also gets uninstalled.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from dshconf.base import rules
from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, advice, did_you_mean, notice, with_further_step
from dshconf.base.frozen import frozen
from dshconf.base.messages import joined, listing, msg
from dshconf.base.remedies import FORCE, Blank, Command, Option, dsh_plugin
from dshconf.editing.plan import Plan, foresee, inspect_with, to_bytes, to_text
from dshconf.editing.profiles.companion import installing, manifest_before, uninstalling
from dshconf.editing.profiles.lock_file import lock_writes
from dshconf.editing.profiles.removals import with_reason, with_removal, without_package, without_removal
from dshconf.editing.profiles.templates import OwnBundle, installed, own_bundle, with_dependencies
from dshconf.editing.scaffold import profile_dir, scaffold, starting_bytes
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.editing.writes import Write
from dshconf.explain.skips import dump_warnings
from dshconf.home.bundles import BundleLoader
from dshconf.home.drafts import read_draft
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import BUNDLES_KEY, COMPANION, ListedBundle, ProfileFolder, check_name
from dshconf.home.releases import release_step
from dshconf.home.stack import Selection, Stack
from dshconf.inspection import Inspection
from dshconf.review.comparison.new_findings import new_findings
from dshconf.runtime.behaviours import BASE_BUNDLE, OUTDATED_LISTS
from dshconf.runtime.installation import Runtime
from dshconf.syntax.values import ABSENT, Value, same, value_at


@frozen
class BundleEdit:
    """A change to the bundle list: `before` or `after` a bundle, at a `position` from 1, or by default last."""

    action: Literal["add", "remove", "move"]
    name: str
    before: str | None = None
    after: str | None = None
    position: int | None = None
    reason: str | None = None  # for which `doctor` removes it

    @property
    def places(self) -> int:
        return sum(place is not None for place in (self.before, self.after, self.position))


def prepare_bundle(selection: Selection, edit: BundleEdit, *, force: bool = False, dry_run: bool = False) -> Plan:
    """Plan the edit. The transaction puts in place the files that the plan will list.

    Those come first because dsh passes over a listed bundle that is missing, whereas an unlisted one does no harm.
    """
    profile, runtime = Inspection.load(replace(selection, user_layers=False)).stack.profile, selection.runtime
    edit = replace(
        edit,
        name=_full_name(edit.name, profile, runtime),
        before=edit.before and _full_name(edit.before, profile, runtime),
        after=edit.after and _full_name(edit.after, profile, runtime),
    )
    own = own_bundle(edit.name)
    if own is None or own.name != edit.name or not _is_ours_to_install(own, profile, runtime):
        return _plan_list(selection, edit, force=force)
    if own.name == COMPANION and edit.action != "move":
        return _plan_companion(selection, edit, own, force=force)
    if edit.action != "add":
        return _plan_list(selection, edit, force=force)
    plan = _plan_list(selection, edit, force=force, own=own)
    if _is_installed(own.name, profile, runtime):
        return plan
    groundwork = partial(installed, own, profile.directory)
    if not (dry_run or plan.writes):  # it is listed already, so no transaction follows
        with groundwork():
            pass
    folder = profile.directory / own.inner_path
    if dry_run:
        message = msg("would install {bundle} in {folder}", bundle=own.name, folder=folder)
    else:
        message = msg("installed {bundle} in {folder}", bundle=own.name, folder=folder)
    return replace(plan, groundwork=groundwork, notices=(*plan.notices, notice("installed", message)))


def _plan_companion(selection: Selection, edit: BundleEdit, own: OwnBundle, *, force: bool) -> Plan:
    """Plan the list with the files. They come before it and go after it, since 0.1.x stops at a missing bundle."""
    folder = profile_dir(selection)
    if edit.action == "add":
        plan = _plan_list(selection, edit, force=force, own=own)
        return replace(plan, writes=(*installing(own, folder), *plan.writes))
    files = uninstalling(own, folder)
    plan = _plan_list(selection, edit, force=force, uninstalls=True, is_left_over=bool(files))
    return replace(plan, writes=(*plan.writes, *files))


def _full_name(name: str, profile: ProfileFolder, runtime: Runtime) -> str:
    """A package that really has the short name keeps it."""
    is_known = profile.dependency(name) is not ABSENT
    is_known = is_known or any(listed.name == name for listed in profile.bundles)
    own = own_bundle(name)
    return own.name if own and not is_known and not _is_installed(name, profile, runtime) else name


def _is_installed(name: str, profile: ProfileFolder, runtime: Runtime) -> bool:
    return any(runtime.lookup(name)) or any(runtime.lookup(name, profile.directory))


def _is_ours_to_install(own: OwnBundle, profile: ProfileFolder, runtime: Runtime) -> bool:
    """False where the user gets it from elsewhere."""
    if own.name == COMPANION and profile.dependency(own.name) == own.dependency:
        return True
    if profile.dependency(own.name) not in (ABSENT, own.dependency):
        return False
    return (profile.directory / own.inner_path).is_dir() or not _is_installed(own.name, profile, runtime)


def _plan_list(
    selection: Selection,
    edit: BundleEdit,
    *,
    force: bool = False,
    own: OwnBundle | None = None,
    uninstalls: bool = False,
    is_left_over: bool = False,
) -> Plan:
    """Plan a change to the bundle list. `force` lists one that cannot load, or removes a stock one.

    `own` is a bundle that the caller installs before the plan is written. It also becomes a dependency.
    With `uninstalls`, the caller deletes the removed bundle, which need not be listed if a part `is_left_over`.
    """
    check_name(selection.profile, selection.runtime)
    file, created = profile_dir(selection) / "package.json", scaffold(selection)
    found = starting_bytes(file, created, selection.pending)
    before = inspect_with(selection, [] if found is None else [(file, found)])
    profile = before.stack.profile
    if profile.problem or found is None:
        raise DshconfError(*before.stack.fatal)
    manifest = json.loads(to_text(found))
    old = value_at(manifest, *BUNDLES_KEY)
    if not isinstance(old, list) or tuple(old) == OUTDATED_LISTS.get(profile.name):
        old = [listed.name for listed in profile.bundles]
    names = old if is_left_over and edit.name not in old else _reordered(old, edit, before.stack)
    summary = f"bundle {edit.action} {edit.name}"
    wanted = manifest
    if uninstalls:
        wanted = without_package(manifest, edit.name)
    elif edit.action == "remove":
        wanted = with_reason(with_removal(manifest, edit.name, before.stack), edit.name, edit.reason, old)
    elif edit.action == "add":
        wanted = with_dependencies(without_removal(manifest, edit.name), [own] if own else [])
    if names == old and wanted == manifest:
        return Plan(summary, before, before)
    wanted = with_value(wanted, BUNDLES_KEY, names)
    text = Splicer(to_text(found), is_json=True).revise((), manifest, wanted).text
    if not same(json.loads(text), wanted):
        message = msg("the list cannot be changed without changing something else")
        raise refusal("cannot-edit", message, msg("edit the file by hand"), Location(None, str(file)))
    earlier = manifest_before(selection, file, found) if uninstalls else None
    write = Write(file, found, earlier or to_bytes(text))
    after = _foresee(before, write, names, own)
    objections = list(_objections(edit, names, after.stack))
    if objections and not force:
        step = msg("{option} goes on anyway", option=FORCE)
        raise DshconfError(*(with_further_step(replace(o, severity="error"), step) for o in objections))
    notices = (*(replace(o, severity="warning") for o in objections), *_remarks(edit, before, after))
    writes = (write, *lock_writes(before.stack, [edit.name], manifest, wanted))
    return Plan(summary, before, after, writes, notices, created)


def _reordered(old: list[Value], edit: BundleEdit, stack: Stack) -> list[Value]:
    others = [name for name in old if name != edit.name]
    if edit.places > 1 or (edit.action == "move" and not edit.places):
        options = listing(map(Option, ("before", "after", "to", "first", "last")), "or")
        raise refusal("bad-option", msg("give one place for the bundle"), msg("use {options}", options=options))
    if edit.name not in old and edit.action != "add":
        is_loadable = _loader(stack).load(ListedBundle(edit.name, Location(None, None))).status == "loaded"
        if edit.action == "move" or not is_loadable:
            raise _not_listed(edit.name, old)
    if edit.action == "remove":
        return others
    if edit.name in old and not edit.places:
        return old
    index = len(others) if edit.position is None else edit.position - 1
    if (neighbour := edit.after if edit.before is None else edit.before) is not None:
        if neighbour == edit.name:
            raise refusal("bad-option", msg("a bundle cannot be placed beside itself"), msg("name another bundle"))
        if neighbour not in others:
            raise _not_listed(neighbour, others)
        index = others.index(neighbour) + (edit.before is None)
    return [*others[:index], edit.name, *others[index:]]


def _not_listed(name: str, names: list[Value]) -> DshconfError:
    known = [each for each in names if isinstance(each, str)]
    the_list = msg("the list is {bundles}", bundles=listing(known)) if known else msg("the list is empty")
    hint = did_you_mean(name, known) or the_list
    return refusal("unknown-bundle", msg('"{bundle}" is not on this profile\'s bundle list', bundle=name), hint)


def _loader(stack: Stack) -> BundleLoader:
    return BundleLoader(PatchReader(stack.runtime, stack.texts), stack.profile, stack.exemptions)


def _foresee(before: Inspection, write: Write, names: list[Value], own: OwnBundle | None) -> Inspection:
    after = foresee(before, [write])
    if after.stack.profile.exists and not own:
        return after
    # Until its manifest is on disk, a shipped profile is read as the template. Nor is `own` there yet.
    loader, place = _loader(after.stack), Location(None, str(write.file))
    drafts = {}
    if own:
        folder = own.source(write.file.parent)
        drafts[own.name] = loader.load_folder(folder)
        after = Inspection(replace(after.stack, drafts=(read_draft(folder, after.stack.runtime, after.stack.texts),)))
    bundles = [drafts.get(str(name)) or loader.load(ListedBundle(name, place)) for name in names]
    return after.with_layers([*bundles, *(layer for layer in after.stack.layers if layer.kind != "bundle")])


def _objections(edit: BundleEdit, names: list[Value], stack: Stack) -> Iterator[Finding]:
    behaviour, profile = stack.runtime.behaviour, stack.profile.name
    if edit.action != "remove" and (own := own_bundle(edit.name)) and own.name == edit.name:
        yield from own.misfits(names, stack.runtime)
    if tuple(names) == OUTDATED_LISTS.get(profile):
        message = msg("dsh takes exactly this list for an outdated one, and would put the shipped list back")
        copy = Command("new", options=(Option("from", profile),), profile=Blank("NAME"))
        yield Finding("outdated-bundle-list", "error", message, msg("copy the profile with `{command}`", command=copy))
    elif edit.action == "add" and edit.name in behaviour.retired_bundles:
        message = msg('dsh drops the retired bundle "{bundle}"', bundle=edit.name)
        yield Finding("outdated-bundle-list", "error", message, msg("leave it out"))
    elif edit.action == "add":
        for problem in next(layer for layer in stack.layers if layer.name == edit.name).problems:
            # The line on which it would be listed does not exist.
            place = problem.location if problem.location and problem.location.layer else None
            hint = problem.hint
            if problem.rule is rules.BUNDLE_NOT_INSTALLED:
                hint = _loader(stack).install_hint(edit.name, is_listed=False)
            elif any(isinstance(remedy, Command) and remedy.name == "bundle remove" for remedy in problem.remedies):
                hint = release_step(stack.profile, stack.runtime, edit.name)
            yield replace(problem, hint=hint, location=place, related=())
    elif edit.action == "remove" and edit.name in (BASE_BUNDLE, *stack.runtime.stock_bundles(profile)):
        message = msg('the profile is built on "{bundle}", and is unlikely to start without it', bundle=edit.name)
        yield Finding("core-bundle", "error", message, msg("disable single rows instead"))


def _remarks(edit: BundleEdit, before: Inspection, after: Inspection) -> Iterator[Finding]:
    profile = after.stack.profile
    if (
        edit.action == "remove"
        and profile.dependency_key(edit.name)
        and _is_installed(edit.name, profile, after.stack.runtime)
    ):
        command = dsh_plugin(profile.name, "remove", edit.name)
        step = msg("`{command}` uninstalls it", command=command)
        yield advice("still-installed", joined([msg("the package stays installed"), step], "; "))
    known = dump_warnings(before.composition, before.rows)
    yield from new_findings(known, dump_warnings(after.composition, after.rows))
