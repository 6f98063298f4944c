"""Do without a faulty plugin: switch its row off and give back what its bundle took, or take the bundle off."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg, plural, quoted
from dshconf.base.remedies import Command, remedies_in
from dshconf.composition.rows import Row
from dshconf.editing.plan import Plan
from dshconf.editing.profiles.bundle_list import BundleEdit, prepare_bundle
from dshconf.editing.rows.edits import edit_of, plan_edit
from dshconf.editing.rows.targets import choose_row
from dshconf.editing.text.keys import parse_key
from dshconf.explain.rows import RowKey, find_by_key, row_key
from dshconf.home.stack import Selection
from dshconf.mount.state import Mount, Mounted
from dshconf.mount.taken_rows import PROVIDER_KEYS, TakenRow, bundle_of, rows_of, taken_for
from dshconf.rescue.doctor import comments
from dshconf.rescue.doctor.steps import Planner, Treatment, in_turn
from dshconf.review.comparison.plugin_limits import is_tool_guard
from dshconf.review.comparison.widening import Widening, key_of
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, children, dotted, value_at

_WEB_PROVIDERS = ("search provider", "fetch provider")
RECEIVERS = (roles.DEFAULT_MODEL, roles.ACP_SERVER, *roles.DEFAULT_ADAPTERS, *roles.UPLOADERS)


def switch_off(mount: Mount, finding: Finding, rows: Sequence[Row], *, is_suspicion: bool = False) -> Treatment:
    """Disable rows, each with a comment that gives the reason. The first is the faulty one, and the others need it."""
    reason = comments.reason_of(finding, mount)
    planners: list[Planner] = []
    given: list[TakenRow] = []
    for row in rows:
        planners += _disabling(mount, row, reason)
        for taken in _to_give_back(mount, row):
            if taken.give_back and taken not in given:
                given.append(taken)
                comment = partial(comments.given_back, taken.row.label, owner=row.label)
                for suggestion in (taken.give_back, *_dropped_keys(mount, taken)):
                    planners += _commented(suggestion, comment)
    names = quoted(row.label for row in rows)
    what = plural("switch off row {rows}", "switch off rows {rows}", len(rows), rows=names)
    if owner := mount.owner(rows[0]):
        what = msg("{step} ({package})", step=what, package=owner)
    if given:
        others = quoted(dict.fromkeys(taken.row.label for taken in given))
        what = msg("{switch_off}, and give back what its bundle took from {rows}", switch_off=what, rows=others)
    may_widen = _gives_back(mount, bundle_of(mount, rows[0]))
    return Treatment("switch-off", what, finding, in_turn(*planners), may_widen, is_suspicion, rows[0].preset)


def loses_by_switching_off(mount: Mount, row: Row) -> bool:
    """Tell whether the bundle of a row has taken something that only taking the bundle off gives back."""
    return not all(taken.give_back for taken in _to_give_back(mount, row))


def remove_bundle(mount: Mount, finding: Finding, bundle: str, *, is_suspicion: bool = False) -> Treatment:
    edit = BundleEdit("remove", bundle, reason=comments.reason_of(finding, mount))
    planner: Planner = partial(prepare_bundle, edit=edit, dry_run=True)
    what = msg('take bundle "{bundle}" off the list', bundle=bundle)
    return Treatment("remove-bundle", what, finding, planner, _gives_back(mount, bundle), is_suspicion)


def _disabling(mount: Mount, row: Row, reason: str) -> list[Planner]:
    users = {layer.name for layer in mount.inputs.stack.layers if layer.is_users}
    comment, place = comments.switched_off(row.label, reason), row.origin_of("disabled")
    if place.layer not in users or "disabled" not in row.data:
        return _commented(mount.inputs.command("disable", row, place=row.origin), lambda _: comment)
    planners = _commented(mount.inputs.command("disable", row, place=place), lambda _: comment)
    return [partial(_plan_over_own_value, planner=planner, key=row_key(row), comment=comment) for planner in planners]


def _plan_over_own_value(selection: Selection, planner: Planner, key: RowKey, comment: str) -> Plan:
    """Keep what the user wrote for `disabled` in the comment, so that it can come back."""
    plan = planner(selection)
    row = find_by_key(plan.before.rows, key)
    if row is None or not plan.writes:
        return plan
    if kept := comments.with_old_value(plan, row.origin_of("disabled"), comment):
        return kept
    if row.data.get("disabled") is not False:
        raise refusal("cannot-edit", msg("this would overwrite a condition of yours"), msg("edit the file by hand"))
    return plan


def _dropped_keys(mount: Mount, taken: TakenRow) -> Iterator[Message]:
    """Suggest to restate the keys that a bundle dropped when it replaced a config to change one of them."""
    row = taken.row
    configs = mount.inputs.row_history.key_history(row, "config")
    if len(configs) > 1 and row.origin_of("config").layer == taken.location.layer:
        for key, value in children(configs[-2].value):
            if isinstance(value, str | int) and value_at(configs[-1].value, key) is ABSENT:
                yield mount.inputs.command("set", row, f"config.{key}", json.dumps(value), place=taken.location)


def _commented(suggestion: Message, comment: Callable[[str], str]) -> list[Planner]:
    commands = (remedy for remedy in remedies_in(suggestion) if isinstance(remedy, Command))
    return [partial(_plan_commented, command=command, comment=comment) for command in commands]


def _plan_commented(selection: Selection, command: Command, comment: Callable[[str], str]) -> Plan:
    """Plan an edit of one key. `comment` is given that key, and makes the comment for its line."""
    edit = edit_of(command, selection)
    assert edit and isinstance(edit.row, str)
    plan = plan_edit(selection, edit, dict(command.options).get("layer") or "profile")
    row = choose_row(plan.after.rows, edit.row, edit.preset)
    path = parse_key(edit.key, row.data)
    return comments.with_comment(plan, row.origin_of(*path), comment(dotted(path)))


def _to_give_back(mount: Mount, row: Row) -> list[TakenRow]:
    """List what the bundle of a row took to make room for it, and not to restrict dsh."""
    bundle = bundle_of(mount, row)
    return [taken for taken in taken_for(mount, row) if bundle and _may_come_back(mount, bundle, taken.row)]


def _may_come_back(mount: Mount, bundle: str, row: Row) -> bool:
    """Tell whether one of dsh's rows may be as it was before a bundle changed it.

    Who gets the prompts and the logs is the user's choice, even if a bundle made it. A bundle restricts if it can
    refuse tool calls, or if it takes the shell, the writing of files or the web away and offers nothing in their place.
    """
    own = rows_of(mount, bundle)
    if row.name in RECEIVERS or any(is_tool_guard(mounted.package) for mounted in own):
        return False
    holders = [mounted for other, mounted in mount.rows.items() if key_of(other) == key_of(row)]
    services = {provision.service for mounted in holders for provision in mounted.provides}
    if any(_may_provide(mounted, service) for mounted in own for service in services):
        services = set()  # the bundle stands in for them
    tools = {tool.name for mounted in (*holders, *_users_of(mount, services)) for tool in mounted.tools}
    if any(name.kind in _WEB_PROVIDERS for mounted in holders for name in mounted.names):
        tools.update(roles.WEB_TOOLS)
    if not tools.isdisjoint(roles.WEB_TOOLS) and not _may_offer_the_web(mount, bundle):
        return False
    if tools.isdisjoint((*roles.SHELL_TOOLS, *roles.WRITING_TOOLS)):
        return True
    return any(not tools.isdisjoint(_possible_tools(mounted)) for mounted in own)


def _may_provide(mounted: Mounted, service: str) -> bool:
    return mounted.package.may_provide(service) or any(each.service == service for each in mounted.provides)


def _users_of(mount: Mount, services: set[str]) -> list[Mounted]:
    """List the rows that need these services, unless no agent runs without them, which is no way to restrict one."""
    users = [mounted for mounted in mount.rows.values() if any(need.service in services for need in mounted.needs)]
    return [] if any(mounted.row.name == roles.AGENT_LOOP for mounted in users) else users


def _may_offer_the_web(mount: Mount, bundle: str) -> bool:
    """Tell whether a bundle has any tool or provider of its own, or chooses the provider of a web tool."""
    for mounted in rows_of(mount, bundle):
        if _possible_tools(mounted) or mounted.package.hides_tools or mounted.package.extends:
            return True
    configs = (row.data.get("config") for row in mount.rows if row.origin_of("config").layer == bundle)
    return any(value_at(config, key) is not ABSENT for config in configs for key in PROVIDER_KEYS)


def _possible_tools(mounted: Mounted) -> list[str]:
    return [*(tool.name for tool in mounted.tools), *mounted.package.possible_tools]


def _gives_back(mount: Mount, bundle: str | None) -> Callable[[Widening], bool]:
    """Allow the tools and search providers that only the lines of this bundle had taken away."""

    def gives_back(widening: Widening) -> bool:
        if not (bundle and widening.row and widening.location and widening.location.layer == bundle):
            return False
        return widening.kind in ("tool", "row", "host") and _may_come_back(mount, bundle, widening.row)

    return gives_back
