"""The answer of `preview --on`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.base.messages import Message, joined, listing, msg, say
from dshconf.report.markdown import document, prose
from dshconf.report.plugin_table import grid_markdown, grid_text, reasons_markdown, reasons_text, remarks_of
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, paragraphs
from dshconf.rescue.columns.cells import VersionColumn

if TYPE_CHECKING:
    from dshconf.operations.preview_table import PackageTable


def package_table_text(found: PackageTable, show: Presenter) -> list[Line]:
    columns = _shown(found)
    title: list[Line] = [[Span(show.text(_verdict(found)), "bold")]]
    closing: list[Line] = [[Span(show.text(remark), "dim")] for remark in _remarks(found)]
    return paragraphs(title, grid_text(columns, show), reasons_text(columns, show), closing)


def package_table_markdown(found: PackageTable, show: Presenter) -> str:
    columns = _shown(found)
    return document(
        say("A package in {profile} on each dsh", profile=prose(found.table.profile)),
        [prose(show.text(_verdict(found)))],
        grid_markdown(columns, show),
        reasons_markdown(columns, show),
        *([prose(show.text(remark))] for remark in _remarks(found)),
    )


def _shown(found: PackageTable) -> list[VersionColumn]:
    """If it is the package that stops a dsh, its own cell has the cause already."""
    columns = []
    for column in found.table.versions:
        is_told = column.blocked and any(c.has_failed and c.name == column.blocked.package for c in column.plugins)
        columns.append(column._replace(blocked=None) if is_told else column)
    return columns


def _verdict(found: PackageTable) -> Message:
    name, version, admits, fails_on, fails_in_part_on, not_judged_on = found.package
    package = joined([name, version or ""], " ")
    if fails_on:
        return msg(
            "{package} fails on dsh {versions}, within its own range", package=package, versions=listing(fails_on)
        )
    if fails_in_part_on:
        return msg(
            "a part of {package} fails on dsh {versions}, within its own range",
            package=package,
            versions=listing(fails_in_part_on),
        )
    if not_judged_on:
        return msg(
            "{package} was not judged on dsh {versions}, within its own range",
            package=package,
            versions=listing(not_judged_on),
        )
    if not admits:
        return msg("the range of {package} admits none of these versions of dsh", package=package)
    if found.table.live:
        return msg("{package} runs on dsh {versions}", package=package, versions=listing(admits))
    return msg("the files of {package} show no fault on dsh {versions}", package=package, versions=listing(admits))


def _remarks(found: PackageTable) -> list[Message]:
    columns, remarks = found.table.versions, []
    if outside := [column.runtime for column in columns if column.runtime not in found.package.admits]:
        remarks.append(
            msg("Its own range excludes dsh {versions}, so no failure there counts.", versions=listing(outside))
        )
    if any(cell.status.state == "off" for column in columns for cell in column.plugins):
        remarks.append(
            msg("A package is off if it is no bundle and no row mounts it, or if all its rows are disabled.")
        )
    return [*remarks, *remarks_of(found.table)]
