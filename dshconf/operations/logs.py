"""Read a log of dsh's from a file or from standard input, and find the newest one of a profile."""

from __future__ import annotations

import contextlib
import io
import sys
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
    encoding, size, skipped_lines = _wide_encoding(data), len(data), 0
    newline = "\n".encode(encoding or "ascii")
    while more := stream.read(limits.LOG_BYTES):
        size += len(more)
        if size > _LONGEST_INPUT:
            message = msg("the log {file} is larger than dshconf's limit of 1 GB", file=name)
            raise refusal("beyond-dshconf", message, msg("save its last lines in another file"))
        cut = len(more) - len(more) % 2
        skipped_lines += data.count(newline, 0, cut)
        data = data[cut:] + more
    text = data.decode(encoding, "replace") if encoding else _narrow_text(data)
    if size > len(data):  # the first line is only a piece, which may begin inside a secret
        return text.partition("\n")[2], skipped_lines + 2
    return text, 1


def _wide_encoding(data: bytes) -> str | None:
    """Windows PowerShell's `>` writes UTF-16."""
    if data.startswith(b"\xff\xfe") or data[1:200:2].count(0) > len(data[:200]) // 4:
        return "utf-16-le"
    if data.startswith(b"\xfe\xff") or data[:200:2].count(0) > len(data[:200]) // 4:
        return "utf-16-be"
    return None


def _narrow_text(data: bytes) -> str:
    """A Chinese Windows saves text in GBK. UTF-8 that was cut off has only a few bad bytes."""
    text = data.decode("utf-8", "replace")
    if text.count("\ufffd") > 3:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode("gb18030")
    return text
