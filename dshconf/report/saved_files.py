"""What `snapshot` and `catalog` say about the file that they made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.base.messages import listing, plural, say
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, titled

if TYPE_CHECKING:
    from dshconf.operations.catalog import CatalogFile
    from dshconf.operations.snapshot import Recorded


def snapshot_text(recorded: Recorded, show: Presenter, *, output: str | None) -> str | list[Line]:
    """Say what was written to `output`. Without a file, the answer is the snapshot itself."""
    if recorded.text is not None:
        return recorded.text
    facts = plural(
        "{count} row of {profile}, for dsh {version} on {platform}",
        "{count} rows of {profile}, for dsh {version} on {platform}",
        recorded.rows,
        profile=recorded.snapshot.profile,
        version=recorded.snapshot.summary.runtime,
        platform=recorded.snapshot.summary.platform,
    )
    if recorded.changed:
        return [[say("Wrote {file}: {facts}", file=output, facts=facts)]]
    return [[say("{file} is up to date: {facts}", file=output, facts=facts)]]


def catalog_text(found: CatalogFile, show: Presenter) -> list[Line]:
    title = {
        "shipped": say("The catalog of dsh {version} is shipped", version=found.version),
        "cached": say("The catalog of dsh {version} is cached", version=found.version),
        "built": say("The catalog of dsh {version} is built", version=found.version),
    }[found.source]
    plugins = plural("{count} plugin, in {file}", "{count} plugins, in {file}", found.plugins, file=found.file)
    lines: list[Line] = [[titled(title, plugins.render())]]
    if found.unobserved:
        names = listing(found.unobserved)
        lines.append([say("These would not start, so their services and tools are unknown: {plugins}", plugins=names)])
    return lines
