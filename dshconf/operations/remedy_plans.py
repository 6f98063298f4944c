"""Turn the remedy of a finding into a plan, with the planner of the command that its hint shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.remedies import MIGRATE, Command, DshCommand, Remedy, TextFix
from dshconf.check.fix_planner import plan_fixes
from dshconf.editing.consent import Agrees, decide, idle_restrictions, widenings
from dshconf.editing.migration.plan import Answers, plan_migration
from dshconf.editing.plan import Plan
from dshconf.editing.profiles.bundle_list import BundleEdit, prepare_bundle
from dshconf.editing.rows.edits import edit_of, plan_edit
from dshconf.editing.rows.shared_files import others_after
from dshconf.editing.rows.switches import plan_switches
from dshconf.editing.rows.targets import open_layer
from dshconf.home.stack import Selection
from dshconf.operations import named_edits
from dshconf.operations.edit import Written, carry_out
from dshconf.operations.session import Profile, Session, operation

_Planner = Callable[[Selection], Plan]


@operation
def preview_remedy(session: Session, profile: Profile, finding: Finding) -> Written | None:
    """Plan a finding's first remedy, for the user to confirm. What it widens is among the notices."""
    plan = plan_remedy(session, profile, finding, finding.remedies[0], agrees=lambda _: True)
    if plan is None:
        return None
    preview = Written(plan, None)
    session.note(*preview.notices)
    return preview


def plan_remedy(
    session: Session, profile: Profile, finding: Finding, remedy: Remedy, agrees: Agrees | None = None
) -> Plan | None:
    """Plan one of a finding's remedies on the files as they are now. Return None if only the user can run it.

    What widens the user's files is left out, and is among the plan's `undecided`, unless `agrees` says yes.
    It refuses where the command would, and has no writes if there is nothing to do.
    """
    if isinstance(remedy, DshCommand) or remedy.has_blanks:
        return None
    planner: _Planner
    if isinstance(remedy, TextFix):
        planner = partial(plan_fixes, unsafe=not remedy.is_safe, only=[finding], agrees=agrees)
    elif remedy == MIGRATE:
        session.secrets.learn([file.sections for file in session.inspect(profile).home.old_settings()])
        planner = partial(_plan_migration, agrees=agrees)
    elif plan_command := planner_of(remedy, session.selection(profile)):
        planner = partial(_plan_with_consent, plan_command=plan_command, finding=finding, agrees=agrees)
    else:
        return None
    return carry_out(session, profile, planner, dry_run=True).plan


def planner_of(command: Command, selection: Selection) -> _Planner | None:
    """Return the planner of an edit of this profile, if the command has no option that would get lost."""
    options = dict(command.options)
    if command.profile not in (None, selection.profile):
        return None
    if command == MIGRATE:
        return partial(_plan_migration, agrees=None)
    layer = options.get("layer") or "profile"
    if options.keys() <= {"preset", "layer"} and (edit := edit_of(command, selection)):
        return partial(plan_edit, edit=edit, layer=layer)
    for switch in ("enable", "disable"):
        if command.name == switch and command.arguments and options.keys() <= {"preset", "layer"}:
            preset = options.get("preset")
            return partial(plan_switches, action=switch, rows=command.arguments, preset=preset, layer=layer)
    if options.keys() <= {"preset", "layer", "tool"} and (by_name := _planner_by_name(command)):
        return lambda chosen: by_name(open_layer(chosen, layer), False)
    for action in ("add", "remove", "move"):
        if command.name == f"bundle {action}" and options.keys() <= {"before", "after"}:
            change = BundleEdit(action, command.arguments[0], options.get("before"), options.get("after"))
            return partial(prepare_bundle, edit=change, dry_run=True)
    return None


def _planner_by_name(command: Command) -> named_edits.Planner | None:
    options = dict(command.options)
    for action in ("enable", "disable"):
        if command.name == action and (tool := options.get("tool")):
            return named_edits.tool_switch(action, tool, options.get("preset"))
    if command.name == "preset default":
        return named_edits.preset_default(command.arguments[0])
    if command.name == "mcp remove":
        return named_edits.mcp_remove(command.arguments[0])
    return None


def _plan_migration(selection: Selection, agrees: Agrees | None) -> Plan:
    return plan_migration(_to_edit(selection), Answers(None, None, {}), agrees).plan


def _plan_with_consent(selection: Selection, plan_command: _Planner, finding: Finding, agrees: Agrees | None) -> Plan:
    """Typing a command is consent to what it widens. Nobody has typed a remedy, so that takes a yes."""
    plan = plan_command(_to_edit(selection))
    if not plan.writes:
        return plan
    profiles = [(plan.before, plan.after), *others_after(plan.before, plan.writes)]
    widened = list(dict.fromkeys([*widenings(profiles), *idle_restrictions(profiles)]))
    if not widened:
        return plan
    message = msg("`{edit}` widens what your files allow", edit=plan.summary)
    decision = decide(agrees, message, finding.location, widened)
    if decision.is_agreed:
        return replace(plan, notices=(*plan.notices, decision.finding))
    return Plan(plan.summary, plan.before, plan.before, undecided=(decision.finding,))


def _to_edit(selection: Selection) -> Selection:
    """Leave out the options that a suggested edit is shown without."""
    return replace(selection, user_layers=True, bundle_folders=())
