"""The variables that an audit's verdict rests on. One that CI lacks can hide a whole row."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Fact, Risk
from dshconf.analysis.mounting.model import named
from dshconf.analysis.secrets.names import is_secret_name
from dshconf.analysis.switches import switch
from dshconf.composition.layers import TELEMETRY_ROW, TELEMETRY_SWITCH
from dshconf.hints import Option, phrase
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import dotted, is_js


def variables(deployment: Deployment) -> Iterator[Fact | Risk]:
    _ask_for_switches(deployment)
    settings = {(setting.row, setting.path): setting for setting in deployment.asked_settings if setting.variables}
    for setting in settings.values():
        unset = [name for name in setting.variables if deployment.variable(name) is None]
        if unset and _can_hide(deployment, setting, unset):
            key, row = dotted(setting.path), setting.row
            title = (
                f"{key} of {named(row)} depends on {listing(unset)}, which {'are' if unset[1:] else 'is'} not set here"
            )
            detail = ", so the deployment may have more than this audit saw"
            hint = phrase("give the deployment's value with ", Option("env", f"{unset[0]}=VALUE"), ", or an empty one")
            yield Risk("depends-on-variable", title, setting.location, hint, row, detail, values=(key, *unset))
    for is_set, words in ((True, "set here"), (False, "not set here")):
        asked = sorted(deployment.asked_variables)
        if names := [name for name in asked if (deployment.variable(name) is not None) == is_set]:
            yield Fact("variables", f"{words}: {', '.join(names)}")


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


def _can_hide(deployment: Deployment, setting: Setting, unset: list[str]) -> bool:
    row = setting.row
    if deployment.mount.inputs.is_shipped(setting.location) or setting.doubt:
        return False
    if setting.path == ("disabled",):  # a row that is on has been audited, unless it is what protects
        return deployment.mount.rows[row].state == "off" or roles.is_guard(row.name)
    # The sandbox mode has a rule of its own, and a key in an address does not change where that leads.
    is_only_a_key = all(map(is_secret_name, unset)) and isinstance(setting.value, str) and "://" in setting.value
    return row.name != roles.SANDBOX_POLICY and not is_only_a_key
