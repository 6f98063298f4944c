"""Services with their providers and consumers, as text, JSON and Mermaid."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dshconf.analysis.services import Service
from dshconf.composition.rows import Row
from dshconf.findings import counted
from dshconf.messages import listing
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, table
from dshconf.syntax.values import Mapping

_LAUNCHER = "(launcher)"
_MOST_EDGES, _MOST_CHARACTERS = 500, 49_900  # Mermaid refuses more, and a diagram cannot raise these limits


def _label(row: Row) -> str:
    return f"{row.preset}:{row.label}" if row.preset else row.label


def _providers(service: Service) -> list[str]:
    return [_LAUNCHER] * service.by_launcher + [_label(row) for row in service.providers]


def services_json(services: Sequence[Service], show: Presenter) -> Mapping:
    listed = [
        {
            "name": service.name,
            "realm": service.realm,
            "status": service.status,
            "providers": _providers(service),
            "stopped": list(map(_label, service.stopped)),
            "consumers": list(map(_label, service.consumers)),
            "optional": list(map(_label, service.optional)),
        }
        for service in services
    ]
    return {"services": show.value(listed)}


def services_text(services: Sequence[Service], show: Presenter) -> list[Line]:
    cells: list[Line] = [[Span(title, "bold") for title in ("SERVICE", "PROVIDED BY", "NEEDED BY")]]
    for service in sorted(services, key=lambda service: service.status == "ok"):
        providers = listing(_providers(service))
        stopped = f" ({listing(map(_label, service.stopped), limit=3)} not running)" if service.stopped else ""
        shown = {
            "ok": Span(providers or "a row that dsh adds"),
            "missing": Span(f"NONE{stopped}", "red" if service.consumers else "yellow"),
            "duplicate": Span(f"TWO: {providers}", "red"),
            "unknown": Span(f"unknown{f': {providers}' if providers else ''}", "yellow"),
        }[service.status]
        users = [*map(_label, service.consumers), *(f"{_label(row)} (optional)" for row in service.optional)]
        name = f"{service.name} [{service.realm}]" if service.realm else service.name
        cells.append([show.text(name), shown._replace(text=show.text(shown.text)), show.text(listing(users, limit=4))])
    counts: Counter[str] = Counter(service.status for service in services)
    marks = {"missing": "with no provider", "duplicate": "with two", "unknown": "unknown without --live"}
    summary = [
        counted(len(services), "service"),
        *(f"{counts[status]} {text}" for status, text in marks.items() if counts[status]),
    ]
    return [[Span(", ".join(summary), "bold")], [], *table(cells, widest=44)]


def services_mermaid(services: Sequence[Service], show: Presenter) -> str:
    """Draw as much as Mermaid accepts. The rows of the busiest services become one node, and then services go."""
    most = max((len(rows) for s in services for rows in (s.providers, s.consumers, s.optional)), default=1)
    while not _fits(lines := _diagram(services, most, show)) and most > 1:
        most //= 2
    kept = sorted(services, key=lambda service: service.status == "ok")
    while not _fits(lines):
        del kept[len(kept) * 9 // 10 :]
        lines = [*_diagram(kept, 1, show), f'  more["{len(services) - len(kept)} more services are left out"]']
    return "\n".join([*lines, "  classDef trouble stroke:#c00,stroke-width:3px", ""])


def _fits(lines: list[str]) -> bool:
    return sum("->" in line for line in lines) <= _MOST_EDGES and len("\n".join(lines)) <= _MOST_CHARACTERS


def _diagram(services: Sequence[Service], most: int, show: Presenter) -> list[str]:
    """More than `most` rows at one end of a service share a node. Ids are made up, so no name can add to it."""
    nodes: dict[tuple[Row, ...], str] = {}
    lines = ["flowchart LR"]

    def quote(text: str) -> str:
        return '"' + re.sub(r"[^\w @./:(),-]", lambda found: f"#{ord(found[0])};", show.text(text)) + '"'

    def ends(rows: Sequence[Row]) -> Iterator[str]:
        for group in [tuple(rows)] if len(rows) > most else [(row,) for row in rows]:
            if group not in nodes:
                nodes[group] = f"r{len(nodes)}"
                lines.append(f"  {nodes[group]}[{quote(listing(map(_label, group), limit=3))}]")
            yield nodes[group]

    for number, service in enumerate(services):
        name = f"{service.name} in {service.realm}" if service.realm else service.name
        mark = "" if service.status == "ok" else f" ({service.status})"
        lines.append(f"  s{number}([{quote(name + mark)}]){':::trouble' if mark else ''}")
        edges = [f"  {node} --> s{number}" for node in ends(service.providers)]
        edges += [f"  s{number} --> {node}" for node in ends(service.consumers)]
        edges += [f"  s{number} -.-> {node}" for node in ends(service.optional)]
        lines += edges
    return lines
