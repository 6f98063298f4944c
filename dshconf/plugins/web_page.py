"""What the page of one dsh installation offers to browser halves: modules to require, and services to inject."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.layers import SCOPE
from dshconf.fs.cache import Cache
from dshconf.fs.stamps import stamp
from dshconf.plugins.javascript.browser_outline import injected, offered
from dshconf.runtime.behaviours import WEB_BUNDLE
from dshconf.runtime.files import File, Texts, is_file, join, list_dir, read_bytes, real
from dshconf.runtime.installation import Runtime
from dshconf.runtime.layout import module_folders
from dshconf.runtime.roles import CLIENT_MODULES, WEB_FRONTEND
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import Mapping, Value, value_at

# The page hands the loader one flat object of modules, in which React has always been.
_MODULE_TABLE = lazy_pattern(r"\{[^{}]*\}")
_MODULE_ENTRY = lazy_pattern(r'[{,]\s*"?([\w@./-]+)"?\s*:\s*([\w$]*)')
# The bundler writes each module as a frozen object of its exports.
_EXPORTS = r"=Object\.freeze\(Object\.defineProperty\(\{__proto__:null(,.*?)\},Symbol\.toStringTag"
_EXPORT = lazy_pattern(r",(?:get )?([\w$]+)(?=[:(,]|$)")
# dsh's own halves are not minified, so what stands at the top level of a factory shows by its indentation.
_EXPORTED_INJECT = lazy_pattern(r"\n\t\texports\.inject = ([\w$]+);")
_REQUIRED_HALF = lazy_pattern(r'\n\t\t(?:let|const|var) [\w$]+ = require\("([^"]+)/client"\);')


class WebPage(NamedTuple):
    modules: list[str]  # those that the page itself holds
    services: list[str]  # those that exist whatever the rows are
    halves: dict[str, list[str]]  # each shipped package that has a browser half, with the services that it provides
    needs: dict[str, list[str]]  # the services and the other halves without which each of these fails
    exports: dict[str, list[str]]  # the names in each of dsh's own modules, where they could be read


def web_page(runtime: Runtime) -> WebPage | None:
    """Read it from the installation. None if the page is built in a way that dshconf does not know."""
    cache = Cache(runtime.machine, "web-page-2")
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


class PageScripts(NamedTuple):
    shell: bytes
    halves: dict[str, bytes]  # by package

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(self.shell)
        for name, script in self.halves.items():
            digest.update(f"\0{name} {len(script)}\0".encode())
            digest.update(script)
        return digest.hexdigest()


def page_scripts(runtime: Runtime) -> PageScripts:
    """Raises UnreadableError."""
    shell, halves = b"", {}
    for folder in _shipped_packages(runtime):
        name, manifest = SCOPE + folder.name, Texts().optional_manifest(folder / "package.json")
        if name == WEB_FRONTEND:
            scripts = (file for file in list_dir(folder / "dist" / "assets") if file.name.endswith(".js"))
            shell = b"\n".join(map(read_bytes, scripts))
        elif value_at(manifest, "dsh", "client", "platform") == "web":
            target = plain_export(manifest, "./client")
            has_script = isinstance(target, str) and is_file(join(folder, target))
            halves[name] = read_bytes(join(folder, target)) if has_script else b""
    return PageScripts(shell, halves)


def known_pages_file() -> Path:
    """It holds what `search_page` finds in the tested versions, by digest. scripts/build_catalog.py writes it."""
    return data_dir("schemas") / "web-pages.json"


def _read(runtime: Runtime) -> WebPage | None:
    scripts = page_scripts(runtime)
    return known_page(scripts.digest) or search_page(scripts)


def known_page(digest: str) -> WebPage | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        for known in json.loads(known_pages_file().read_bytes()):
            if digest in known["digests"]:
                return WebPage(**known["page"])
    return None


def search_page(scripts: PageScripts) -> WebPage | None:
    halves: dict[str, list[str]] = {}
    needs: dict[str, list[str]] = {}
    wanted: set[str] = set()
    for name, script in scripts.halves.items():
        source = decode(script)
        halves[name] = sorted(offered(source))
        needs[name] = _needs(source)
        wanted |= injected(source)
    shell = decode(scripts.shell)
    modules = _modules(shell)
    if not modules or CLIENT_MODULES not in halves:
        return None
    # What dsh's own halves inject exists, even if the way in which it is provided was not recognised.
    unclaimed = wanted.difference([""], *halves.values())
    exports = {name: _exports(shell, variable) for name, variable in modules.items() if name.startswith(SCOPE)}
    exports = {name: names for name, names in exports.items() if names}
    return WebPage(list(modules), sorted(offered(shell) | unclaimed), halves, needs, exports)


def _needs(source: str) -> list[str]:
    needs = _REQUIRED_HALF.findall(source)
    if variable := _EXPORTED_INJECT.search(source):
        services = re.search(rf"\n\t\tconst {re.escape(variable[1])} = \[([^\]]*)\];", source)
        needs += re.findall(r'"([^"]+)"', services[1]) if services else ()
    return needs


def _exports(shell: str, variable: str) -> list[str]:
    name = re.escape(variable)
    found = re.findall(rf"{name}(?<![\w$.]{name}){_EXPORTS}", shell)
    return _EXPORT.findall(found[0]) if variable and len(found) == 1 else []


def _modules(shell: str) -> dict[str, str]:
    """Map each module of the page to the variable that holds it."""
    react = shell.find('"react/jsx-runtime":')
    table = _MODULE_TABLE.match(shell, shell.rfind("{", 0, react)) if react > 0 and "staticModules" in shell else None
    return dict(_MODULE_ENTRY.findall(table[0])) if table and "..." not in table[0] else {}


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
