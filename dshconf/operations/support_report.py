"""`report`: what someone who helps needs to know of a profile. Each part that cannot be had says why."""

from __future__ import annotations

import contextlib
import platform
from collections.abc import Iterator
from dataclasses import dataclass, field

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.home.stack import Stack
from dshconf.operations.check import Checked, judge
from dshconf.operations.checkpoints import Since, changes_since
from dshconf.operations.mounting import mount_of
from dshconf.operations.plugins import PluginList, plugins_of
from dshconf.operations.session import Session, as_refusal, operation
from dshconf.rescue.checkpoints.store import LAST_GOOD
from dshconf.runtime.installation import Runtime


@dataclass
class SupportReport:
    profile: str
    system: str
    runtime: Runtime | None = None
    stack: Stack | None = None
    checked: Checked | None = None
    plugins: PluginList | None = None
    since: Since | None = None
    gaps: list[Finding] = field(default_factory=list)  # why a part is missing

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except (DshconfError, OSError) as error:
            self.gaps += [finding for finding in as_refusal(error).findings if finding not in self.gaps]


@operation
def support_report(session: Session, profile: str, live: bool, timeout: float) -> SupportReport:
    system = f"{platform.system()} {platform.release()} {platform.machine()}, Python {platform.python_version()}"
    found, session.profile_name = SupportReport(profile, system), profile
    session.on_notices = None  # they name private paths, and people paste both streams
    with found.attempt():
        found.runtime = session.runtime(profile)
        inspection = session.inspect(profile, thorough=True)
        found.stack, mount = inspection.stack, None
        with found.attempt():
            mount = mount_of(session, inspection, live, timeout)
        mount = mount or inspection.mount
        found.checked, found.plugins = judge(inspection, mount), plugins_of(inspection, mount)
    if found.runtime:
        with found.attempt():
            found.since = changes_since(session, profile, LAST_GOOD)
    session.waiting.clear()
    return found
