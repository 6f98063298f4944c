"""The variables that an audit's verdict rests on. One that CI lacks can hide a whole row."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.messages import joined, listing, msg, plural
from dshconf.base.remedies import Option
from dshconf.composition.layers import TELEMETRY_ROW, TELEMETRY_SWITCH
from dshconf.mount.switches import switch
from dshconf.review.audit.deployment import Deployment, EffectiveSetting
from dshconf.review.audit.model import Fact, Risk
from dshconf.runtime import roles
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import dotted, is_js


def variables(deployment: Deployment) -> Iterator[Fact | Risk]:
    _ask_for_switches(deployment)
    settings = {(setting.row, setting.path): setting for setting in deployment.asked_settings if setting.variables}
    for setting in settings.values():
        unset = [name for name in setting.variables if deployment.variable(name) is None]
        if unset and _can_hide(deployment, setting, unset):
            title = plural(
                "{key} depends on {variables}, which is not set here",
                "{key} depends on {variables}, which are not set here",
                len(unset),
                key=setting.named,
                variables=listing(unset),
            )
            message = msg("{risk}, so the deployment may have more than this audit saw", risk=title)
            option, values = Option("env", f"{unset[0]}=VALUE"), (dotted(setting.path), *unset)
            hint = msg("give the deployment's value with {option}, or an empty one", option=option)
            yield Risk("depends-on-variable", title, setting.location, hint, setting.row, message, values=values)
    asked = sorted(deployment.asked_variables)
    if names := [name for name in asked if deployment.variable(name) is not None]:
        yield Fact("variables", msg("set here: {variables}", variables=joined(names)))
    if names := [name for name in asked if deployment.variable(name) is None]:
        yield Fact("variables", msg("not set here: {variables}", variables=joined(names)))


def _ask_for_switches(deployment: Deployment) -> None:
    """Ask for what switches a row, or one of its tools or services."""
    mount = deployment.mount
    for row, mounted in mount.rows.items():
        if row.id == TELEMETRY_ROW:
            deployment.variable(TELEMETRY_SWITCH)
        if row.parent and switch(row.parent, mount.inputs.decider).position == "off":
            continue
        if is_js(row.data.get("disabled")):
            deployment.written(row, ("disabled",))
        for key in mounted.package.plugin.undecided(row.data.get("config")) if mounted.state != "off" else ():
            deployment.setting(mounted, key)


def _can_hide(deployment: Deployment, setting: EffectiveSetting, unset: list[str]) -> bool:
    row = setting.row
    if deployment.mount.inputs.is_shipped(setting.location) or setting.doubt:
        return False
    if setting.path == ("disabled",):  # a row that is on has been audited, unless it is what protects
        return deployment.mount.rows[row].state == "off" or roles.is_guard(row.name)
    # The sandbox mode has a rule of its own, and a key in an address does not change where that leads.
    is_only_a_key = all(map(is_secret_name, unset)) and isinstance(setting.value, str) and "://" in setting.value
    return row.name != roles.SANDBOX_POLICY and not is_only_a_key
