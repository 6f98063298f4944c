"""Have dsh say when it has started, and which rows failed.

Its output goes straight to the user, and a process that lives may only hang.
"""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from dshconf.fs.atomic import create, leftovers, temporary_name
from dshconf.rescue.launch.plan import LaunchPlan
from dshconf.runtime.roles import MCP_CLIENT
from dshconf.syntax.values import js
from dshconf.syntax.writer import to_yaml

_VARIABLE = "DSHCONF_STARTED"
# The row is always off, so no plugin is loaded or listed. dsh evaluates its condition, which is all that is needed.
# The variable goes at once, so that no tool inherits it. 0.1.0 cannot say when it is ready.
# A row counts as failed if a part of it has, and an MCP row, which stays active, if it has logged a failure.
_CONDITION = f"""\
(() => {{
  const file = process.env.{_VARIABLE};
  delete process.env.{_VARIABLE};
  if (!file) return true;
  const say = (report) => {{
    try {{ process.getBuiltinModule("node:fs").writeFileSync(file, JSON.stringify(report)); }} catch {{}}
  }};
  const ACTIVE = 2, FAILED = 3, root = ctx.root, parts = new Set(), servers = new Set();
  const isOff = (entry) => {{ try {{ return entry.disabled; }} catch {{ return false; }} }};
  const judge = async () => {{
    const entries = new Set(servers);
    for (const entry of root.get("loader").entries()) {{
      if (!isOff(entry) && entry.fiber?.state !== ACTIVE) entries.add(entry);
    }}
    for (const part of parts) if (part.state === FAILED && part.entry) entries.add(part.entry);
    const failed = [...entries].map((entry) => [`${{entry.options.id}}`, `${{entry.options.name}}`, !!entry.fiber]);
    const registry = root.get("agentPresets");
    // 0.1.x mounts a preset only for a session, and cannot list its packaged ones.
    const presets = registry && !registry.standingKeyFor ? await registry.list() : [];
    return {{ failed, presets: presets.filter((preset) => preset.broken).map((preset) => `${{preset.id}}`) }};
  }};
  try {{
    const ready = ctx.get("appReady");
    if (!ready) return say({{ ready: false, failed: [], presets: [] }}), true;
    root.on("internal/status", (fiber) => void (fiber.state === FAILED && parts.add(fiber)), {{ global: true }});
    let isReady = false;
    root.logger.exporter?.({{
      levels: {{ default: Infinity }},
      export({{ type, fiber, args }}) {{
        const entry = !isReady && ["warn", "error"].includes(type) && fiber?.deref()?.entry;
        if (entry && entry.options.name === "{MCP_CLIENT}" && /failed/.test(args[0])) servers.add(entry);
      }},
    }});
    ready.onReady(() => {{
      isReady = true;
      judge().then((found) => say({{ ready: true, ...found }}), () => say({{ ready: true }}));
    }});
  }} catch {{
    say({{ ready: false }});
  }}
  return true;
}})()"""
_OVERLAY = to_yaml([{"insert": [{"id": "dshconf-started", "name": "cordis:group", "disabled": js(_CONDITION)}]}])


class FailedRow(NamedTuple):
    id: str
    package: str
    was_imported: bool


class Start(NamedTuple):
    is_ready: bool  # False for a dsh that cannot tell; it ends as soon as a row fails
    is_judged: bool
    failed_rows: tuple[FailedRow, ...] = ()
    broken_presets: tuple[str, ...] = ()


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

    def said(self) -> Start | None:
        """Return what dsh has said of its start, or None so far."""
        try:
            report = json.loads(self.marker.read_bytes())
        except (OSError, ValueError):  # it may be half written
            return None
        if "failed" not in report:
            return Start(report["ready"], is_judged=False)
        failed = tuple(FailedRow(*row) for row in report["failed"])
        return Start(report["ready"], True, failed, tuple(report["presets"]))

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.marker.unlink()
