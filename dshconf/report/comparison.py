"""The answer of `diff`."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass

from dshconf.base.messages import joined, msg, say
from dshconf.base.results import NOT_IN_JSON, Key, result
from dshconf.operations.diff import Compared
from dshconf.report import shown
from dshconf.report.diff import Change, change_of, changes_text, diff_summary
from dshconf.report.encoding import result_of
from dshconf.report.markdown import code, document
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import (
    SummaryChange,
    changed_count,
    changes_markdown,
    summary_change_of,
    summary_changes_markdown,
    summary_changes_text,
)
from dshconf.report.terminal import Line, Span, paragraphs, titled


@result(summary_changes=Key("meaning"), notices=NOT_IN_JSON)
@dataclass(frozen=True, kw_only=True)
class Comparison:
    """All that `dshconf diff` prints."""

    summary_changes: tuple[SummaryChange, ...]
    changes: tuple[Change, ...]
    notices: tuple[shown.Finding, ...]

    @property
    def same(self) -> bool:
        """True where the command exits with 0: nothing differs."""
        return not (self.summary_changes or self.changes)


@result_of(Compared)
def comparison_of(found: Compared, show: Presenter) -> Comparison:
    changes = tuple(change_of(change, show) for change in found.changes)
    meaning = tuple(summary_change_of(change, show) for change in found.summary_changes)
    return Comparison(summary_changes=meaning, changes=changes, notices=())


def diff_text(found: Compared, show: Presenter) -> list[Line]:
    return page(verdict(found), summary_changes_text(found.summary_changes, show), changes_text(found.changes, show))


def diff_markdown(found: Compared, show: Presenter, *, old: str, new: str | None) -> str:
    old, new = os.path.basename(old), new and os.path.basename(new)  # a snapshot's folder may be private
    if new:
        title = say("Changes from {old} to {new}", old=code(old), new=code(new))
    else:
        title = say("Changes to {profile}", profile=code(old))
    summary = summary_changes_markdown(found.summary_changes, show)
    return document(titled(title, verdict(found)), summary, block=changes_markdown(found.changes, show))


def verdict(found: Compared) -> str:
    if found.summary_changes and not found.changes:
        counts = Counter(change.subject for change in found.summary_changes)
        return joined([msg("no row changed"), joined(changed_count(*each) for each in counts.items())], "; ").render()
    if found.is_partial and not found.changes:
        return say("no differences in what could be compared")
    return diff_summary(found.changes)


def page(title: str, *parts: list[Line]) -> list[Line]:
    return paragraphs([[Span(title, "bold")]], *parts)
