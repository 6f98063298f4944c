"""Resolve a bundle, the install anchor first, and load its layer."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from dshconf import rules
from dshconf.composition.layers import Bundle, BundleCopy, Layer
from dshconf.errors import refusal
from dshconf.findings import WILL_NOT_START, Finding, Location, Related, close_matches, question
from dshconf.hints import Command, Hint, dsh_plugin, joined, phrase
from dshconf.installation.files import File, join, list_dir, real
from dshconf.installation.home.patch_files import PatchReader
from dshconf.installation.home.profiles import ListedBundle, Profile
from dshconf.installation.home.version_gate import conflict, gate_hint
from dshconf.installation.runtime.layout import module_folders
from dshconf.messages import listing
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, Mapping, value_at

_PATCH_KEY = ("dsh", "bundle", "patch")
_PLATFORMS_KEY = ("dsh", "bundle", "platforms")
_PLATFORMS = ("linux", "darwin", "win32", "aix", "android", "cygwin", "freebsd", "haiku", "netbsd", "openbsd", "sunos")
Anchor = Literal["install", "profile"]


@dataclass(frozen=True)
class BundleLoader:
    reader: PatchReader
    profile: Profile
    exemptions: dict[str, list[str]]
    waives_gate: bool = False
    platform: str | None = None  # by default this machine's
    env: dict[str, str] = field(default_factory=dict)  # on top of this machine's

    def load(self, listed: ListedBundle) -> Layer:
        name = listed.name if isinstance(listed.name, str) else json.dumps(listed.name)
        layer = Layer(name, "bundle", "loaded", bundle=Bundle(listed.location))
        copies = self._copies(name) if isinstance(listed.name, str) else []
        if not copies:
            message = "is installed neither with dsh nor in the profile"
            return self._failed(layer, "bundle-not-installed", message, self.install_hint(name), listed.location)
        found = [BundleCopy(str(directory), anchor, self._version(directory)) for directory, anchor in copies]
        # An installation may hold one release of its own bundle twice, which tells the user nothing.
        lost = tuple(copy for copy in found[1:] if (copy.anchor, copy.version) != ("install", found[0].version))
        return self._open(replace(layer, bundle=Bundle(listed.location, found[0], lost)), copies[0][0])

    def load_folder(self, folder: Path) -> Layer:
        """Load a bundle's source folder, as if it were installed in the profile."""
        file = folder / "package.json"
        if not file.is_file():
            raise refusal("bad-option", f"{folder} is not a bundle's folder: it has no package.json", "check the path")
        name = self.reader.texts.optional_manifest(file).get("name")
        copy = BundleCopy(str(folder), "profile", self._version(folder))
        bundle = Bundle(Location(None, str(file), 1), copy, is_unpublished=True)
        return self._open(
            Layer(name if isinstance(name, str) and name else folder.name, "bundle", "loaded", bundle=bundle), folder
        )

    def _copies(self, name: str) -> list[tuple[File, Anchor]]:
        runtime = self.reader.runtime
        copies: dict[File, tuple[File, Anchor]] = {}
        for directory in runtime.lookup(name):
            copies.setdefault(real(directory), (directory, "install"))
        for directory in runtime.lookup(name, self.profile.directory):
            # 0.1.x fills profiles/node_modules with stand-ins for its own packages. They are not copies.
            if not (copies and str(directory).startswith(str(self.profile.home / "profiles" / "node_modules"))):
                copies.setdefault(real(directory), (directory, "profile"))
        return list(copies.values())

    def _version(self, directory: File) -> str | None:
        version = self.reader.texts.optional_manifest(directory / "package.json").get("version")
        return version if isinstance(version, str) else None

    def _open(self, layer: Layer, directory: File) -> Layer:
        assert layer.bundle
        runtime, texts, file = self.reader.runtime, self.reader.texts, directory / "package.json"
        place = Location(layer.name, str(file))
        try:
            manifest = texts.manifest(file)
        except UnreadableError as error:
            return self._failed(
                layer, error.rule_id, f"cannot be read: {error.cause}", error.hint, place.at(error.line)
            )
        if value_at(manifest, "dsh", "bundle") is ABSENT:
            hint = phrase(self._unlist(layer.name), "; if it is a plugin, mount it with an `insert` patch")
            message = "declares no dsh.bundle in its package.json"
            return self._failed(layer, "not-a-bundle", message, hint, layer.bundle.listed_at)
        if runtime.behaviour.bundle_platforms and (reason := self._wrong_platform(manifest)):
            hint, where = (
                phrase("on this system, ", self._unlist(layer.name)),
                place.at(texts.json_line(file, *_PLATFORMS_KEY)),
            )
            return self._failed(layer, "unsupported-platform", reason, hint, where)
        if runtime.behaviour.version_gate and (issue := conflict(manifest, runtime, self.exemptions)):
            if not (issue.exempted or self.waives_gate):
                where, hint = (
                    place.at(texts.json_line(file, *issue.path)),
                    gate_hint(manifest, runtime, self.profile.name),
                )
                return self._failed(layer, "incompatible-version", f"is incompatible: {issue.reason}", hint, where)
            layer = replace(layer, bundle=layer.bundle._replace(exempted=True))
        declared = value_at(manifest, *_PATCH_KEY)
        names = declared if isinstance(declared, list) and runtime.behaviour.patch_lists else [declared]
        if not all(isinstance(name, str) for name in names):
            wanted = (
                "a path or a list of paths" if runtime.behaviour.patch_lists else f"one path on dsh {runtime.version}"
            )
            message, where = (
                f"has a dsh.bundle.patch that is not {wanted}",
                place.at(texts.json_line(file, *_PATCH_KEY)),
            )
            return self._failed(layer, "not-a-bundle", message, "update the bundle, or tell its author", where)
        return self._with_patches(layer, [join(directory, name) for name in names], file)

    def _wrong_platform(self, manifest: Mapping) -> str:
        runtime, platforms = self.reader.runtime, value_at(manifest, *_PLATFORMS_KEY)
        if platforms is ABSENT:
            return ""
        valid = _PLATFORMS if runtime.behaviour.refuses_wsl_platform else (*_PLATFORMS, "wsl")
        if not (isinstance(platforms, list) and platforms and all(name in valid for name in platforms)):
            return "has a dsh.bundle.platforms that is not a list of Node's names for systems"
        platform = self.platform or runtime.machine.platform
        if platform in platforms:
            return ""
        if "wsl" in platforms and platform == "linux" and runtime.machine.is_wsl(self.env):
            return ""
        return f"is only for {listing(platforms)}, and this is {platform}"

    def _with_patches(self, layer: Layer, files: list[File], manifest_file: File) -> Layer:
        loaded = [self.reader.load(file, is_shipped=layer.is_shipped) for file in files]
        layer = replace(layer, files=tuple(map(str, files)), sources=tuple(source for source, _ in loaded))
        for index, (file, (_, faults)) in enumerate(zip(files, loaded, strict=True)):
            for fault in faults:
                if fault.rule is rules.MISSING_FILE:
                    line = self.reader.texts.json_line(manifest_file, *_PATCH_KEY, index)
                    message = f"names the patch file {file.name}, which is not in the package"
                    hint = phrase(
                        'its author may need to add the file to "files"; till then, ', self._unlist(layer.name)
                    )
                    where = Location(layer.name, str(manifest_file), line)
                    layer = self._failed(layer, "bundle-patch-missing", message, hint, where)
                else:
                    where = Location(layer.name, str(file), fault.line)
                    layer = self._failed(layer, fault.rule_id, f"cannot be read: {fault.cause}", fault.hint, where)
        return layer

    def _failed(self, layer: Layer, rule: str, message: str, hint: Hint, where: Location) -> Layer:
        assert layer.bundle
        ours = rules.rule_of(rule).is_limit
        skipped = self.reader.runtime.behaviour.skips_bad_bundles and not ours
        effect = "" if ours else f"; {'dsh skips the bundle' if skipped else WILL_NOT_START}"
        listed = layer.bundle.listed_at
        related = (Related(listed, "the bundle is listed here"),) if listed.line and listed != where else ()
        severity: Literal["warning", "error"] = "warning" if skipped else "error"
        cause = f'bundle "{layer.name}" {message}'
        problem = Finding(rule, severity, cause + effect, hint, where, related, package=layer.name, cause=cause)
        return replace(layer, status="skipped" if skipped else "broken", problems=(*layer.problems, problem))

    def install_hint(self, name: str, *, is_listed: bool = True) -> Hint:
        from dshconf.installation.runtime.former import dropped_hint

        if dropped := dropped_hint(self.reader.runtime, name, is_row=False):
            return phrase(dropped, "; ", self._unlist(name)) if is_listed else dropped
        scope = name.rpartition("/")[0] if name.startswith("@") else ""
        folders = [*module_folders(self.reader.runtime.root), self.profile.directory / "node_modules"]
        names = (f"{scope}/{entry.name}".lstrip("/") for folder in folders for entry in list_dir(join(folder, scope)))
        known = [other for other in names if other[:3] == name[:3] and self._is_bundle(other)]
        verb = ["install"] if value_at(self.profile.manifest, "dependencies", name) is not ABSENT else ["add", name]
        guesses = close_matches(name.removeprefix(scope), [other.removeprefix(scope) for other in known])
        unlist = phrase(", or ", self._unlist(name)) if is_listed else ""
        install = phrase("run ", dsh_plugin(self.profile.name, *verb), unlist)
        return joined(" If not, ", [question([scope + guess for guess in guesses]), install])

    def _unlist(self, name: str) -> Hint:
        return phrase("take it off the list with ", Command("bundle remove", (name,), profile=self.profile.name))

    def _is_bundle(self, name: str) -> bool:
        manifests = (self.reader.texts.optional_manifest(folder / "package.json") for folder, _ in self._copies(name))
        return any(value_at(manifest, "dsh", "bundle") is not ABSENT for manifest in manifests)
