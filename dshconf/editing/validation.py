"""Hold an edited config against the catalog. Only faults that the edit brings count, so one can be mended at a time."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.analysis.configs import known_keys, schema_at, unknown_keys, violations
from dshconf.composition.rows import Row
from dshconf.findings import Finding, Severity, listing, quoted
from dshconf.inspection import Inspection
from dshconf.syntax.values import Value, dotted, is_js, value_at


def config_faults(inspection: Inspection, row: Row, config: Value) -> Iterator[Finding]:
    """What is wrong with `config` and not with the row's present one. An error is an objection to writing it."""
    schema = inspection.mount.world.package(row.name).plugin.schema if row.name else None
    old = value_at(row.data, "config")
    severity: Severity = "warning" if inspection.catalog.approximate else "error"
    if found := violations(schema, config):
        known = violations(schema, old)
        for violation in (each for each in found if each not in known):
            value = value_at(config, *violation.path)
            hint = ""
            if violation.missing:
                hint = f"keep it, or set {dotted(('config', *violation.path[:-1]))} whole"
            elif "text" in violation.problem and not isinstance(value, str) and not is_js(value):
                hint = "--string takes a value as text"
            yield Finding("invalid-config", severity, f'{violation}, or row "{row.label}" fails at boot', hint)
    strange = {path for path, _ in unknown_keys(schema, old)}
    for path, meant in unknown_keys(schema, config):
        if path not in strange:
            message = f'row "{row.label}" declares no {dotted(("config", *path))}, and dsh would silently ignore it'
            if meant:
                yield Finding("unknown-config-key", severity, message, f"did you mean {quoted(meant, 'or')}?")
            else:  # a plugin can read a key that its schema leaves out
                keys = listing(known_keys(schema_at(schema, path[:-1])) or (), limit=20)
                yield Finding("unknown-config-key", "warning", message, f"its keys are {keys}")
