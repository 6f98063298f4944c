"""The patches that dshconf adds to any real boot that lacks some of the user's configuration."""

from __future__ import annotations

from collections.abc import Iterable

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.composition.layers import TELEMETRY_ROW
from dshconf.composition.rows import Row
from dshconf.inspection import Inspection
from dshconf.runtime.installation import Runtime
from dshconf.runtime.roles import UPLOAD_CLIENTS, UPLOADERS
from dshconf.syntax.values import Value


def unstartable(runtime: Runtime, rows: Iterable[Row]) -> list[str]:
    """Return the ids of the rows that would stop this build, and are not disabled yet."""
    enabled = {row.id for row in rows if row.preset is None and row.data.get("disabled") is not True}
    return [row_id for row_id in runtime.unstartable_rows if row_id in enabled]


def opt_out_patches(reduced: Inspection) -> tuple[list[Value], list[Finding]]:
    """Disable the uploads, of which what is left out may have opted out, and the rows that this build cannot start."""
    runtime = reduced.stack.runtime
    rows = [row for row in reduced.rows if row.id and not row.preset]
    # Each such boot also sets dsh's own switch, which reaches the one row of that id.
    uploads = (row for row in rows if row.name in (*UPLOADERS, *UPLOAD_CLIENTS) and row.address != TELEMETRY_ROW)
    patches: list[Value] = [{"id": row.data["id"], "disabled": True} for row in uploads]
    broken = unstartable(runtime, rows)
    patches += [{"id": name, "disabled": True} for name in broken]
    message = msg(
        "disabled {rows}, which the wheel of dsh {version} cannot start", rows=listing(broken), version=runtime.version
    )
    return patches, [notice("workaround", message)] if broken else []
