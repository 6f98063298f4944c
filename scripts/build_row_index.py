"""Regenerate schemas/shipped-rows.json and shipped-defaults.json.

The first has the ids of each runtime's shipped profiles, and their plugins. The second has a digest of each default.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

from dshconf.editing.migration.old_defaults import config_outlines, preset_outlines
from dshconf.fs.machine import Machine
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.installation import Runtime
from dshconf.runtime.shipped_data import DEFAULTS_INDEX, ROW_INDEX
from dshconf.syntax.values import Mapping, Value


def indexes(runtime: Runtime) -> tuple[Mapping, Mapping]:
    """Return each id with its plugin and the profiles that have it, and the outlines of the defaults."""
    index: dict[str, list[str]] = {}
    bundles: dict[str, Mapping] = {}
    presets: Mapping = {}
    with tempfile.TemporaryDirectory() as home:
        for profile in runtime.behaviour.templates:
            inspection = Inspection.load(Selection(runtime, Path(home), profile)).strict()
            for row in inspection.composed_rows:
                if row.id and not row.preset:
                    index.setdefault(row.id, [row.name or ""]).append(profile)
            for bundle, outlines in config_outlines(inspection).items():
                bundles.setdefault(bundle, {}).update(outlines)
            presets |= preset_outlines(inspection)
    return dict(sorted(index.items())), {"bundles": bundles, "presets": presets}


def formatted(value: Value, levels: int, pad: str = "") -> str:
    """Give each key of the first few levels a line, so that a change shows well in a diff."""
    if not (levels and value):
        return json.dumps(value)
    lines = (f"{pad}{json.dumps(key)}: {formatted(item, levels - 1, pad + '  ')}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{pad[2:]}}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtimes", nargs="+", metavar="RUNTIME", help="as for --runtime; other versions are kept")
    runtimes = [find_runtime(given, Machine.current()) for given in parser.parse_args().runtimes]
    found = {runtime.version: indexes(runtime) for runtime in runtimes}
    for side, (file, levels) in enumerate(((ROW_INDEX, 2), (DEFAULTS_INDEX, 3))):
        versions = json.loads(file.read_bytes()) if file.exists() else {}
        versions |= {version: both[side] for version, both in found.items()}
        file.write_text(formatted(dict(sorted(versions.items())), levels) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
