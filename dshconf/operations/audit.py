"""`audit`: what a deployment may do and send."""

from __future__ import annotations

import os
from typing import NamedTuple

from dshconf.analysis.audit import run as analysis
from dshconf.analysis.audit.model import Audit
from dshconf.findings import Finding
from dshconf.installation.policy import STRICT, read_policy, strict_policy_file
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.syntax.limits import BOOT_SECONDS


class Audited(NamedTuple):
    """An audit, and in `subject` the profile, platform and version that it holds for."""

    audit: Audit
    subject: str

    @property
    def findings(self) -> list[Finding]:
        return list(self.audit.findings)


@operation
def audit(
    session: Session,
    profile: Profile,
    policy: str | os.PathLike[str] | None = None,
    live: bool = False,
    timeout: float = BOOT_SECONDS,
) -> Audited:
    """Audit a profile, with `live` as a boot shows it. `policy` is a file, or the name of the shipped one."""
    session.require_home(profile)
    inspection = session.inspect(profile).bootable()
    stack, runtime, demands = inspection.stack, inspection.stack.runtime, None
    if policy is not None:
        file = strict_policy_file() if policy == STRICT else runtime.machine.expand(policy)
        demands = read_policy(file, stack.texts, runtime.patch_parser)
    session.note(*inspection.caveats)
    found = analysis.audit(mount_of(session, inspection, live, timeout), demands)
    return Audited(found, f"{stack.profile.name} on {inspection.decider.target.platform} with dsh {runtime.version}")
