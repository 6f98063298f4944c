"""The catalog of a dsh version: what its plugins do, known without a boot."""

from __future__ import annotations

import binascii
import json
import re
from functools import cached_property
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.remedies import Command
from dshconf.runtime.installation import Runtime
from dshconf.runtime.plugin_facts import Plugin
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.values import Mapping

FORMAT = 1
_FIELDS = {"version": str, "build": str, "launcher": list, "libraries": list, "optionalBundles": dict, "plugins": dict}


@frozen(eq=False)
class Catalog:
    file: Path
    data: Mapping
    runtime_version: str
    runtime_build: str

    @property
    def version(self) -> str:
        return str(self.data["version"])

    @property
    def approximate(self) -> bool:
        """Whether it describes another version than the runtime's."""
        return self.version != self.runtime_version

    @property
    def notices(self) -> tuple[Finding, ...]:
        if not self.approximate:
            return ()
        message = msg(
            "there is no catalog of dsh {version}, so answers rest on that of {closest}, whose packages are most alike",
            version=self.runtime_version,
            closest=self.version,
        )
        return (notice("approximate-catalog", message, msg("build one with `{command}`", command=Command("catalog"))),)

    @property
    def launcher_services(self) -> frozenset[str]:
        """The services that exist before any row has started."""
        return frozenset(self.data["launcher"])

    @property
    def names(self) -> list[str]:
        return list(self.data["plugins"])

    @property
    def optional_bundles(self) -> dict[str, tuple[str, ...]]:
        """Each bundle that the runtime carries but no shipped profile lists, with the plugins that it inserts."""
        return {bundle: tuple(plugins) for bundle, plugins in self.data["optionalBundles"].items()}

    def plugin(self, name: str) -> Plugin | None:
        """Look a plugin up by a row's `name`, such as `@deepseek-ai/dsh-tool-subagent-control/list-agents`."""
        record = self.data["plugins"].get(name)
        # Imports fail for the way a wheel was packed, which says nothing about npm or another version.
        same_build = not self.approximate and self.data["build"] == self.runtime_build
        return None if record is None else Plugin(name, record, same_build)

    def is_library(self, name: str) -> bool:
        """Return whether `name` can be imported but is no plugin, so that a row of it fails."""
        return name in self.data["libraries"]

    def packages_with_tool(self, tool: str) -> list[str]:
        """Return the plugins that can register it, under their default names."""
        return [plugin.name for plugin in self._having("tools") if any(t.name == tool for t in plugin.tools())]

    def packages_with_service(self, service: str) -> list[str]:
        """Return the plugins that can provide it, under their default names."""
        return list(self._providers.get(service, ()))

    def has_store(self, name: str) -> bool:
        """Tell whether one of dsh's own plugins keeps a store of this name."""
        return name in self.packages_with_name("store")

    def packages_with_name(self, kind: str) -> dict[str, str]:
        """Map the names of a kind, such as "search provider", to the plugins that register them."""
        return {n.name: plugin.name for plugin in self._having("names") for n in plugin.names() if n.kind == kind}

    @cached_property
    def _providers(self) -> dict[str, list[str]]:
        """By service, since every row that lacks one asks."""
        found: dict[str, list[str]] = {}
        for plugin in self._having("provides"):
            for provision in plugin.provides():
                found.setdefault(provision.service, []).append(plugin.name)
        return found

    def tool_names(self) -> list[str]:
        return sorted({tool.name for plugin in self._having("tools") for tool in plugin.tools()})

    def bundles_with(self, plugin: str) -> list[str]:
        """Return the optional bundles that insert a row of it."""
        return [bundle for bundle, plugins in self.optional_bundles.items() if plugin in plugins]

    def _having(self, kind: str) -> list[Plugin]:
        return [Plugin(name, record) for name, record in self.data["plugins"].items() if kind in record]


def load_catalog(runtime: Runtime) -> Catalog:
    """Load the catalog that was built of this installation, or else that of the tested version which is most alike."""
    known = runtime.knowledge
    built = [] if known.is_tested else [cached_file(runtime)]
    for file in (*built, shipped_file(known.closest)):
        if catalog := read_catalog(file, runtime):
            return catalog
    hint = msg("reinstall it, or run `{command}`", command=Command("catalog"))
    raise refusal("no-catalog", msg("dshconf's catalogs are missing or damaged"), hint)


def read_catalog(file: Path, runtime: Runtime) -> Catalog | None:
    """Read a catalog, or return None for a file that is absent, damaged or of another format."""
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        return None
    is_whole = all(isinstance(data.get(field), kind) for field, kind in _FIELDS.items())
    return Catalog(file, data, runtime.version, build_of(runtime)) if is_whole else None


def build_of(runtime: Runtime) -> str:
    return "packed" if runtime.is_wheel else "folder"


def shipped_file(version: str) -> Path:
    return data_dir("schemas") / "catalog" / _file_name(version)


def cached_file(runtime: Runtime) -> Path:
    digest = binascii.crc32(json.dumps(runtime.identity).encode())
    return runtime.machine.cache_dir / "catalog" / _file_name(f"{runtime.version}-{digest:08x}")


def _file_name(version: str) -> str:
    return re.sub(r"[^\w.+-]", "_", version) + ".json"
