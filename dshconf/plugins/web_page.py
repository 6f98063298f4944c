"""What the page of one dsh installation offers to browser halves: modules to require, and services to inject."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from dshconf.composition.layers import SCOPE
from dshconf.fs.cache import Cache
from dshconf.fs.stamps import stamp
from dshconf.plugins.javascript.browser_outline import injected, offered
from dshconf.runtime.behaviours import WEB_BUNDLE
from dshconf.runtime.files import File, Texts, is_file, join, list_dir, read_text, real
from dshconf.runtime.installation import Runtime
from dshconf.runtime.layout import module_folders
from dshconf.runtime.roles import CLIENT_MODULES, WEB_FRONTEND
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import Mapping, Value, value_at

# The page hands the loader one flat object of modules, in which React has always been.
_MODULE_TABLE = re.compile(r"\{[^{}]*\}")
_MODULE_KEY = re.compile(r'[{,]\s*"?([\w@./-]+)"?\s*:')


class WebPage(NamedTuple):
    modules: list[str]  # those that the page itself holds
    services: list[str]  # those that exist whatever the rows are
    halves: dict[str, list[str]]  # each shipped package that has a browser half, with the services that it provides


def web_page(runtime: Runtime) -> WebPage | None:
    """Read it from the installation. None if the page is built in a way that dshconf does not know."""
    cache = Cache(runtime.machine, "web-page-1")
    mark = stamp(str(runtime.path if runtime.path.is_file() else runtime.path / "package.json"))
    key = [str(runtime.root), runtime.version, mark]
    if mark and (known := cache.get(key)):
        return WebPage(*known)
    try:
        page = _read(runtime)
    except UnreadableError:
        return None
    if mark and page:
        cache.put(key, page)
    return page


def plain_export(manifest: Mapping, subpath: str) -> Value:
    """Return an export as dsh reads `./client` and `./typert`: with no pattern, and no condition but `default`."""
    target = value_at(manifest, "exports", subpath)
    return target["default"] if isinstance(target, dict) and "default" in target else target


def _read(runtime: Runtime) -> WebPage | None:
    halves: dict[str, list[str]] = {}
    wanted: set[str] = set()
    shell = ""
    for folder in _shipped_packages(runtime):
        name, manifest = SCOPE + folder.name, Texts().optional_manifest(folder / "package.json")
        if name == WEB_FRONTEND:
            scripts = (file for file in list_dir(folder / "dist" / "assets") if file.name.endswith(".js"))
            shell = "\n".join(map(read_text, scripts))
        elif value_at(manifest, "dsh", "client", "platform") == "web":
            target = plain_export(manifest, "./client")
            source = read_text(file) if isinstance(target, str) and is_file(file := join(folder, target)) else ""
            halves[name] = sorted(offered(source))
            wanted |= injected(source)
    modules = _modules(shell)
    if not modules or CLIENT_MODULES not in halves:
        return None
    # What dsh's own halves inject exists, even if the way in which it is provided was not recognised.
    unclaimed = wanted.difference([""], *halves.values())
    return WebPage(modules, sorted(offered(shell) | unclaimed), halves)


def _modules(shell: str) -> list[str]:
    react = shell.find('"react/jsx-runtime":')
    table = _MODULE_TABLE.match(shell, shell.rfind("{", 0, react)) if react > 0 and "staticModules" in shell else None
    return _MODULE_KEY.findall(table[0]) if table and "..." not in table[0] else []


def _shipped_packages(runtime: Runtime) -> Iterator[File]:
    """Yield one folder for each of dsh's packages, whether npm has nested them or pnpm has linked them."""
    starts = (real(runtime.root), *(real(folder) for folder in runtime.lookup(WEB_BUNDLE)))
    pending = [modules for start in starts for modules in module_folders(start)]
    seen: set[str] = set()
    for modules in pending:
        for folder in list_dir(modules / SCOPE.rstrip("/")):
            if folder.name not in seen:
                seen.add(folder.name)
                pending.append(folder / "node_modules")
                yield folder
