"""`dshconf catalog`."""

import sys
from typing import Annotated

import typer

from dshconf.cli.options import FormatOption, with_run
from dshconf.cli.run import Run
from dshconf.findings import counted, listing
from dshconf.installation.runtime.catalog import cached_file, load_catalog, shipped_file
from dshconf.running.live.build_catalog import check_replaceable, save_catalog, survey
from dshconf.syntax.limits import CATALOG_SECONDS

OutputOption = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Build it into this file, not into the cache.")
]
RebuildOption = Annotated[bool, typer.Option("--rebuild", help="Build it again although one is cached.")]
TimeoutOption = Annotated[float, typer.Option("--timeout", metavar="SECONDS", min=1, help="Give up after this long.")]


@with_run(without=("home", "patch", "no_user_layer", "platform", "env", "show_secrets"))
def command(
    run: Run,
    output: OutputOption = None,
    rebuild: RebuildOption = False,
    timeout: TimeoutOption = CATALOG_SECONDS,
    format: FormatOption = "text",
) -> int:
    """Build and cache the plugin catalog for a dsh version that dshconf ships none for. Runs dsh's own plugins."""
    runtime = run.found_runtime
    catalog = load_catalog(runtime)
    is_shipped = catalog.file == shipped_file(runtime.version)
    if output is None and (is_shipped or not (rebuild or catalog.approximate)):
        source, file, plugins = "shipped" if is_shipped else "cached", catalog.file, len(catalog.names)
        unobserved = [name for name in catalog.names if (plugin := catalog.plugin(name)) and not plugin.observed]
    else:
        file = cached_file(runtime) if output is None else run.machine.expand(output)
        if output is not None:
            check_replaceable(file)
        print(f"Mounting each plugin of dsh {runtime.version} in a scratch home...", file=sys.stderr)
        result = survey(runtime, timeout=timeout, on_progress=_show_progress if sys.stderr.isatty() else None)
        save_catalog(result.text, file)
        source, plugins, unobserved = "built", result.plugins, sorted(result.unobserved)
    if format == "json":
        answer = {"version": runtime.version, "source": source, "file": str(file), "plugins": plugins}
        run.print_json(answer | {"unobserved": unobserved})
    else:
        print(f"The catalog of dsh {runtime.version} is {source}: {counted(plugins, 'plugin')}, in {file}")
        if unobserved:
            print(f"These would not start, so their services and tools are unknown: {listing(unobserved)}")
    return 0


def _show_progress(done: int, total: int) -> None:
    if total:
        print(f"  {done} of {total}", end="\r", file=sys.stderr, flush=True)
