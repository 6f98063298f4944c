"""The layers of a profile, as plain values."""

from __future__ import annotations

from typing import Literal

from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.document import Document
from dshconf.syntax.values import Value

Kind = Literal["bundle", "profile", "home", "app", "overlay", "telemetry"]  # app: a desktop app's own patch
# skipped: dsh warns and goes on without it. broken: dsh stops. excluded: we were asked not to open it.
Status = Literal["loaded", "absent", "skipped", "broken", "excluded"]

SCOPE = "@deepseek-ai/"
TELEMETRY_SWITCH = "DSH_TELEMETRY_DISABLED"
TELEMETRY_ROW = "session-telemetry-otel"


@frozen(eq=False)
class Source:
    """One patch file. The document's value is a list of patches."""

    file: str | None
    document: Document
    entry_lines: frozenset[int] = frozenset()  # in a file with faults, the first line of each entry, read or not


class BundleCopy(NamedTuple):
    """A folder in which a bundle's name resolves."""

    directory: str
    anchor: Literal["install", "profile"]
    version: str | None


class Bundle(NamedTuple):
    listed_at: Location
    found: BundleCopy | None = None
    shadowed: tuple[BundleCopy, ...] = ()
    exempted: bool = False
    is_unpublished: bool = False  # a folder that stands in for an installed bundle


@frozen(eq=False)
class Layer:
    """One layer of a profile. Its `name` is that in dsh's dump: a bundle's package, or a patch file's path.

    A broken layer keeps in `sources` the entries that could still be read, and in `problems` the rest.
    """

    name: str
    kind: Kind
    status: Status
    files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    problems: tuple[Finding, ...] = ()
    bundle: Bundle | None = None

    @property
    def is_users(self) -> bool:
        return self.kind in ("profile", "home", "overlay")

    @property
    def is_shipped(self) -> bool:
        found = self.bundle.found if self.bundle else None
        return self.kind == "app" or (found is not None and found.anchor == "install" and self.name.startswith(SCOPE))

    @property
    def patches(self) -> list[Value]:
        return [patch for source in self.sources for patch in source.document.value]

    @property
    def patch_count(self) -> int:
        return sum(len(source.document.value) for source in self.sources)


def generated(name: str, kind: Kind, patches: list[dict[str, object]]) -> Layer:
    """Return a layer that comes from no file."""
    return Layer(name, kind, "loaded", sources=(Source(None, Document(patches, {}, "")),))


def telemetry_layer() -> Layer:
    return generated(TELEMETRY_SWITCH, "telemetry", [{"id": TELEMETRY_ROW, "disabled": True}])
