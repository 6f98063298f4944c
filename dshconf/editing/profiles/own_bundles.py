"""`bundle add`, `remove` and `move` for any bundle: one of dshconf's own also has a short name, and gets installed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from dshconf.editing.plan import Plan
from dshconf.editing.profiles.bundle_list import BundleEdit, plan_bundle
from dshconf.editing.profiles.templates import OwnBundle, installed, own_bundle
from dshconf.findings import notice
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import ProfileFolder
from dshconf.installation.home.stack import Selection
from dshconf.installation.runtime.runtime import Runtime
from dshconf.messages import msg
from dshconf.syntax.values import ABSENT, value_at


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
    own = own_bundle(edit.name) if edit.action == "add" else None
    if own is None or own.name != edit.name or not _is_ours_to_install(own, profile, runtime):
        return plan_bundle(selection, edit, force=force)
    plan = plan_bundle(selection, edit, force=force, own=own)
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


def _full_name(name: str, profile: ProfileFolder, runtime: Runtime) -> str:
    """A package that really has the short name keeps it."""
    is_known = value_at(profile.manifest, "dependencies", name) is not ABSENT
    is_known = is_known or any(listed.name == name for listed in profile.bundles)
    own = own_bundle(name)
    return own.name if own and not is_known and not _is_installed(name, profile, runtime) else name


def _is_installed(name: str, profile: ProfileFolder, runtime: Runtime) -> bool:
    return any(runtime.lookup(name)) or any(runtime.lookup(name, profile.directory))


def _is_ours_to_install(own: OwnBundle, profile: ProfileFolder, runtime: Runtime) -> bool:
    """False where the user gets it from elsewhere."""
    if value_at(profile.manifest, "dependencies", own.name) not in (ABSENT, own.dependency):
        return False
    return (profile.directory / own.inner_path).is_dir() or not _is_installed(own.name, profile, runtime)
