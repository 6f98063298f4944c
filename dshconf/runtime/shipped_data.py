"""The data files that ship with dshconf, such as JSON Schemas and the row ids of each dsh version."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Literal

from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.values import Mapping


@cache
def data_dir(name: Literal["schemas", "profiles", "bundles"]) -> Path:
    """Return a folder of shipped data: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "data" / name if (package / "data").is_dir() else package.parent / name


DEFAULTS_INDEX = data_dir("schemas") / "shipped-defaults.json"
ROW_INDEX = data_dir("schemas") / "shipped-rows.json"


class ShippedRow(NamedTuple):
    plugin: str
    profiles: tuple[str, ...]


def shipped_rows() -> dict[str, dict[str, ShippedRow]]:
    """Read the rows of the shipped profiles, by version, then by id."""
    versions = json.loads(ROW_INDEX.read_bytes())
    return {v: {name: ShippedRow(row[0], tuple(row[1:])) for name, row in rows.items()} for v, rows in versions.items()}


def read_schema(name: str) -> Mapping:
    schema: Mapping = json.loads((data_dir("schemas") / f"{name}.schema.json").read_bytes())
    return schema
