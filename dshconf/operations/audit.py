"""`audit`: what a deployment may do and send."""

from __future__ import annotations

import os
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import Message, msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option
from dshconf.base.results import NOT_IN_JSON, result
from dshconf.mount.state import Mount
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.review.audit import run as analysis
from dshconf.review.audit.model import TOPICS, Fact, Topic
from dshconf.review.audit.policy_file import STRICT, Policy, read_policy, strict_policy_file
from dshconf.syntax.limits import BOOT_SECONDS


@result(facts=NOT_IN_JSON, subject=NOT_IN_JSON)
class Audited(NamedTuple):
    """What a deployment may do and send."""

    summary: dict[Topic, list[Message]]
    findings: tuple[Finding, ...]
    facts: tuple[Fact, ...]  # those of the summary
    subject: Message  # the profile, platform and version that it holds for


@operation
def audit(
    session: Session,
    profile: Profile,
    policy: str | os.PathLike[str] | None = None,
    live: bool = False,
    timeout: float = BOOT_SECONDS,
) -> Audited:
    """Audit a profile, with `live` as a boot shows it. `policy` is a file, or the name of the shipped one."""
    mount, demands = _mount_and_policy(session, profile, policy, live, timeout)
    return _audited(mount, demands)


@operation
def accept_findings(
    session: Session, profile: Profile, policy: str | None, live: bool, timeout: float, output: str, *, force: bool
) -> Audited:
    """Write a policy that demands what `policy` does and accepts today's findings, and audit the profile with it."""
    from dshconf.editing.policy_text import extended_policy_text, new_policy_text
    from dshconf.fs.atomic import create, write_file
    from dshconf.review.audit.acceptances import exact_acceptance

    file = session.machine.expand(output)
    hint = msg(
        "choose another name, or add --force to replace it; with the same file as --policy, its entries are kept"
    )
    is_taken = refusal("file-exists", msg("{file} exists, and is left as it is", file=file), hint)
    if os.path.lexists(file) and not force:
        raise is_taken
    mount, demands = _mount_and_policy(session, profile, policy, live, timeout)
    acceptances = []
    for acceptance in map(exact_acceptance, analysis.audit(mount, demands).failing):
        if acceptance not in acceptances:
            acceptances.append(acceptance)
    if demands is None or policy == STRICT:
        text = new_policy_text(demands.at() if demands else {}, acceptances)
    else:
        text = extended_policy_text(demands, acceptances)
    if force:
        write_file(Path(os.path.realpath(file)), text.encode(), private=False)
    elif not create(file, text.encode(), private=False):
        raise is_taken
    message = plural(
        "wrote {file}, which accepts {count} finding of today",
        "wrote {file}, which accepts {count} findings of today",
        len(acceptances),
        file=file,
    )
    gate = Command("audit", options=(Option("policy", output),))
    session.note(notice("policy-written", message, msg("review and commit it, then gate with `{gate}`", gate=gate)))
    stack = mount.inputs.stack
    return _audited(mount, read_policy(file, stack.texts, stack.runtime.patch_parser))


def _mount_and_policy(
    session: Session, profile: Profile, policy: str | os.PathLike[str] | None, live: bool, timeout: float
) -> tuple[Mount, Policy | None]:
    session.require_home(profile)
    inspection = session.inspect(profile).bootable()
    runtime, demands = inspection.stack.runtime, None
    if policy is not None:
        file = strict_policy_file() if policy == STRICT else runtime.machine.expand(policy)
        demands = read_policy(file, inspection.stack.texts, runtime.patch_parser)
        session.policies.append(demands)
    session.note(*inspection.caveats)
    return mount_of(session, inspection, live, timeout), demands


def _audited(mount: Mount, policy: Policy | None) -> Audited:
    stack, platform = mount.inputs.stack, mount.inputs.decider.target.platform
    profile, version = stack.profile.name, stack.runtime.version
    subject = msg("{profile} on {platform} with dsh {version}", profile=profile, platform=platform, version=version)
    found = analysis.audit(mount, policy)
    summary = {topic: [fact.text for fact in found.summary if fact.topic == topic] for topic in TOPICS}
    return Audited(summary, found.findings, found.summary, subject)
