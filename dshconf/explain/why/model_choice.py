"""The model that a new session really gets, and the line that chooses it."""

from __future__ import annotations

from dshconf.base.findings import Location
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.models import chosen_route
from dshconf.mount.state import Mount


class ModelChoice(NamedTuple):
    provider: str | None  # None if only a boot can tell
    model: str | None
    location: Location
    is_subject: bool  # whether it is what was asked about
    outranked: Location | None  # a line of the user's that chooses what was asked about, to no effect


def model_choice(mount: Mount, key: str, subject: str) -> ModelChoice | None:
    """`key` says whether the subject is a "model" or a "provider". None if the profile does not choose."""
    route = chosen_route(mount)
    if route is None:
        return None
    provider = route.provider if isinstance(route.provider, str) else None
    model = route.model if isinstance(route.model, str) else None
    is_subject = subject in ((model, f"{provider}/{model}") if key == "model" else (provider,))
    outranked = None
    if not is_subject:
        row, inputs = route.chooser.row, mount.inputs
        blame = inputs.row_history.blame(row)
        if route.chooser.saved:
            blame = route.chooser.saved.over(blame)
        earlier = (old for value in blame.values if value.path == ("config", key) for old in value.overridden)
        places = [old.origin for old in earlier if old.value == subject and not inputs.is_shipped(old.origin)]
        outranked = places[-1] if places else None
    return ModelChoice(provider, model, route.chooser.origin_of(key), is_subject, outranked)
