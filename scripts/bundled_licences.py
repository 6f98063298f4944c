"""Gather the licence of everything in a platform's package. A part without one stops the build."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors|sboms", re.IGNORECASE)
_INTRODUCTION = """\
This package holds dshconf (see ../LICENSE) and the following, each under the terms in the folder of its name.
Python is conda-forge's build, with these changes: unused modules, sources and debugging data are left out, and its
ssl module also looks for certificates in the system's usual files and in python/ssl/cacert.pem.
libyaml (in yaml/) is compiled into ruamel.yaml.clib. quickjs-ng holds a fork of QuickJS (in quickjs/), under the same
terms and also copyright Ben Noordhuis and Saúl Ibarra Corretgé. The terms of the Rust crates in rpds-py are in
rpds-py/THIRDPARTY.yml. SQLite is in the public domain.

"""


def write_licences(bundled: Iterable[Path], embedded: Iterable[Path], site_packages: Path, target: Path) -> None:
    """`bundled` and `embedded` are conda packages. The second only lend their licences."""
    lines = []
    for folder in embedded:
        _copy_from_conda(folder, target)
    for folder in bundled:
        record = _copy_from_conda(folder, target)
        lines.append(f"{record['name']} {record['version']}: {record['license']}")
    for folder in site_packages.glob("*.dist-info"):
        fields = metadata.PathDistribution(folder).metadata
        files = [file for file in folder.rglob("*") if _LICENCE_FILE.search(str(file.relative_to(folder)))]
        _copy_texts(list(filter(Path.is_file, files)), folder, target / fields["Name"])
        expression = fields.json.get("license_expression", "see its folder")
        lines.append(f"{fields['Name']} {fields['Version']}: {expression}")
    (target / "README.txt").write_text(_INTRODUCTION + "\n".join(sorted(lines, key=str.lower)) + "\n", encoding="utf-8")


def _copy_from_conda(package: Path, target: Path) -> dict[str, str]:
    """Return the package's record."""
    record, folder = json.loads((package / "info/index.json").read_bytes()), package / "info/licenses"
    if record["license"] != "blessing":  # SQLite is in the public domain, and comes without a text
        _copy_texts(list(filter(Path.is_file, folder.rglob("*"))), folder, target / record["name"])
    return dict(record)


def _copy_texts(files: list[Path], base: Path, target: Path) -> None:
    if not files:
        raise SystemExit(f"{target.name} comes without a licence text, so it cannot be bundled")
    for file in files:
        copy = target / file.relative_to(base).as_posix().removeprefix("licenses/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
