"""Have dsh say when it has started. Its output goes straight to the user, and a process that lives may only hang."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from dshconf.fs.atomic import create, leftovers, temporary_name
from dshconf.running.launch.plan import LaunchPlan
from dshconf.syntax.values import js
from dshconf.syntax.writer import to_yaml

_VARIABLE = "DSHCONF_STARTED"
# The row is always off, so no plugin is loaded or listed. dsh evaluates its condition, which is all that is needed.
# The variable goes at once, so that no tool inherits it. 0.1.0 cannot say when it is ready.
_CONDITION = f"""\
(() => {{
  const file = process.env.{_VARIABLE};
  delete process.env.{_VARIABLE};
  const say = (word) => {{
    try {{ process.getBuiltinModule("node:fs").writeFileSync(file, word); }} catch {{}}
  }};
  try {{
    const ready = ctx.get("appReady");
    if (file) ready ? ready.onReady(() => say("ready")) : say("unknown");
  }} catch {{}}
  return true;
}})()"""
_OVERLAY = to_yaml([{"insert": [{"id": "dshconf-started", "name": "cordis:group", "disabled": js(_CONDITION)}]}])


@dataclass(frozen=True)
class StartSignal:
    overlay: Path  # it stays, since dsh reads it again at each reload and restart
    marker: Path

    @staticmethod
    def prepare(folder: Path) -> StartSignal:
        """Write the overlay into a private folder, or raise OSError."""
        signal = StartSignal(folder / "started.patch.yml", folder / temporary_name())
        for leftover in leftovers(folder):
            leftover.unlink(missing_ok=True)
        if not (os.path.isfile(signal.overlay) and signal.overlay.read_bytes() == _OVERLAY.encode()):
            signal.overlay.unlink(missing_ok=True)
            create(signal.overlay, _OVERLAY.encode())
        return signal

    def added_to(self, plan: LaunchPlan) -> LaunchPlan:
        variables = {**plan.variables, _VARIABLE: str(self.marker)}
        return replace(plan, overlays=(*plan.overlays, self.overlay), variables=variables)

    def said(self) -> str:
        """Return "ready", "unknown" for a dsh that cannot tell, or "" so far."""
        with contextlib.suppress(OSError):
            return self.marker.read_text("ascii")
        return ""

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.marker.unlink()
