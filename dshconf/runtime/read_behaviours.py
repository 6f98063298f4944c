"""Read those behaviours of an installation that its files spell out. Nothing is run."""

from __future__ import annotations

import re
from typing import Any

from dshconf.composition.rows import PRESET_PLUGIN
from dshconf.runtime.behaviours import BEHAVIOURS, ENDPOINT_NAMES
from dshconf.runtime.files import is_dir, join
from dshconf.runtime.fingerprints import MAIN
from dshconf.runtime.layout import RuntimeLayout
from dshconf.runtime.roles import BOOT_LIBRARY, LOADER, PRESET_ROSTER, SETTINGS

_TEXTS = r"""\[(?:\s*"[^"\\]*"\s*,?)*\s*\]"""  # a list of nothing but plain strings
_TEMPLATE = rf"""\s*"?([\w.-]+)"?:\s*(?:({_TEXTS})|\{{\s*bundles:\s*({_TEXTS})[^{{}}]*\}}),?"""


def read_behaviours(runtime: RuntimeLayout) -> dict[str, Any]:
    """Return each field of a Behaviour that could be read. What is written in a form that we don't know is left out."""
    boot = runtime.dependency_text(BOOT_LIBRARY, BOOT_LIBRARY, MAIN) or ""
    found = {
        "templates": _templates(boot),
        "retired_bundles": _names(boot, "RETIRED_BUNDLES"),
        "home_env_allows": _home_variables(boot),
        "required_rows": _names(boot, "requiredStartupEntryIds"),
        "yaml": _parser(boot, runtime),
        "settings_file": _first(runtime, {SETTINGS[1]: True, SETTINGS[0]: False}),
        "presets": _first(runtime, {PRESET_PLUGIN: "rows", PRESET_ROSTER: "folders"}),
    }
    # It is only a sign: the lack of these words does not show that rows go unchecked.
    if "invalid entry options" in (runtime.dependency_text(BOOT_LIBRARY, LOADER, MAIN) or ""):
        found["validates_rows"] = True
    read = {name: value for name, value in found.items() if value is not None}
    if "presets" in read:
        read["shipped_presets"] = _shipped_presets(runtime) if read["presets"] == "folders" else None
    return read


def _shipped_presets(runtime: RuntimeLayout) -> tuple[str, str] | None:
    for package, inner in filter(None, (known.shipped_presets for known in BEHAVIOURS.values())):
        if (folder := runtime.own_package(package)) and is_dir(join(folder, inner)):
            return package, inner
    return None


def _templates(boot: str) -> dict[str, tuple[str, ...]] | None:
    table = re.search(rf"\bPROFILE_TEMPLATES = \{{((?:{_TEMPLATE})+)\s*\}};", boot)
    return table and {name: _strings(old or new) for name, old, new in re.findall(_TEMPLATE, table[1])}


def _home_variables(boot: str) -> frozenset[str] | None:
    """Return the launch-only names that the home's `.env` may set, or None if they cannot all be read."""
    proxies, endpoints = _names(boot, "HOME_LAYER_PROXY_NAMES"), _names(boot, "HOME_LAYER_ENDPOINT_NAMES")
    if proxies is None:
        return None
    if endpoints is not None:
        return proxies | endpoints
    # An endpoint that is spelt just once is only in the list of launch-only names.
    if all(name in proxies or boot.count(f'"{name}"') == 1 for name in ENDPOINT_NAMES):
        return proxies
    return None


def _names(boot: str, constant: str) -> frozenset[str] | None:
    found = re.search(rf"\b{constant} = (?:/\*[^*]*\*/ )?new Set\(({_TEXTS})\)", boot)
    return found and frozenset(_strings(found[1]))


def _strings(source: str) -> tuple[str, ...]:
    return tuple(re.findall(r'"([^"]*)"', source))


def _parser(boot: str, runtime: RuntimeLayout) -> str | None:
    imported = set(re.findall(r'(?m)^import .* from "(js-yaml|yaml)";', boot))
    if not imported:  # it leaves the parsing to another package
        imported = {"yaml"} if boot and not runtime.dependency(BOOT_LIBRARY, "js-yaml") else set()
    return imported.pop() if len(imported) == 1 else None


def _first(runtime: RuntimeLayout, meanings: dict[str, Any]) -> Any:
    return next((meaning for name, meaning in meanings.items() if runtime.own_package(name)), None)
