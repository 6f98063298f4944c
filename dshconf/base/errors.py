"""The exception that means "could not answer"."""

from __future__ import annotations

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import EMPTY, Message, msg


class DshconfError(Exception):
    """A refusal. `findings` holds its reasons, each with a place where one is known, and a next step."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(_one_line(finding) for finding in self.findings)


def refusal(rule: str, message: Message, hint: Message = EMPTY, location: Location | None = None) -> DshconfError:
    return DshconfError(Finding(rule, "error", message, hint, location))


def reason_of(error: Exception) -> str:
    """Return the system's words for a failure, such as "permission denied"."""
    return str(getattr(error, "strerror", None) or error).lower()


def cannot_start(program: str, error: OSError) -> DshconfError:
    message = msg("{program} cannot be started: {reason}", program=program, reason=reason_of(error))
    return refusal("cannot-start", message, msg("check that it is executable and built for this machine"))


def _one_line(finding: Finding) -> str:
    place = finding.location
    where = "".join(f"{part}:" for part in (place.file, place.line) if part) if place else ""
    hint = f" ({finding.hint!s})" if finding.hint else ""
    return f"{where} {finding.message!s}{hint}".strip()
