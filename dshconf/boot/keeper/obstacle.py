"""What keeps a seal from being set up, as data for dshconf to word."""

from typing import Literal

Obstacle = Literal["system", "architecture", "old-landlock", "read-only", "mount", "exit"]


class ObstacleError(OSError):
    """The `reason` is the system's own text, or a program's status."""

    def __init__(self, kind: Obstacle, subject: str = "", reason: str | None = "") -> None:
        self.answer = {"kind": kind, "subject": subject, "reason": reason}
