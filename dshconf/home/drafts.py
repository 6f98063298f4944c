"""A package's source folder as an install would leave it: its published manifest, and what comes along with it.

The folder's node_modules also hold what only its author has: devDependencies, and copies of its peers.
"""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import SCOPE
from dshconf.fs.folders import resolved
from dshconf.home.profiles import PNPM_SETTINGS
from dshconf.runtime import semver
from dshconf.runtime.files import Texts
from dshconf.runtime.installation import Runtime
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Mapping, Value, value_at

PACKAGE_NAME = r"(?:@[A-Za-z0-9][\w.~-]*/)?[A-Za-z0-9][\w.~-]*"
LONGEST_NAME = 214
IGNORE_FILES = (".npmignore", ".gitignore")
_INSTALLED = ("dependencies", "optionalDependencies")  # a profile installs no peers
_OVERRIDDEN = ("main", "exports", "imports", "type", "bin", "browser", "engines")  # by publishConfig, in `pnpm pack`


class Draft(NamedTuple):
    """A package that is not published yet. No folder here has links in its path."""

    name: str
    folder: Path
    manifests: dict[Path, Mapping]  # as published: its own, and that of each package which comes along
    needs: dict[Path, dict[str, Path]]  # the dependencies of each of those
    hoisted: dict[str, Path]  # the nearest of each name, which the whole profile can import
    missing: tuple[str, ...]  # would come along too, but are not installed in the folder

    def package_at(self, path: Path) -> Path | None:
        """Return the folder of the draft, or of the dependency, that holds a path."""
        return next((folder for folder in (path, *path.parents) if folder in self.needs), None)

    def may_bring(self, name: str) -> bool:
        """Whether a package might come with the missing ones. Only dsh's own are taken to depend on dsh's own."""
        return any(other.startswith(SCOPE) or not name.startswith(SCOPE) for other in self.missing)


def read_draft(given: Path, runtime: Runtime, texts: Texts) -> Draft:
    """Follow the dependencies of a folder. From here on, `texts` gives its manifests as they would be published."""
    folder, own = resolved(given), texts.optional_manifest(given / "package.json")
    _check_is_packed(given, own)
    manifests, needs, hoisted, missing = {}, {}, dict[str, Path](), []
    packages = [folder]
    for package in packages:
        written = _manifest(package)
        manifests[package] = _published(package, written, runtime)
        if manifests[package] != written:
            spellings = (given, folder) if package == folder else (package,)
            texts.published.update({str(each / "package.json"): manifests[package] for each in spellings})
        needs[package] = found = dict[str, Path]()
        # An optional one may be for another system, unless nothing at all was installed.
        optional = _section(written, "optionalDependencies")
        is_bare = package == folder and not os.path.isdir(folder / "node_modules")
        for name, wanted in (_section(written, "dependencies") | optional).items():
            dependency = _installed(name, package)
            if dependency and not (package == folder and _is_outdated(dependency, wanted)):
                found[name] = dependency
                hoisted.setdefault(name, dependency)
            elif is_bare or name not in optional:
                missing.append(name)
        packages += [each for each in dict.fromkeys(found.values()) if each not in packages]
    name = own["name"] if own.get("name") and isinstance(own["name"], str) else given.name
    return Draft(name, folder, manifests, needs, hoisted, tuple(dict.fromkeys(missing)))


def checked_name(name: Value, place: Location) -> str:
    """Refuse a name that npm would, since it becomes a path."""
    if isinstance(name, str) and len(name) <= LONGEST_NAME and re.fullmatch(PACKAGE_NAME, name, re.ASCII):
        return name
    hint = msg('its author must give it a "name" such as my-plugin or @me/my-plugin')
    raise refusal("bad-package", msg("the package.json of this package has no usable name"), hint, place)


def _check_is_packed(folder: Path, manifest: Mapping) -> None:
    inner = value_at(manifest, "publishConfig", "directory")
    if isinstance(inner, str) and resolved(folder / inner.replace("\0", "")) != resolved(folder):
        message = msg("this package publishes the folder {folder} in place of its own", folder=inner)
        place = Location(None, str(folder / "package.json"))
        raise refusal("bad-package", message, msg("build it, and give that folder"), place)


def _manifest(folder: Path) -> Mapping:
    return Texts().optional_manifest(folder / "package.json")


def _section(manifest: Mapping, key: str) -> Mapping:
    """Return the dependencies of one kind. A name becomes a path, so one that npm would refuse is left out."""
    section = manifest.get(key)
    if not isinstance(section, dict):
        return {}
    return {name: wanted for name, wanted in section.items() if re.fullmatch(PACKAGE_NAME, name, re.ASCII)}


def _installed(name: str, importer: Path) -> Path | None:
    for above in (importer, *importer.parents):
        if os.path.isfile(above / "node_modules" / name / "package.json"):
            return resolved(above / "node_modules" / name)
    return None


def _is_outdated(dependency: Path, wanted: Value) -> bool:
    """Whether an install would take another version. A tag, a path or an address can stand for any."""
    is_range = isinstance(wanted, str) and re.match(r"[\^~<>=]|\d+(?:\.|$)", wanted)
    return bool(is_range) and not semver.satisfies(str(_manifest(dependency).get("version")), wanted)


def _published(folder: Path, manifest: Mapping, runtime: Runtime) -> Mapping:
    """Rewrite a manifest as `pnpm pack` does. One that came from a registry has been through that."""
    if "node_modules" in folder.parts[-3:-1]:
        return manifest
    published = dict(manifest)
    if isinstance(config := manifest.get("publishConfig"), dict):
        published |= {key: config[key] for key in _OVERRIDDEN if key in config}
    for key in (*_INSTALLED, "peerDependencies"):
        if section := _section(manifest, key):
            ranges = {name: _published_range(folder, name, wanted, runtime) for name, wanted in section.items()}
            published[key] = manifest[key] | ranges
    return published


def _published_range(folder: Path, name: str, wanted: Value, runtime: Runtime) -> Value:
    protocol, colon, rest = str(wanted).partition(":")
    if colon and protocol == "catalog":
        return _from_catalog(folder, rest or "default", name, runtime) or wanted
    if not (colon and protocol == "workspace"):
        return wanted
    if rest not in ("*", "^", "~", "") and "@" not in rest and "/" not in rest:
        return rest
    if (sibling := _installed(name, folder)) is None:
        return wanted
    manifest = _manifest(sibling)
    version = f"{rest if rest in ('^', '~') else ''}{manifest.get('version')}"
    return version if manifest.get("name") == name else f"npm:{manifest.get('name')}@{version}"


def _from_catalog(folder: Path, catalog: str, name: str, runtime: Runtime) -> str | None:
    files = (above / PNPM_SETTINGS for above in (folder, *folder.parents))
    settings: Value = None
    if file := next(filter(os.path.isfile, files), None):
        with contextlib.suppress(UnreadableError):
            settings = read_yaml(Texts().read(file), runtime.patch_parser).value
    found = value_at(settings, "catalogs", catalog, name)
    if catalog == "default" and not isinstance(found, str):
        found = value_at(settings, "catalog", name)
    return found if isinstance(found, str) else None
