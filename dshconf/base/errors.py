"""The exception that means "could not answer"."""

from __future__ import annotations

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import EMPTY, Message, msg, verbatim


class DshconfError(Exception):
    """A refusal. `findings` holds its reasons, each with a place where one is known, and a next step."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(_one_line(finding) for finding in self.findings)


def refusal(rule: str, message: Message, hint: Message = EMPTY, location: Location | None = None) -> DshconfError:
    return DshconfError(Finding(rule, "error", message, hint, location))


def reason_of(error: Exception) -> Message:
    """Return the system's words for a failure, such as "permission denied"."""
    return system_words(str(getattr(error, "strerror", None) or error).lower())


def system_words(text: str) -> Message:
    """Make a message of the text of an error number, so that the usual ones are translated."""
    usual = (
        msg("permission denied"),
        msg("operation not permitted"),
        msg("no such file or directory"),
        msg("is a directory"),
        msg("not a directory"),
        msg("file exists"),
        msg("directory not empty"),
        msg("no space left on device"),
        msg("disk quota exceeded"),
        msg("read-only file system"),
        msg("file name too long"),
        msg("too many levels of symbolic links"),
        msg("too many open files"),
        msg("device or resource busy"),
        msg("input/output error"),
        msg("invalid argument"),
        msg("exec format error"),
        msg("this is a pipe or a device"),
    )
    return Message(text, {}) if any(text.lower() == message.template for message in usual) else verbatim(text)


def cannot_start(program: str, error: OSError) -> DshconfError:
    message = msg("{program} cannot be started: {reason}", program=program, reason=reason_of(error))
    return refusal("cannot-start", message, msg("check that it is executable and built for this machine"))


def _one_line(finding: Finding) -> str:
    place = finding.location
    where = "".join(f"{part}:" for part in (place.file, place.line) if part) if place else ""
    hint = f" ({finding.hint!s})" if finding.hint else ""
    return f"{where} {finding.message!s}{hint}".strip()
