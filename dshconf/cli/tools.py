"""`dshconf tools`."""

from typing import Annotated

import typer

from dshconf.analysis.tools import Surface, choose_preset, surface
from dshconf.cli.live import LiveOption, TimeoutOption, mount_for
from dshconf.cli.options import FormatOption, PresetOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.findings import Finding, quoted
from dshconf.hints import ADD_LIVE, Command, Option, joined, phrase
from dshconf.report.tools import tools_json, tools_text
from dshconf.syntax.limits import BOOT_SECONDS


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    preset: PresetOption = None,
    expect: Annotated[
        str | None, typer.Option("--expect", metavar="A,B", help="Exit 1 unless these are exactly the tools.")
    ] = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """List the tools that the model is sent, each with its row."""
    inspection = run.inspect(profile).bootable()
    choose_preset(inspection.mount, preset)
    mount = mount_for(run, inspection, live=live, timeout=timeout)
    found = surface(mount, choose_preset(mount, preset))
    presets = [name for name in mount.scopes if name]
    if format == "json":
        run.print_json(tools_json(found, presets, run.show, live=live))
    else:
        run.print(tools_text(found, presets, run.show))
    mismatch = None if expect is None else _mismatch(found, {name.strip() for name in expect.split(",")} - {""})
    if mismatch:
        run.tell(mismatch)
    return 1 if mismatch or found.blocked else 0


def _mismatch(found: Surface, expected: set[str]) -> Finding | None:
    missing, extra = sorted(expected - set(found.names)), sorted(set(found.names) - expected)
    parts = [
        f"{title}: {', '.join(names)}" for title, names in (("missing", missing), ("not expected", extra)) if names
    ]
    if found.unknown:
        parts.append(f"the tools of {quoted(item.row.label for item in found.unknown)} are unknown")
    if not parts:
        return None
    options = (Option("preset", found.preset),) if found.preset else ()
    hints = [ADD_LIVE] if found.unknown else []
    hints += [phrase("run ", Command("why", (name,), options)) for name in (*missing, *extra)[:1]]
    message = f"these are not the expected tools; {'; '.join(parts)}"
    return Finding("unexpected-tools", "error", message, joined(" or ", hints))
