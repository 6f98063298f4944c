"""`catalog`: find or build the catalog of what the plugins of a runtime need and give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from dshconf.base.findings import notice
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import UNMASKED, result
from dshconf.boot.measure.boot_probes import measure_boots
from dshconf.boot.measure.build_catalog import check_replaceable, save_catalog, survey
from dshconf.operations.session import Session, operation
from dshconf.runtime.catalog import cached_file, load_catalog
from dshconf.runtime.installation import keep_knowledge

# Is called with the version before a build, and gives the function that takes the plugins done and their total.
WatchBuild = Callable[[str], Callable[[int, int], None] | None]


@result(version=UNMASKED)
class CatalogFile(NamedTuple):
    """Where a version's catalog is. `unobserved` are the plugins that would not start."""

    version: str
    source: Literal["shipped", "cached", "built"]
    file: Path
    plugins: int
    unobserved: list[str]


@operation
def catalog(session: Session, output: str | None, rebuild: bool, timeout: float, watch: WatchBuild) -> CatalogFile:
    """Build a catalog into `output`, or into the cache if the runtime has none yet."""
    runtime = session.runtime(again=True)
    known = load_catalog(runtime)
    is_shipped = runtime.knowledge.is_tested
    if output is None and (is_shipped or (known.file == cached_file(runtime) and not rebuild)):
        idle = [name for name in known.names if (plugin := known.plugin(name)) and not plugin.observed]
        return CatalogFile(runtime.version, "shipped" if is_shipped else "cached", known.file, len(known.names), idle)
    file = cached_file(runtime) if output is None else session.machine.expand(output)
    if output is not None:
        check_replaceable(file)
    built = survey(runtime, timeout=timeout, on_progress=watch(runtime.version))
    save_catalog(built.text, file)
    if not is_shipped:
        session.tell(notice("progress", msg("measuring the behaviours that only a boot shows...")))
        keep_knowledge(runtime := replace(runtime, known=measure_boots(runtime)))
        if runtime.knowledge.assumed:
            version, assumed = runtime.knowledge.closest, listing(runtime.knowledge.assumed)
            message = msg("still assumed from {version}: {behaviours}", version=version, behaviours=assumed)
            session.note(notice("unknown-version", message))
    return CatalogFile(runtime.version, "built", file, built.plugins, sorted(built.unobserved))
