"""What is known of how an installation behaves, and how it is known: tested, read, measured or assumed."""

from __future__ import annotations

import time
from typing import Any

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import EMPTY, Message, joined, msg, plural
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command
from dshconf.fs.cache import Cache
from dshconf.runtime.behaviours import BEHAVIOURS, Behaviour
from dshconf.runtime.fingerprints import closest_version
from dshconf.runtime.layout import RuntimeLayout

_RETRY_SECONDS = 3600  # after a runtime has hung, so that it does not hold up every command


class Knowledge(NamedTuple):
    closest: str  # the tested version that is most alike, from which all that was not found is assumed
    found: dict[str, Any]  # fields of a Behaviour that were read or measured
    is_tested: bool = False
    probed_at: float | None = None
    failure: Message = EMPTY  # why its dumps could not all be measured
    agrees: bool = True  # whether we compose the probe home as its dump does

    @property
    def behaviour(self) -> Behaviour:
        return BEHAVIOURS[self.closest]._replace(**self.found)

    @property
    def assumed(self) -> list[str]:
        return [] if self.is_tested else [name for name in Behaviour._fields if name not in self.found]

    @property
    def differences(self) -> list[str]:
        """The behaviours that are not those of the closest version."""
        return [name for name, value in self.found.items() if value != getattr(BEHAVIOURS[self.closest], name)]

    @property
    def composes_alike(self) -> bool:
        """Whether it is shown that dsh refuses and composes what we do."""
        return self.is_tested or (self.probed_at is not None and self.agrees and not self.failure)

    @property
    def needs_probing(self) -> bool:
        is_due = self.probed_at is None or (bool(self.failure) and abs(time.time() - self.probed_at) > _RETRY_SECONDS)
        return is_due and not self.is_tested

    def notices(self, version: str) -> tuple[Finding, ...]:
        if self.is_tested:
            return ()
        cause = msg("this dsh {version} is not a version that was tested", version=version)
        if version in BEHAVIOURS:
            cause = msg("this dsh {version} is not the build that was tested", version=version)
        if not self.agrees:
            message = msg(
                "{cause}, and it composes by a rule that dshconf does not know, so any answer may be wrong", cause=cause
            )
            hint = msg("see whether that touches you with `{command}`", command=Command("verify"))
            return (notice("unknown-version", message, hint),)
        if not self.composes_alike:
            message = msg("{cause}, and it could not be measured", cause=cause)
            if self.failure:
                message = msg("{cause}, and it could not be measured ({reason})", cause=cause, reason=self.failure)
            rest = msg("the rules of {version} are assumed", version=self.closest)
            hint = msg("try again with `{command}`", command=Command("verify"))
            return (notice("unknown-version", joined([message, rest], "; "), hint),)
        message = msg("{cause}, so its rules were measured", cause=cause)
        if count := len(self.assumed):
            rest = plural(
                "{count} behaviour assumed from {version}",
                "{count} behaviours assumed from {version}",
                count,
                version=self.closest,
            )
            message = joined([message, rest], "; ")
        return (notice("unknown-version", message),)


def untested_knowledge(runtime: RuntimeLayout, identity: object) -> Knowledge:
    """Look an installation up among the measured ones, or else read what can be read."""
    if (kept := _cache(runtime).get(identity)) and kept["closest"] in BEHAVIOURS:
        return Knowledge(**kept | {"found": {name: _restored(name, value) for name, value in kept["found"].items()}})
    from dshconf.runtime.read_behaviours import read_behaviours

    return Knowledge(closest_version(runtime), read_behaviours(runtime))


def store_knowledge(runtime: RuntimeLayout, identity: object, known: Knowledge) -> bool:
    """Put what is known of a runtime into the cache, and tell whether that could be done."""
    cache = _cache(runtime)
    found = {name: sorted(value) if isinstance(value, frozenset) else value for name, value in known.found.items()}
    failure = known.failure.with_values(lambda value: value if isinstance(value, int | float) else str(value))
    cache.put(identity, known._asdict() | {"found": found, "failure": failure})
    return cache.get(identity) is not None


def _cache(runtime: RuntimeLayout) -> Cache:
    return Cache(runtime.machine, "behaviours-3")


def _restored(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: tuple(items) for key, items in value.items()}
    if isinstance(value, list):
        return tuple(value) if name in ("shipped_presets", "wheel_workarounds") else frozenset(value)
    return value
