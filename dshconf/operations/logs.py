"""Read a log of dsh's from a file or from standard input, and find the newest one of a profile."""

from __future__ import annotations

import contextlib
import io
import re
import sys
from collections import Counter
from pathlib import Path
from typing import IO

from dshconf.base.errors import reason_of, refusal
from dshconf.base.findings import notice
from dshconf.base.messages import msg
from dshconf.operations.session import Session
from dshconf.rescue.logs.reader import LogReading, read_log
from dshconf.runtime.desktop_apps import app_logs
from dshconf.syntax import limits

STANDARD_INPUT = "-"
_LONGEST_INPUT = 1024 * limits.LOG_BYTES  # its lines are counted, and a device may never end
_HEADER_BYTES = 2048
# Windows PowerShell's `>` writes UTF-16, and a Chinese Windows saves text in GBK.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030")
_NEWLINES = (b"\n", b"\n\0", b"\0\n")
_TO_WHOLE_CHARACTER = re.compile(rb"(?s)(?:..){0,2000}?(?=[\0\n ])|")


def explain_log(session: Session, source: str) -> LogReading:
    """Name the causes in a log. It needs neither a dsh nor a home, since the log may come from another machine."""
    if source == STANDARD_INPUT:
        name = "<stdin>"
        text, first_number = _tail(sys.stdin.buffer if sys.stdin else io.BytesIO(), name)
    else:
        name = str(session.machine.expand(source))
        text, first_number = _tail_of_file(name)
    session.secrets.learn_variables(session.machine.environ)
    reading = read_log(text, name, first_number)
    if reading.first_line > 1:
        message = msg("the log holds several starts; only the last was read, from line {line}", line=reading.first_line)
        session.note(notice("partial", message))
    elif first_number > 1 or text.count("\n") > limits.LOG_LINES:
        session.note(notice("partial", msg("the log is long, so only its end was read")))
    return reading


def newest_log(session: Session, profile: str) -> tuple[Path, float] | None:
    """Find the newest log that dsh or a desktop app wrote of a profile, with the time at which it was written."""
    logs = app_logs(session.machine, profile)
    for file in (session.machine.dsh_home() / "logs").glob("startup-*.log"):
        with contextlib.suppress(OSError):
            if file.is_file() and f"profile: '{profile}',".encode() in _header(file):
                logs.append(file)
    dated = []
    for file in logs:
        with contextlib.suppress(OSError):
            if file.is_file():
                dated.append((file, file.stat().st_mtime))
    return max(dated, key=lambda log: (log[1], log[0].name), default=None)


def _header(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEADER_BYTES)


def _tail_of_file(name: str) -> tuple[str, int]:
    try:
        with Path(name).open("rb") as stream:
            return _tail(stream, name)
    except OSError as error:
        rule = "missing-file" if isinstance(error, FileNotFoundError) else "unreadable-file"
        message = msg("the log {file} cannot be read: {reason}", file=name, reason=reason_of(error))
        raise refusal(rule, message, msg("name a file that holds what dsh printed, or `-` to pipe it in")) from error


def _tail(stream: IO[bytes], name: str) -> tuple[str, int]:
    """Return the end of a stream as text, with the number of its first line."""
    data = stream.read(limits.LOG_BYTES)
    size = len(data)
    skipped: Counter[bytes] = Counter()
    while more := stream.read(limits.LOG_BYTES):
        size += len(more)
        if size > _LONGEST_INPUT:
            message = msg("the log {file} is larger than dshconf's limit of 1 GB", file=name)
            raise refusal("beyond-dshconf", message, msg("save its last lines in another file"))
        data += more
        whole = _TO_WHOLE_CHARACTER.match(data, len(more) - len(more) % 2)
        assert whole
        skipped.update({newline: data.count(newline, 0, whole.end()) for newline in _NEWLINES})
        data = data[whole.end() :]
    decoded = _decoded(data)
    text = decoded.read()
    if size > len(data):  # the first line is only a piece, which may begin inside a secret
        return text.partition("\n")[2], skipped["\n".encode(decoded.encoding)] + 2
    return text, 1


def _decoded(data: bytes) -> io.TextIOWrapper:
    import chardet

    found = chardet.detect(data, max_bytes=limits.LOG_BYTES, include_encodings=_ENCODINGS, no_match_encoding="gb18030")
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"], errors="replace", newline="")
