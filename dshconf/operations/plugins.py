"""`plugins`: the third-party packages of a profile."""

from __future__ import annotations

from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import NOT_IN_JSON, result
from dshconf.check.plugin_states import plugin_states, turn_blocker
from dshconf.explain.plugins import PluginStatus
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount
from dshconf.operations.mounting import last_boot_hints, mount_of
from dshconf.operations.session import Profile, Session, operation


@result(profile=NOT_IN_JSON, has_unjudged=NOT_IN_JSON)
class PluginList(NamedTuple):
    """The packages of a profile, and in `blocked` why a new session cannot take a turn."""

    profile: str
    live: bool
    plugins: list[PluginStatus]
    blocked: Finding | None
    has_unjudged: bool = False  # something failed in a trial after its seal had denied it something

    @property
    def has_failure(self) -> bool:
        return bool(self.blocked) or any(plugin.state == "failed" for plugin in self.plugins)


@operation
def plugins(session: Session, profile: Profile, live: bool, timeout: float) -> PluginList:
    """Say of each third-party package whether it works, and what it brings."""
    session.require_home(profile)
    inspection = session.inspect(profile)
    session.note(*inspection.stack.notices)  # a skipped bundle has its line in the answer
    mount = mount_of(session, inspection, live, timeout, page=True)
    session.note(*last_boot_hints(mount))
    return plugins_of(inspection, mount)._replace(live=live)


def plugins_of(inspection: Inspection, mount: Mount) -> PluginList:
    found, blocked = plugin_states(inspection, mount), turn_blocker(inspection, mount)
    return PluginList(inspection.stack.profile.name, False, found, blocked, bool(mount.not_judged))
