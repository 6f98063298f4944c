"""`verify`: hold dshconf's composition of a profile against the runtime's own."""

from __future__ import annotations

from dshconf.errors import DshconfError
from dshconf.findings import Finding, Location, cause_of, counted, notice
from dshconf.hints import Command, phrase
from dshconf.inspection import Inspection
from dshconf.operations.session import Session, operation
from dshconf.running.measure import verify as running
from dshconf.running.measure.verify import Verification


@operation
def verify(session: Session, profile: str, timeout: float) -> Verification:
    """Compare with dsh's dump. A runtime that could not be measured is first tried again."""
    session.runtime(profile, again=True)
    session.require_home(profile)
    inspection = session.inspect(profile, thorough=True)
    session.note(*inspection.stack.runtime_notices)
    found = running.verify(inspection, timeout)
    for change in found.changes:
        session.secrets.learn(change.new)
    return found


def disagreement(session: Session, inspection: Inspection, timeout: float) -> list[Finding]:
    """Return the finding that dsh composes a profile otherwise, if it does."""
    stack = inspection.stack
    if any(layer.bundle and layer.bundle.is_unpublished for layer in stack.layers):
        return []
    try:
        found = running.verify(inspection, timeout)
    except DshconfError as error:
        session.note(notice("probe-gap", f"not compared with dsh's own dump: {cause_of(error.findings[0])}"))
        return []
    if found.agrees:
        return []
    how = f"composes {counted(len({change.row for change in found.changes}), 'row')} otherwise"
    if not found.changes:
        how = "reads a file that dshconf refuses" if found.our_refusal else f"refuses it ({found.their_refusal})"
    places = (change.origin for change in found.changes if change.origin.file)
    place = next(places, None) or Location(None, str(stack.profile.manifest_file))
    message = f"dshconf is wrong about this profile: dsh {stack.runtime.version} {how}"
    return [Finding("runtime-disagrees", "error", message, phrase("see how with ", Command("verify")), place)]
