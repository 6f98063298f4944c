"""Resolve a bundle, the install anchor first, and load its layer."""

from __future__ import annotations

import json
from dataclasses import field, replace
from pathlib import Path
from typing import Literal

from dshconf.base import rules
from dshconf.base.errors import refusal
from dshconf.base.findings import (
    WILL_NOT_START,
    Finding,
    Location,
    Related,
    Severity,
    close_matches,
    if_not,
    question,
    sole,
)
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, either, joined, listing, msg
from dshconf.base.remedies import Command, dsh_plugin
from dshconf.composition.layers import SCOPE, Bundle, BundleCopy, Layer
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import COMPANION, ListedBundle, ProfileFolder
from dshconf.home.releases import dsh_add, now_or_later, release_step, unlist_step
from dshconf.home.version_gate import conflict
from dshconf.runtime.files import File, join, list_dir, real
from dshconf.runtime.layout import module_folders
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, value_at

_PATCH_KEY = ("dsh", "bundle", "patch")
_PLATFORMS_KEY = ("dsh", "bundle", "platforms")
_PLATFORMS = ("linux", "darwin", "win32", "aix", "android", "cygwin", "freebsd", "haiku", "netbsd", "openbsd", "sunos")
Anchor = Literal["install", "profile"]


@frozen
class BundleLoader:
    reader: PatchReader
    profile: ProfileFolder
    exemptions: dict[str, list[str]]
    waives_gate: bool = False
    platform: str | None = None  # by default this machine's
    env: dict[str, str] = field(default_factory=dict)  # on top of this machine's

    def load(self, listed: ListedBundle) -> Layer:
        name = listed.name if isinstance(listed.name, str) else json.dumps(listed.name)
        layer = Layer(name, "bundle", "loaded", bundle=Bundle(listed.location))
        copies = self._copies(name) if isinstance(listed.name, str) else []
        if not copies:
            cause = msg('bundle "{name}" is installed neither with dsh nor in the profile', name=name)
            hint, meant = self.install_hint(name), sole(self._guesses(name))
            return self._failed(layer, "bundle-not-installed", cause, hint, listed.location, meant)
        found = [BundleCopy(str(directory), anchor, self._version(directory)) for directory, anchor in copies]
        # An installation may hold one release of its own bundle twice, which tells the user nothing.
        lost = tuple(copy for copy in found[1:] if (copy.anchor, copy.version) != ("install", found[0].version))
        return self._open(replace(layer, bundle=Bundle(listed.location, found[0], lost)), copies[0][0])

    def load_folder(self, folder: Path) -> Layer:
        """Load a bundle's source folder, as if it were installed in the profile."""
        file = folder / "package.json"
        if not file.is_file():
            message = msg("{folder} is not a bundle's folder: it has no package.json", folder=folder)
            raise refusal("bad-option", message, msg("check the path"))
        given = self.reader.texts.optional_manifest(file).get("name")
        name = given if isinstance(given, str) and given else folder.name
        copy = BundleCopy(str(folder), "profile", self._version(folder))
        bundle = Bundle(Location(None, str(file), 1), copy, is_unpublished=True)
        return self._open(Layer(name, "bundle", "loaded", bundle=bundle), folder)

    def _copies(self, name: str) -> list[tuple[File, Anchor]]:
        runtime = self.reader.runtime
        found: list[tuple[File, Anchor]] = [(directory, "install") for directory in runtime.lookup(name)]
        for directory in runtime.lookup(name, self.profile.directory):
            # 0.1.x fills profiles/node_modules with stand-ins for its own packages. They are not copies.
            if not (found and str(directory).startswith(str(self.profile.home / "profiles" / "node_modules"))):
                found.append((directory, "profile"))
        if len(found) < 2:
            return found
        copies: dict[File, tuple[File, Anchor]] = {}
        for copy in found:
            copies.setdefault(real(copy[0]), copy)
        return list(copies.values())

    def _version(self, directory: File) -> str | None:
        version = self.reader.texts.optional_manifest(directory / "package.json").get("version")
        return version if isinstance(version, str) else None

    def _open(self, layer: Layer, directory: File) -> Layer:
        assert layer.bundle
        runtime, texts, file, name = self.reader.runtime, self.reader.texts, directory / "package.json", layer.name

        def at(key: KeyPath) -> Location:
            return Location(name, str(file), texts.json_line(file, *key))

        try:
            manifest = texts.manifest(file)
        except UnreadableError as error:
            return self._unreadable(layer, file, error)
        if value_at(manifest, "dsh", "bundle") is ABSENT:
            cause = msg('bundle "{name}" declares no dsh.bundle in its package.json', name=name)
            hint = joined([self._unlist(name), msg("if it is a plugin, mount it with an `insert` patch")], "; ")
            return self._failed(layer, "not-a-bundle", cause, hint, layer.bundle.listed_at)
        if runtime.behaviour.bundle_platforms and (cause := self._wrong_platform(name, manifest)):
            hint = msg("on this system, take it off the list with `{command}`", command=self._removal(name))
            return self._failed(layer, "unsupported-platform", cause, hint, at(_PLATFORMS_KEY))
        if runtime.behaviour.version_gate and (issue := conflict(manifest, runtime, self.exemptions)):
            if not (issue.exempted or self.waives_gate):
                cause = msg('bundle "{name}" is incompatible: {reason}', name=name, reason=issue.reason)
                return self._failed(layer, "incompatible-version", cause, self._do_without(layer), at(issue.path))
            layer = replace(layer, bundle=layer.bundle._replace(exempted=True))
        declared = value_at(manifest, *_PATCH_KEY)
        paths = declared if isinstance(declared, list) and runtime.behaviour.patch_lists else [declared]
        if not all(isinstance(path, str) for path in paths):
            wanted = msg("a path or a list of paths")
            if not runtime.behaviour.patch_lists:
                wanted = msg("one path on dsh {version}", version=runtime.version)
            cause = msg('bundle "{name}" has a dsh.bundle.patch that is not {form}', name=name, form=wanted)
            return self._failed(layer, "not-a-bundle", cause, self._do_without(layer), at(_PATCH_KEY))
        return self._with_patches(layer, [join(directory, path) for path in paths], file)

    def _wrong_platform(self, name: str, manifest: Mapping) -> Message:
        runtime, platforms = self.reader.runtime, value_at(manifest, *_PLATFORMS_KEY)
        if platforms is ABSENT:
            return EMPTY
        valid = _PLATFORMS if runtime.behaviour.refuses_wsl_platform else (*_PLATFORMS, "wsl")
        if not (isinstance(platforms, list) and platforms and all(each in valid for each in platforms)):
            return msg(
                """bundle "{name}" has a dsh.bundle.platforms that is not a list of Node's names for systems""",
                name=name,
            )
        here = self.platform or runtime.machine.platform
        if here in platforms or ("wsl" in platforms and here == "linux" and runtime.machine.is_wsl(self.env)):
            return EMPTY
        systems = listing(platforms)
        return msg('bundle "{name}" is only for {systems}, and this is {here}', name=name, systems=systems, here=here)

    def _with_patches(self, layer: Layer, files: list[File], manifest_file: File) -> Layer:
        loaded, name = [self.reader.load(file, is_shipped=layer.is_shipped) for file in files], layer.name
        layer = replace(layer, files=tuple(map(str, files)), sources=tuple(source for source, _ in loaded))
        for index, (file, (_, faults)) in enumerate(zip(files, loaded, strict=True)):
            for fault in faults:
                if fault.rule is not rules.MISSING_FILE:
                    layer = self._unreadable(layer, file, fault)
                    continue
                cause = msg(
                    'bundle "{name}" names the patch file {file}, which is not in the package',
                    name=name,
                    file=file.name,
                )
                hint = msg(
                    'its author may need to add the file to "files"; till then, take it off the list with `{command}`',
                    command=self._removal(name),
                )
                line = self.reader.texts.json_line(manifest_file, *_PATCH_KEY, index)
                where = Location(name, str(manifest_file), line)
                layer = self._failed(layer, "bundle-patch-missing", cause, hint, where)
        return layer

    def _unreadable(self, layer: Layer, file: File, error: UnreadableError) -> Layer:
        cause = msg('bundle "{name}" cannot be read: {cause}', name=layer.name, cause=error.cause)
        hint = error.hint if error.rule.is_limit else self._do_without(layer, error.hint)
        return self._failed(layer, error.rule_id, cause, hint, Location(layer.name, str(file), error.line))

    def _do_without(self, layer: Layer, repair: Message = EMPTY) -> Message:
        if layer.is_shipped or (layer.bundle and layer.bundle.is_unpublished):
            return repair or msg("correct its package.json")
        repair = repair or release_step(self.profile, self.reader.runtime, layer.name)
        return now_or_later(unlist_step(self.profile, layer.name), repair)

    def _failed(
        self, layer: Layer, rule: str, cause: Message, hint: Message, where: Location, meant: str | None = None
    ) -> Layer:
        assert layer.bundle
        ours = rules.rule_of(rule).is_limit
        skipped = self.reader.runtime.behaviour.skips_bad_bundles and not ours
        effect = msg("dsh skips the bundle") if skipped else WILL_NOT_START
        message = cause if ours else joined([cause, effect], "; ")
        listed = layer.bundle.listed_at
        related = (Related(listed, msg("the bundle is listed here")),) if listed.line and listed != where else ()
        severity: Severity = "warning" if skipped else "error"
        problem = Finding(
            rule, severity, message, hint, where, related, package=layer.name, cause=cause, suggestion=meant
        )
        return replace(layer, status="skipped" if skipped else "broken", problems=(*layer.problems, problem))

    def install_hint(self, name: str, *, is_listed: bool = True) -> Message:
        from dshconf.runtime.older_versions import dropped_hint

        unlist = self._unlist(name) if is_listed else EMPTY
        if dropped := dropped_hint(self.reader.runtime, name, is_row=False):
            return joined([dropped, unlist], "; ")
        if name == COMPANION:
            add = Command("bundle add", ("companion",), profile=self.profile.name)
            return either([msg("run `{command}`", command=add), unlist])
        command = dsh_add(self.profile, name)
        if self.profile.dependency_key(name):
            command = dsh_plugin(self.profile.name, "install")
        install = msg("run `{command}`", command=command)
        steps = either([install, unlist])
        if is_listed and not name.startswith(SCOPE):  # the registry may never have had it
            steps = now_or_later(unlist, install)
        return if_not(question(self._guesses(name)), steps)

    def _guesses(self, name: str) -> list[str]:
        scope = name.rpartition("/")[0] if name.startswith("@") else ""
        folders = [*module_folders(self.reader.runtime.root), self.profile.directory / "node_modules"]
        names = (f"{scope}/{entry.name}".lstrip("/") for folder in folders for entry in list_dir(join(folder, scope)))
        known = [other for other in names if other[:3] == name[:3] and self._is_bundle(other)]
        guesses = close_matches(name.removeprefix(scope), [other.removeprefix(scope) for other in known])
        return [scope + guess for guess in guesses]

    def _unlist(self, name: str) -> Message:
        return msg("take it off the list with `{command}`", command=self._removal(name))

    def _removal(self, name: str) -> Command:
        return Command("bundle remove", (name,), profile=self.profile.name)

    def _is_bundle(self, name: str) -> bool:
        manifests = (self.reader.texts.optional_manifest(folder / "package.json") for folder, _ in self._copies(name))
        return any(value_at(manifest, "dsh", "bundle") is not ABSENT for manifest in manifests)
