"""Secrets that are written into the configuration."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.composition.rows import own_data
from dshconf.composition.trace import Replaced, Skipped
from dshconf.review.audit.deployment import Deployment, key_of_row
from dshconf.review.audit.model import Risk
from dshconf.secrets.written_down import secret_paths
from dshconf.syntax.values import Value, as_text, dotted, value_at


def literal_secrets(deployment: Deployment) -> Iterator[Risk]:
    """Report each secret that was written down, even if dsh never uses it: whoever can read the file has it."""
    inputs = deployment.mount.inputs
    for row in deployment.mount.rows:
        if inputs.is_as_shipped(row):
            continue
        data = own_data(row)
        for path in secret_paths({key: data[key] for key in data if not inputs.is_shipped(row.origin_of(key))}):
            key = key_of_row(path, row)
            message = msg("{key} holds a secret in plain text, which dsh's dump prints", key=key)
            risk = _risk(key, row.origin_of(*path), value_at(data, *path), dotted(path))
            yield replace(risk, row=row, message=message)
    for composition in dict.fromkeys(row.composition for row in deployment.mount.rows):
        for event in composition.events:
            if isinstance(event, Skipped):
                data, start, holder = event.patch.data, event.patch.location, msg("a patch that dsh skips")
            elif isinstance(event, Replaced) and event.old_origin:
                data, start = {event.key: event.old}, event.old_origin
                holder = msg("a value that a later patch replaces")
            else:
                continue
            target = as_text(event.patch.data.get("id", "no id"))
            for path in () if inputs.is_shipped(start) else secret_paths(data):
                inner = (data, *path) if isinstance(event, Skipped) else (event.old, *path[1:])
                place = composition.origins.of_path(*inner, default=start)
                row_id = target if "id" in event.patch.data else msg("no id")
                key = msg('{key} of {holder} ("{id}")', key=dotted(path), holder=holder, id=row_id)
                yield _risk(key, place, value_at(data, *path), "unused", target, dotted(path))


def _risk(key: Message, place: Location, secret: Value, *values: str) -> Risk:
    title = msg("{key} holds a secret in plain text", key=key)
    hint = msg("read it from the environment with `!!js process.env.NAME`, and replace the exposed one")
    return Risk("literal-secret", title, place, hint, values=values, evidence=secret)
