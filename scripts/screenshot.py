"""Draw docs/tui.svg: the terminal interface on a scratch home."""

from __future__ import annotations

import argparse
import asyncio
import re
import sys
import tempfile
from pathlib import Path

from dshconf.base.options import Options
from dshconf.fs.machine import Machine
from dshconf.operations.session import Session
from dshconf.tui.app import Dshconf
from dshconf.tui.view import View

PATCH = """\
- id: sandbox-policy
  config:
    mode: read-only
- id: subagent-fork-in-process
  disabled: true
"""


async def draw(root: Path, size: tuple[int, int], keys: list[str]) -> str:
    (profile := root / "home" / "profiles" / "web").mkdir(parents=True)
    (profile / "cordis.patch.yml").write_text(PATCH, encoding="utf-8")
    machine = Machine({}, root, root, sys.platform)
    app = Dshconf(View.open(Session(Options(home="home"), given_machine=machine), "web"))
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        app.main.row_tree.go_to("sandbox-policy")
        await pilot.press(*keys)
        await pilot.pause()
        # Viewers should not have to fetch a font from elsewhere.
        picture = re.sub(r"(?s)@font-face \{.*?\}\s*", "", app.export_screenshot(title="dshconf tui web"))
        return picture.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", help="to press first")
    parser.add_argument("--size", nargs=2, type=int, default=[140, 28], metavar=("COLUMNS", "LINES"))
    parser.add_argument("-o", type=Path, default=Path(__file__).resolve().parents[1] / "docs" / "tui.svg")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        picture = asyncio.run(draw(Path(root), (options.size[0], options.size[1]), options.keys))
    options.o.write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
