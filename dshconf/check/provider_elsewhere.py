"""Name the other profile that has a model provider which a shared file chooses, and this profile lacks."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Related
from dshconf.base.messages import Message, either, msg
from dshconf.base.remedies import in_backquotes
from dshconf.home.profiles import profile_names
from dshconf.home.releases import dsh_add
from dshconf.inspection import Inspection
from dshconf.mount import models
from dshconf.mount.registrants import registrants
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop
from dshconf.syntax.values import value_at


def with_other_profile(stop: Stop, name: str, inspection: Inspection) -> Stop:
    """Add to the fault of a provider that no row registers. Other profiles are read only for such a fault."""
    selection = inspection.stack.selection
    for profile in profile_names(selection.home, selection.runtime):
        if profile == selection.profile or not (selection.home / "profiles" / profile).is_dir():
            continue
        try:
            other = Inspection.load(replace(selection, profile=profile, overlays=(), bundle_folders=())).mount
        except DshconfError:
            continue
        if found := _in_profile(other, name, inspection):
            related, hint = found
            return replace(stop, hint=hint, related=(*stop.related, related), suggestion=None)
    return stop


def _in_profile(other: Mount, name: str, own: Inspection) -> tuple[Related, Message] | None:
    profile = other.inputs.stack.profile
    hint = msg("all profiles share this file: choose a provider that each of them has")
    provider = models.providers(other).get(name)
    if provider and provider.is_defined and provider.adapter.may_run:
        message = msg('only profile "{profile}" defines it', profile=profile.name)
        hint = msg("{choose}, or copy that definition into this profile's patch", choose=hint)
        return Related(provider.adapter.origin_of(*provider.key), message), hint
    for mounted in registrants(other, models.KIND, name).likely:
        if mounted.package.words is None:
            continue  # its code was not read
        message = msg('{row} of profile "{profile}" seems to register it', row=named(mounted.row), profile=profile.name)
        package = other.owner(mounted.row)
        wanted = value_at(profile.manifest, "dependencies", package or "")
        if package and isinstance(wanted, str) and not wanted.startswith(("link:.", "file:.", "workspace:")):
            command = dsh_add(own.stack.profile, wanted if ":" in wanted else f"{package}@{wanted}")
            hint = either([hint, msg("install that plugin here too: {command}", command=in_backquotes(command))])
        return Related(mounted.row.origin, message), hint
    return None
