"""The bundles and links of a profile, which decide what dsh lends to whom."""

from __future__ import annotations

import os
from pathlib import Path

from dshconf.home.stack import Stack
from dshconf.runtime.files import is_packed_name, packages_in


def own_bundles(stack: Stack) -> dict[str, str]:
    """Map each loaded bundle that is not dsh's own to its folder."""
    return {
        layer.name: found.directory
        for layer in stack.layers
        if layer.bundle and layer.status == "loaded" and not layer.is_shipped
        if (found := layer.bundle.found) and not is_packed_name(found.directory)
    }


def profile_links(profile: Path) -> list[Path]:
    """List the packages of a profile that are links."""
    modules = profile / "node_modules"
    entries = (modules / name for name in packages_in(modules))
    return [entry for entry in entries if _target(entry) and not is_stand_in(entry)]


def is_stand_in(folder: Path) -> bool:
    """Whether this is a link with which 0.1.x lends a package to a profile."""
    return ".dsh-module-fallback" in _target(folder)


def _target(folder: Path) -> str:
    try:
        return os.readlink(folder)
    except (OSError, ValueError):
        return ""
