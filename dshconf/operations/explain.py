"""`explain`: who set each row and value, of a profile or a snapshot."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dshconf.base.errors import refusal
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.explain import rows as analysis
from dshconf.mount.expressions.decide import Decider, expressions_in
from dshconf.mount.switches import RowState, row_states
from dshconf.operations.session import Profile, Session, operation
from dshconf.operations.snapshot import named_snapshot, with_names_from


class Explained(NamedTuple):
    """The rows that were asked about. `state` gives a row's state in one word, and the reason for it."""

    explanations: Sequence[analysis.ExplainedRow]
    state: Callable[[Row], tuple[RowState, Message]]
    decider: Decider


@operation
def explain(
    session: Session, profile: Profile, row: str | None = None, key: str | None = None, preset: str | None = None
) -> Explained:
    """Explain the rows of one id, or all rows. `profile` may also name a snapshot file."""
    if isinstance(profile, str) and (snapshot := named_snapshot(session, profile)):
        options = session.options
        if options.patches or not options.user_layers or options.platform or options.env:
            message = msg("--patch, --no-user-layer, --platform and --env cannot change a snapshot")
            hint = msg("leave them out, or explain the profile {profile}", profile=snapshot.profile)
            raise refusal("bad-option", message, hint)
        snapshot = with_names_from(session, snapshot, [row, key, preset])
        rows, decider = snapshot.rows, snapshot.decider()
        explanations = analysis.explain(snapshot.composition, rows, row, key, preset)
        decider.prepare(value for each in rows if not each.parent for _, value in expressions_in(each.data))
    else:
        inspection = session.inspect(profile).strict()
        session.note(*inspection.caveats)
        rows = inspection.rows
        explanations = analysis.explain(inspection.composition, rows, row, key, preset, inspection.saved_settings)
        decider = inspection.decide_all(item.row for item in explanations)
    return Explained(explanations, row_states(rows, decider), decider)
