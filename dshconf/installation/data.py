"""The data files that ship with dshconf."""

from pathlib import Path
from typing import Literal


def data_dir(name: Literal["schemas", "profiles", "bundles"]) -> Path:
    """Return a folder of shipped data: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "data" / name if (package / "data").is_dir() else package.parent / name
