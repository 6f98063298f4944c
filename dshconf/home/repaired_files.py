"""Read past damage that leaves no doubt about what a file means. The repairs exist only in memory."""

from __future__ import annotations

import contextlib
from pathlib import Path

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.home.stack import Stack, load_stack
from dshconf.runtime.files import Texts, read_bytes
from dshconf.syntax.document import UnreadableError, looks_like_utf16
from dshconf.syntax.repairs import is_json, repairs


@frozen
class Mended:
    stack: Stack
    problems: tuple[Finding, ...]  # those of the original stack that are gone
    packages: dict[Path, str]  # files of installed bundles, by their place in the profile, and their mended text


def mend(stack: Stack, *, bundles: bool) -> Mended:
    """Load the stack again with its unreadable files repaired, and with `bundles` those of bundles too."""
    gone: list[Finding] = []
    packages: dict[Path, str] = {}
    folder = stack.profile.directory.resolve()
    # A mended manifest can lead to further files, so this goes on until there is nothing left to mend.
    while True:
        texts = {}
        for problem in (*stack.fatal, *stack.skipped):
            name = problem.location.file if problem.location else None
            if name in stack.texts.seen and (text := _mended(Path(name), stack.texts.seen[name])) is not None:
                is_bundles = any(problem in layer.problems for layer in stack.layers if layer.bundle)
                if is_bundles:
                    place = Path(name).resolve()
                    # A copy of the profile only links to a bundle that lies outside it.
                    if not (bundles and place.is_relative_to(folder)):
                        continue
                    packages[place.relative_to(folder)] = text
                texts[name] = text
                gone.append(problem)
        if not texts:
            return Mended(stack, tuple(gone), packages)
        stack = load_stack(stack.selection, Texts(stack.texts.seen | texts))


def _mended(file: Path, original: str) -> str | None:
    with contextlib.suppress(UnreadableError):
        data = read_bytes(file) if looks_like_utf16(original) else original.encode(errors="replace")
        steps = list(repairs(data, file.name, keep_lines=True))
        if steps and (file.name != "package.json" or is_json(steps[-1].text)):
            return steps[-1].text
    return None
