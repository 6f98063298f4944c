"""The answers about checkpoints."""

from __future__ import annotations

from collections.abc import Sequence

from dshconf.checkpoints.store import Listed
from dshconf.findings import counted
from dshconf.operations.checkpoints import Since, Taken
from dshconf.report.comparison import diff_json, diff_markdown, page, verdict
from dshconf.report.diff import changes_text
from dshconf.report.edits import file_diff_text, file_json
from dshconf.report.history import local_time
from dshconf.report.markdown import fenced
from dshconf.report.presenter import Presenter
from dshconf.report.summary_diff import summary_changes_text
from dshconf.report.terminal import Line, Span, table, text_of
from dshconf.syntax.values import Mapping


def _listed_json(listed: Listed) -> Mapping:
    found = listed.checkpoint
    return {
        "id": listed.id,
        "names": listed.names,
        "time": found and found.shown_time,
        "runtime": found and found.state.runtime,
        "files": list(found.state.files) if found else [],
        "packages": [{"name": name, **each._asdict()} for name, each in found.state.packages.items()] if found else [],
        "damaged": found is None,
    }


def checkpoints_json(listed: Sequence[Listed], show: Presenter) -> Mapping:
    return {"checkpoints": [_listed_json(each) for each in listed]}


def _cells(listed: Listed) -> Line:
    first: Line = [Span(listed.id or "?", "bold"), ", ".join(listed.names) or "-"]
    if not (found := listed.checkpoint):
        return [*first, Span("damaged", "red")]
    contents = f"{counted(len(found.state.files), 'file')}, {counted(len(found.state.packages), 'package')}"
    return [*first, local_time(found.shown_time), Span(f"dsh {found.state.runtime}, {contents}", "dim")]


def checkpoints_text(listed: Sequence[Listed], show: Presenter) -> list[Line]:
    return table([_cells(each) for each in listed]) or [["this profile has no checkpoint yet"]]


def checkpoint_choices(listed: Sequence[Listed]) -> dict[str, str]:
    """Map a word for each checkpoint to its line in a list."""
    lines = table([_cells(each) for each in listed])
    return {(*each.names, each.id)[0]: "".join(map(text_of, line)) for each, line in zip(listed, lines, strict=True)}


def taken_json(taken: Taken, show: Presenter) -> Mapping:
    return checkpoints_json([taken.listed], show) | {"new": taken.is_new}


def taken_text(taken: Taken, show: Presenter) -> list[Line]:
    return table([["kept:" if taken.is_new else "already kept:", *_cells(taken.listed)]])


def since_json(found: Since, show: Presenter) -> Mapping:
    since = {"id": found.checkpoint.id, "time": found.checkpoint.shown_time}
    return diff_json(found.comparison, show) | {"since": since, "files": [file_json(w, show) for w in found.texts]}


def _texts(found: Since, show: Presenter) -> list[Line]:
    return [line for write in found.texts for line in ([], *file_diff_text(write, show, whole=True))][1:]


def since_text(found: Since, show: Presenter) -> list[Line]:
    meaning, changes = found.comparison
    outcome = f"{counted(len(found.texts), 'file')} changed" if found.texts else verdict(found.comparison)
    if not (found.is_whole or found.texts or any(found.comparison)):
        outcome = "no differences in what could be compared"
    title = f"since {found.word} ({local_time(found.checkpoint.shown_time)}): {outcome}"
    return page(title, summary_changes_text(meaning, show), changes_text(changes, show), _texts(found, show))


def since_markdown(found: Since, show: Presenter, *, profile: str) -> str:
    text = diff_markdown(found.comparison, show, old=found.word, new=profile)
    return text + "\n" + "\n".join(fenced(_texts(found, show), "diff", "Text")) + "\n" if found.texts else text
