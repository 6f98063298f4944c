"""Hold what an edit writes against what is known. Only faults that it brings count, so one can be mended at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.findings import Finding, Severity, close_matches, question
from dshconf.base.messages import EMPTY, listing, msg
from dshconf.base.remedies import Option
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import known_keys, schema_at, unknown_keys, violations
from dshconf.mount.expressions.decide import expressions_in
from dshconf.mount.key_names import home_of_key, known_name
from dshconf.review.comparison.new_findings import new_findings
from dshconf.secrets.masking import MASK
from dshconf.syntax.values import ABSENT, Mapping, Value, dotted, is_js, is_mapping, leaves, value_at


def holds_mask(leaf: Value) -> bool:
    return MASK in re.findall(r"\*+", str(leaf))


def value_faults(inspection: Inspection, row: Row, written: Value) -> Iterator[Finding]:
    """Find what is wrong with a value under any key."""
    if any(holds_mask(leaf) for _, leaf in leaves(written)):
        message = msg("the value holds {mask}, which is how dshconf shows a secret", mask=MASK)
        hint = msg("give the secret itself; {option} prints it", option=Option("show-secrets"))
        yield Finding("masked-value", "error", message, hint)
    for _, expression in expressions_in(written):
        decision = inspection.decider.decide(expression)
        # With variables it may be their values that fail to parse, and those can still change.
        if decision.outcome == "error" and decision.error.startswith("SyntaxError") and not decision.variables:
            message = msg('an expression for row "{row}" throws {error}', row=row.label, error=decision.error)
            yield Finding("expression-throws", "error", message, msg("correct it"))


def config_schema(inspection: Inspection, row: Row) -> Mapping | None:
    """Return the schema of a row's config, if its plugin is one of dsh's or of dshconf's."""
    if not row.name:
        return None
    return inspection.packages.find(row.name).plugin.schema or _own_schema(row.name)


def config_faults(inspection: Inspection, row: Row, config: Value, *, is_new: bool = False) -> Iterator[Finding]:
    """Find what is wrong with `config` and not with the row's present one. An error objects to writing it."""
    schema = config_schema(inspection, row)
    old = ABSENT if is_new else value_at(row.data, "config")
    if not schema:
        yield from _slips(row, old, config)
    severity: Severity = "warning" if inspection.catalog.approximate and not _own_schema(row.name) else "error"
    known = [] if is_new else _schema_faults(inspection, row, schema, old, severity, is_new=False)
    yield from new_findings(known, _schema_faults(inspection, row, schema, config, severity, is_new=is_new))


def _schema_faults(
    inspection: Inspection, row: Row, schema: Mapping | None, config: Value, severity: Severity, *, is_new: bool
) -> Iterator[Finding]:
    for violation in violations(schema, config):
        value = value_at(config, *violation.path)
        hint = EMPTY
        if violation.missing and not is_new:
            hint = msg("keep it, or set {key} whole", key=dotted(("config", *violation.path[:-1])))
        elif violation.takes_text and not isinstance(value, str) and not is_js(value):
            hint = msg("{option} takes a value as text", option=Option("string"))
        message = msg('{violation}, or row "{row}" fails at boot', violation=violation.message, row=row.label)
        yield Finding("invalid-config", severity, message, hint, key=violation.path, subject=violation.keyword)
    for path, meant in unknown_keys(schema, config):
        key = dotted(("config", *path))
        message = msg('row "{row}" declares no {key}, and dsh would silently ignore it', row=row.label, key=key)
        keys = known_keys(schema_at(schema, path[:-1])) or {}
        if advice := known_name(row.name, schema, config, path):
            yield Finding("unknown-config-key", severity, message, advice.hint, key=path)
        elif home := home_of_key(inspection.catalog, row.name, path[-1]):
            yield Finding("unknown-config-key", severity, message, home, key=path)
        elif meant := meant or close_matches(str(path[-1]), keys):  # a restated config already has the right key
            yield Finding("unknown-config-key", severity, message, question(meant), key=path)
        else:  # a plugin can read a key that its schema leaves out
            hint = msg("its keys are {keys}", keys=listing(keys, limit=20))
            yield Finding("unknown-config-key", "warning", message, hint, key=path)


def _own_schema(plugin: str | None) -> Mapping | None:
    if not (plugin and plugin.startswith("dshconf-")):  # spares every other edit the reading of our bundles
        return None
    from dshconf.editing.profiles.templates import own_bundles

    return next((bundle.schemas[plugin] for bundle in own_bundles() if plugin in bundle.schemas), None)


def _slips(row: Row, old: Value, config: Value) -> Iterator[Finding]:
    """Without a schema, a new key that resembles one of the row's is still likely to be a slip."""
    if all(is_mapping(side) for side in (old, config)):
        for key in config:
            if key not in old and (meant := close_matches(key, old)):
                message = msg('row "{row}" has no {key}', row=row.label, key=dotted(("config", key)))
                yield Finding("unknown-config-key", "warning", message, question(meant))
