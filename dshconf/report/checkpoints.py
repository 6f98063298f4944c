"""The answers about checkpoints."""

from __future__ import annotations

from dshconf.base.messages import plural, say
from dshconf.operations.checkpoints import Checkpoints, Kept, Since, Taken
from dshconf.report.comparison import diff_markdown, page, verdict
from dshconf.report.diff import changes_text
from dshconf.report.edits import file_diff_text
from dshconf.report.history import local_time
from dshconf.report.markdown import fenced
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import summary_changes_text
from dshconf.report.terminal import Line, Span, joint, paragraphs, table, text_of


def _cells(kept: Kept) -> Line:
    first: Line = [Span(kept.id or "?", "bold"), ", ".join(kept.names) or "-"]
    if kept.time is None:
        return [*first, Span(say("damaged"), "red")]
    files = plural("{count} file", "{count} files", len(kept.files)).render()
    packages = plural("{count} package", "{count} packages", len(kept.packages)).render()
    return [*first, local_time(kept.time), Span(joint(", ").join([f"dsh {kept.runtime}", files, packages]), "dim")]


def checkpoints_text(found: Checkpoints, show: Presenter) -> list[Line]:
    return table([_cells(each) for each in found.checkpoints]) or [[say("this profile has no checkpoint yet")]]


def checkpoint_choices(found: Checkpoints) -> dict[str, str]:
    """Map a word for each checkpoint to its line in a list."""
    lines = zip(found.checkpoints, table([_cells(each) for each in found.checkpoints]), strict=True)
    return {(*each.names, each.id)[0]: "".join(map(text_of, line)) for each, line in lines}


def taken_text(taken: Taken, show: Presenter) -> list[Line]:
    return table([[say("kept:") if taken.new else say("already kept:"), *_cells(taken.checkpoints[0])]])


def _texts(found: Since, show: Presenter) -> list[Line]:
    return paragraphs(*(file_diff_text(write, show, whole=True) for write in found.texts))


def since_text(found: Since, show: Presenter) -> list[Line]:
    meaning, changes = found.comparison.summary_changes, found.comparison.changes
    if found.texts:
        outcome = plural("{count} file changed", "{count} files changed", len(found.texts)).render()
    else:
        outcome = verdict(found.comparison)
    time = local_time(found.checkpoint.time)
    title = say("since {checkpoint} ({time}): {outcome}", checkpoint=found.word, time=time, outcome=outcome)
    return page(title, summary_changes_text(meaning, show), changes_text(changes, show), _texts(found, show))


def since_markdown(found: Since, show: Presenter, *, profile: str) -> str:
    text = diff_markdown(found.comparison, show, old=found.word, new=profile)
    return text + "\n" + "\n".join(fenced(_texts(found, show), "diff", say("Text"))) + "\n" if found.texts else text
