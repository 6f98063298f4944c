"""Services with their providers and consumers, as text, JSON and Mermaid."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from dshconf.base.messages import EMPTY, Message, joined, listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import result
from dshconf.composition.rows import Row
from dshconf.explain.services import Service
from dshconf.operations.tools import Services
from dshconf.report.encoding import result_of
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, aside, table

_LAUNCHER = "(launcher)"  # stands among the ids of rows, in JSON too
_MOST_EDGES, _MOST_CHARACTERS = 500, 49_900  # Mermaid refuses more, and a diagram cannot raise these limits


def _label(row: Row) -> str:
    return f"{row.preset}:{row.label}" if row.preset else row.label


def _providers(service: Service) -> list[str]:
    return [_LAUNCHER] * service.by_launcher + [_label(row) for row in service.providers]


@result()
class ShownService(NamedTuple):
    name: str
    realm: str | None  # the address of the row that isolates it, or a shared label
    status: Literal["ok", "missing", "duplicate", "unknown"]
    providers: list[str]
    stopped: list[str]  # rows that would provide it if they ran
    consumers: list[str]  # rows that cannot start without it
    optional: list[str]


@result_of(Service)
def _service(service: Service, show: Presenter) -> ShownService:
    name, realm, providers = show.value(service.name), show.value(service.realm), show.value(_providers(service))
    others = (show.value(list(map(_label, rows))) for rows in (service.stopped, service.consumers, service.optional))
    return ShownService(name, realm, service.status, providers, *others)


def services_text(found: Services, show: Presenter) -> list[Line]:
    cells: list[Line] = [[Span(title, "bold") for title in (say("SERVICE"), say("PROVIDED BY"), say("NEEDED BY"))]]
    for service in sorted(found.services, key=lambda service: service.status == "ok"):
        optional = (msg("{row} (optional)", row=_label(row)) for row in service.optional)
        users = listing([*map(_label, service.consumers), *optional], limit=4)
        name = f"{service.name} [{service.realm}]" if service.realm else service.name
        cells.append([show.text(name), _provided_by(service, show), show.text(users)])
    counts = Counter(service.status for service in found.services)
    summary = [
        plural("{count} service", "{count} services", len(found.services)),
        msg("{count} with no provider", count=counts["missing"]) if counts["missing"] else EMPTY,
        msg("{count} with two", count=counts["duplicate"]) if counts["duplicate"] else EMPTY,
        msg("{count} unknown without --live", count=counts["unknown"]) if counts["unknown"] else EMPTY,
    ]
    return [[Span(joined(summary).render(), "bold")], [], *table(cells, widest=44)]


def _provided_by(service: Service, show: Presenter) -> Span:
    providers = listing(_providers(service))
    if service.status == "ok":
        return Span(show.text(providers or msg("a row that dsh adds")))
    if service.status == "duplicate":
        return Span(show.text(msg("TWO: {rows}", rows=providers)), "red")
    if service.status == "unknown":
        return Span(show.text(joined([msg("unknown"), providers], ": ")), "yellow")
    stopped = listing(map(_label, service.stopped), limit=3)
    text = msg("NONE ({rows} not running)", rows=stopped) if stopped else msg("NONE")
    return Span(show.text(text), "red" if service.consumers else "yellow")


def services_mermaid(found: Services, show: Presenter) -> str:
    """Draw as much as Mermaid accepts. The rows of the busiest services become one node, and then services go."""
    services = found.services
    most = max((len(rows) for s in services for rows in (s.providers, s.consumers, s.optional)), default=1)
    while not _fits(lines := _diagram(services, most, show)) and most > 1:
        most //= 2
    kept = sorted(services, key=lambda service: service.status == "ok")
    while not _fits(lines):
        del kept[len(kept) * 9 // 10 :]
        rest = say("{count} more services are left out", count=len(services) - len(kept))
        lines = [*_diagram(kept, 1, show), f'  more["{rest}"]']
    return "\n".join([*lines, "  classDef trouble stroke:#c00,stroke-width:3px", ""])


def _fits(lines: list[str]) -> bool:
    return sum("->" in line for line in lines) <= _MOST_EDGES and len("\n".join(lines)) <= _MOST_CHARACTERS


def _diagram(services: Sequence[Service], most: int, show: Presenter) -> list[str]:
    """More than `most` rows at one end of a service share a node. Ids are made up, so no name can add to it."""
    nodes: dict[tuple[Row, ...], str] = {}
    lines = ["flowchart LR"]

    def quote(text: str | Message) -> str:
        return '"' + re.sub(r"[^\w @./:(),-]", lambda found: f"#{ord(found[0])};", show.text(text)) + '"'

    def ends(rows: Sequence[Row]) -> Iterator[str]:
        for group in [tuple(rows)] if len(rows) > most else [(row,) for row in rows]:
            if group not in nodes:
                nodes[group] = f"r{len(nodes)}"
                lines.append(f"  {nodes[group]}[{quote(listing(map(_label, group), limit=3))}]")
            yield nodes[group]

    for number, service in enumerate(services):
        name = say("{service} in {realm}", service=service.name, realm=service.realm) if service.realm else service.name
        marks = {"missing": say("missing"), "duplicate": say("duplicate"), "unknown": say("unknown")}
        mark = "" if service.status == "ok" else aside(marks[service.status])
        lines.append(f"  s{number}([{quote(name + mark)}]){':::trouble' if mark else ''}")
        edges = [f"  {node} --> s{number}" for node in ends(service.providers)]
        edges += [f"  s{number} --> {node}" for node in ends(service.consumers)]
        edges += [f"  s{number} -.-> {node}" for node in ends(service.optional)]
        lines += edges
    return lines
