"""Hold the answers about seeded presets, each with several faults, against what a real boot of `web` makes of them."""

from __future__ import annotations

import copy
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stage import scratch_stage

from dshconf.boot.probe import probe
from dshconf.composition.rows import PRESET_PLUGIN
from dshconf.fs.machine import Machine
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.mount.tools import surface
from dshconf.runtime.discovery import find_runtime

Rows = list[dict[str, Any]]
PER_BOOT = 10


def _lists(rows: Rows) -> Iterator[Rows]:
    yield rows
    for row in rows:
        yield from _lists(row["config"]) if row.get("group") else ()


def _spoil(rows: Rows, spare: Rows, chance: random.Random, new_id: str) -> str:
    """Add one fault, and say which."""
    within = chance.choice([rows, rows, *filter(None, _lists(rows))])
    row, kind = chance.choice(within), chance.choice(["repeat", "add", "add", "drop", "disable", "misconfigure"])
    if kind in ("repeat", "add"):
        row = copy.deepcopy(row if kind == "repeat" and not row.get("group") else chance.choice(spare))
        within.insert(chance.randint(0, len(within)), {**row, "id": new_id, "disabled": False})
    elif kind == "drop" and len(within) > 1:
        within.remove(row)
    elif kind == "misconfigure" and isinstance(config := row.get("config"), dict) and config:
        config[chance.choice(sorted(config))] = [1]
    else:
        row["disabled"], kind = True, "disable"
    return f"{kind} {row['name'].rpartition('/dsh-')[2]}"


def verdicts(seed: int) -> Iterator[tuple[str, str]]:
    """Boot `PER_BOOT` presets, and judge the answer about each."""
    chance = random.Random(seed)
    with scratch_stage() as stage:
        runtime = find_runtime(None, Machine(stage.env, stage.cwd, Path(stage.env["HOME"]), sys.platform))
        selection = Selection(runtime, stage.home, "web")
        stock = Inspection.load(selection).rows
        shipped = {row.defines_preset: row.data["config"]["plugins"] for row in stock if row.defines_preset}
        # The rows of presets, and the host's rows of tools.
        spare = [row.data for row in stock if not row.children and (row.preset or "-tool-" in (row.name or ""))]
        faults, presets = {}, []
        for number in range(PER_BOOT):
            base, name = chance.choice(sorted(shipped)), f"seeded-{number}"
            rows = copy.deepcopy(shipped[base])
            made = [_spoil(rows, spare, chance, f"extra-{n}") for n in range(chance.randint(2, 3))]
            faults[name] = f"{base} with {', '.join(made)}"
            presets.append({"id": name, "name": PRESET_PLUGIN, "config": {"id": name, "plugins": rows}})
        (stage.home / "cordis.patch.yml").write_text(json.dumps([{"insert": presets}]), encoding="utf-8")
        inspection = Inspection.load(selection)
        seen = probe(inspection.stack, timeout=120).observation
        for name, what in faults.items():
            real, ours = seen and seen.preset(name), surface(inspection.mount, name)
            assert real, f"the boot of seed {seed} did not show {name}"
            turn = real.tools and real.tools.turn
            sent = set(real.tools.names) if real.tools and turn and turn.requested else set()
            if differing := sent ^ set(ours.names):
                verdict = "unknown" if ours.unknown else "wrong"
                yield verdict, f"seed {seed}, {what}: {sorted(differing)[:4]} differ; {real.broken or ours.blocked}"
            else:
                yield "right, with tools" if sent else "right, broken", ""
