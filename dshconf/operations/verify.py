"""`verify`: hold dshconf's composition of a profile against the runtime's own."""

from __future__ import annotations

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, cause_of, notice
from dshconf.base.messages import msg, plural
from dshconf.base.remedies import Command
from dshconf.boot.measure import verify as running
from dshconf.boot.measure.verify import Verification
from dshconf.inspection import Inspection
from dshconf.operations.session import Session, operation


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
        message = msg("not compared with dsh's own dump: {cause}", cause=cause_of(error.findings[0]))
        session.note(notice("probe-gap", message))
        return []
    if found.agrees:
        return []
    version = stack.runtime.version
    if found.changes:
        how = plural(
            "dsh {version} composes {count} row otherwise",
            "dsh {version} composes {count} rows otherwise",
            len({change.row for change in found.changes}),
            version=version,
        )
    elif found.our_refusal:
        how = msg("dsh {version} reads a file that dshconf refuses", version=version)
    else:
        how = msg("dsh {version} refuses it ({reason})", version=version, reason=found.their_refusal)
    places = (change.origin for change in found.changes if change.origin.file)
    place = next(places, None) or Location(None, str(stack.profile.manifest_file))
    message = msg("dshconf is wrong about this profile: {difference}", difference=how)
    hint = msg("see how with `{command}`", command=Command("verify"))
    return [Finding("runtime-disagrees", "error", message, hint, place)]
