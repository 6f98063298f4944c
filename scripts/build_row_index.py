"""Regenerate schemas/shipped-rows.json: the ids that each runtime's shipped profiles have, and their plugins."""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

from dshconf.inspection import Inspection
from dshconf.installation.data import ROW_INDEX
from dshconf.installation.home.stack import Selection
from dshconf.installation.machine import Machine
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.installation.runtime.runtime import Runtime


def row_index(runtime: Runtime) -> dict[str, list[str]]:
    """Each id with its plugin, followed by the profiles that have it."""
    index: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as home:
        for profile in runtime.behaviour.templates:
            for row in Inspection.load(Selection(runtime, Path(home), profile)).strict().composed_rows:
                if row.id and not row.preset:
                    index.setdefault(row.id, [row.name or ""]).append(profile)
    return dict(sorted(index.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtimes", nargs="+", metavar="RUNTIME", help="as for --runtime; other versions are kept")
    versions = json.loads(ROW_INDEX.read_bytes()) if ROW_INDEX.exists() else {}
    for given in parser.parse_args().runtimes:
        runtime = find_runtime(given, Machine.current())
        versions[runtime.version] = row_index(runtime)
    blocks = (
        f"{json.dumps(version)}: {{\n"
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in rows.items())
        + "\n}"
        for version, rows in sorted(versions.items())
    )
    ROW_INDEX.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
