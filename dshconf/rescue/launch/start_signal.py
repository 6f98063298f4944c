"""Have dsh say when it has started, and which rows failed.

Its output goes straight to the user, and a process that lives may only hang.
"""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import replace
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.atomic import create, leftovers, temporary_name
from dshconf.rescue.launch.plan import LaunchPlan
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.values import Mapping, js
from dshconf.syntax.writer import to_yaml

_VARIABLE = "DSHCONF_STARTED"
# The row is always off, so no plugin is loaded or listed. dsh evaluates its condition, which is all that is needed.
# The variable goes at once, so that no tool inherits it. 0.1.0 cannot say when it is ready.
_CONDITION = f"""\
(() => {{
  const file = process.env.{_VARIABLE};
  delete process.env.{_VARIABLE};
  if (!file) return true;
  const say = (report) => {{
    try {{ process.getBuiltinModule("node:fs").writeFileSync(file, JSON.stringify(report)); }} catch {{}}
  }};
  WATCH_ROWS
  try {{
    const ready = ctx.get("appReady");
    if (!ready) return say({{ ready: false, failed: [], presets: [] }}), true;
    const judge = watchRows(ctx[Symbol.for("cordis.root")] ?? ctx.root);
    ready.onReady(() => {{
      judge().then((found) => say({{ ready: true, ...found }}), () => say({{ ready: true }}));
    }});
  }} catch {{
    say({{ ready: false }});
  }}
  return true;
}})()"""


def _overlay() -> bytes:
    """The rows are judged by the companion's own function, so that both mean the same by "every row works"."""
    module = (data_dir("bundles") / "companion" / "rows.js").read_text(encoding="utf-8")
    condition = _CONDITION.replace("WATCH_ROWS", module.partition("\nexport ")[2])
    row = {"id": "dshconf-started", "name": "cordis:group", "disabled": js(condition)}
    return to_yaml([{"insert": [row]}]).encode()


class FailedRow(NamedTuple):
    id: str
    package: str
    was_imported: bool


class Start(NamedTuple):
    is_ready: bool  # False for a dsh that cannot tell; it ends as soon as a row fails
    is_judged: bool
    failed_rows: tuple[FailedRow, ...] = ()
    broken_presets: tuple[str, ...] = ()


def start_from(report: Mapping) -> Start:
    if "failed" not in report:
        return Start(report["ready"], is_judged=False)
    failed = tuple(FailedRow(*row) for row in report["failed"])
    return Start(report["ready"], True, failed, tuple(report["presets"]))


@frozen
class StartSignal:
    overlay: Path  # it stays, since dsh reads it again at each reload and restart
    marker: Path

    @staticmethod
    def prepare(folder: Path) -> StartSignal:
        """Write the overlay into a private folder, or raise OSError."""
        signal = StartSignal(folder / "started.patch.yml", folder / temporary_name())
        for leftover in leftovers(folder):
            leftover.unlink(missing_ok=True)
        overlay = _overlay()
        if not (os.path.isfile(signal.overlay) and signal.overlay.read_bytes() == overlay):
            signal.overlay.unlink(missing_ok=True)
            create(signal.overlay, overlay)
        return signal

    def added_to(self, plan: LaunchPlan) -> LaunchPlan:
        variables = {**plan.variables, _VARIABLE: str(self.marker)}
        return replace(plan, overlays=(*plan.overlays, self.overlay), variables=variables)

    def said(self) -> Start | None:
        """Return what dsh has said of its start, or None so far."""
        try:
            report = json.loads(self.marker.read_bytes())
        except (OSError, ValueError):  # it may be half written
            return None
        return start_from(report)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.marker.unlink()
