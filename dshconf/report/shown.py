"""Findings and places as they are shown, in JSON and by the API: in words, and without their secrets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dshconf.base.results import INLINE, OPTIONAL, added, result


@result()
@dataclass(frozen=True, kw_only=True)
class Location:
    """A line of a file, from 1. `layer` is a bundle's package name, or a patch file's path."""

    layer: str | None
    file: str | None
    line: int | None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file or self.layer, self.line) if part)


NOWHERE = Location(layer=None, file=None, line=None)


@result(location=INLINE)
@dataclass(frozen=True, kw_only=True)
class Related:
    """Another place that is involved in a finding."""

    location: Location
    message: str


@result(location=INLINE, package=OPTIONAL)
@dataclass(frozen=True, kw_only=True)
class Finding:
    """What is wrong and what dsh will do about it, and in `hint` the next step. Match on `rule`, not on the texts."""

    rule: str
    severity: Literal["error", "warning", "note"]
    message: str
    hint: str
    location: Location | None
    package: str | None = added()  # the third-party package at fault
    related: tuple[Related, ...]

    def __str__(self) -> str:
        text = f"{self.location}: {self.message}" if self.location else self.message
        return f"{text} ({self.hint})" if self.hint else text
