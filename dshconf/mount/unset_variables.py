"""MCP servers that get a placeholder, because a variable which their row reads is not set."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.mount.expressions.decide import expressions_in
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount
from dshconf.runtime.roles import MCP_CLIENT
from dshconf.syntax.values import JS_KEY, as_text, dotted

STORED_SECRET = lazy_pattern(r"\bDSHCONF_[A-Z0-9_]+_SECRET(?:_\d+)?\b")  # a variable that `mcp import` has named
_OR_PLACEHOLDER = lazy_pattern(r"""process\.env(?:\.(\w+)|\['([^']+)'\]) \?\? '"?\$\{""")


def unset_variables(mount: Mount) -> Iterator[Finding]:
    for row, mounted in mount.rows.items():
        if row.name != MCP_CLIENT or not mounted.may_run:
            continue
        for path, expression in expressions_in(row.data.get("config"), ("config",)):
            for found in _OR_PLACEHOLDER.finditer(as_text(expression[JS_KEY])):
                name = found[1] or found[2]
                if name in mount.inputs.decider.target.env:
                    continue
                message = msg(
                    "{key} of {row} reads {variable}, which is not set, so it is a placeholder",
                    key=dotted(path),
                    row=named(row),
                    variable=name,
                )
                hint = msg("set {variable} in the environment that starts dsh", variable=name)
                if STORED_SECRET.fullmatch(name):
                    hint = msg("add or import the server again, or set {variable} in $DSH_HOME/.env", variable=name)
                yield Finding("unset-variable", "warning", message, hint, row.origin_of(*path), row=row.label, key=path)
