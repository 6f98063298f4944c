"""What a browser showed of a trial's web page, as plain values."""

from __future__ import annotations

from typing import Any, Literal

from dshconf.base.named_tuple import NamedTuple


class PagePlace(NamedTuple):
    """A line of a browser half. The page serves the halves joined, so it counts from the call that registers one."""

    half: str
    below: int


class PageError(NamedTuple):
    text: str = ""
    places: tuple[PagePlace, ...] = ()  # those that it came through, the innermost first


class PageEntry(NamedTuple):
    """The browser half of one package."""

    name: str
    state: Literal["active", "pending", "starting", "failed", "import-failed"]
    lacks: tuple[str, ...]
    error: PageError


class ObservedPage(NamedTuple):
    # loading: it made no more progress. blank: it loaded, and drew nothing. other: the answer is not dsh's page.
    # frozen: it stopped answering, and was caught in the places of `error`.
    outcome: Literal["drawn", "failed", "loading", "blank", "frozen", "other", "not-opened"]
    error: PageError
    status: int  # of HTTP, or 0
    entries: tuple[PageEntry, ...]
    crashes: tuple[PageError, ...]  # of parts that failed as they were drawn
    was_refused: bool  # it asked for something from another address


def read_page(data: dict[str, Any] | None) -> ObservedPage | None:
    """Build it from the JSON that `bundles/probe/page` gives."""
    if not data:
        return None
    entries = tuple(
        PageEntry(entry["name"], entry["state"], tuple(entry["lacks"]), _error(entry["error"]))
        for entry in data.get("entries", ())
    )
    crashes = tuple(map(_error, data.get("crashes", ())))
    status, was_refused = data.get("status") or 0, data.get("wasRefused", False)
    return ObservedPage(data["outcome"], _error(data["error"]), status, entries, crashes, was_refused)


def _error(data: dict[str, Any] | None) -> PageError:
    return PageError(data["text"], tuple(PagePlace(**place) for place in data["places"])) if data else PageError()
