"""A copy of a profile that can be inspected, given one more package, and inspected again."""

from __future__ import annotations

import contextlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Tell
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.boot.homes.replica import Replica, replica_home
from dshconf.boot.packing import pack, source_files
from dshconf.boot.pnpm import find_pnpm, packed_files
from dshconf.boot.trial_install.archive import read_archive
from dshconf.boot.trial_install.fetch import Fetched, fetch
from dshconf.boot.trial_install.placement import place_package, replaced_by
from dshconf.boot.trial_install.project import Project
from dshconf.boot.trial_install.registration import dependencies, manifest_after
from dshconf.boot.trial_install.request import PackageRequest
from dshconf.composition.layers import Layer
from dshconf.fs.copying import MODULES
from dshconf.home.drafts import read_draft
from dshconf.home.patch_files import PatchReader
from dshconf.home.stack import Stack, file_layer, load_stack
from dshconf.inspection import Inspection
from dshconf.runtime.files import Texts
from dshconf.syntax.values import Mapping, Value, jsonable


@frozen
class ScratchProfile:
    """The copy, and a package that is fetched and not yet in it. Both states have the same paths, and so compare."""

    real: Stack
    replica: Replica
    request: PackageRequest
    fetched: Fetched

    @property
    def directory(self) -> Path:
        return self.replica.copy.place(self.real.profile.directory)

    @property
    def manifest(self) -> Mapping:
        """Return that of the fetched package."""
        return Texts().optional_manifest(self.fetched.modules / self.request.name / "package.json")

    @property
    def argument(self) -> str:
        """Return what makes `dsh plugin add` install this very package."""
        kind, name, source = self.request
        if kind == "registry":
            return f"{name}@{self.manifest.get('version', source or 'latest')}"
        return f"file:{source}" if kind == "folder" else source

    def inspect(self) -> Inspection:
        """Read the copy as it stands. The patch files stay the real ones, so that findings name their lines."""
        selection = self.real.selection
        machine = selection.runtime.machine.with_home(self.replica.home)
        moved = replace(selection, home=self.replica.home, runtime=replace(selection.runtime, machine=machine))
        stack = load_stack(moved)
        reader = PatchReader(selection.runtime, stack.texts, selection.thorough)
        users: dict[str, Layer] = {
            layer.kind: layer if layer.status == "excluded" else file_layer(reader, layer.kind, Path(layer.name))
            for layer in self.real.layers
            if layer.kind in ("profile", "home")
        }
        layers = tuple(users.get(layer.kind, layer) for layer in stack.layers)
        for source in (source for layer in layers if layer.is_users for source in layer.sources):
            self._point_inwards(source.document.value, set())
        return Inspection(replace(stack, layers=layers, notices=self.real.notices))

    def install(self) -> None:
        """Put the package in the copy, and list it as dsh does."""
        (kind, name, source), modules = self.request, self.directory / MODULES
        for folder in (modules, (modules / name).parent):
            self.replica.copy.unshare(folder)
        place_package(self.fetched, name, modules, _others(self.real, name))
        prefix = "link:" if kind == "link" else "file:"
        spec = str(self.manifest.get("version", source)) if kind == "registry" else prefix + source
        manifest = manifest_after(self.inspect().stack, name, spec)
        text = json.dumps(jsonable(manifest), indent=2, ensure_ascii=False) + "\n"
        (self.directory / "package.json").write_text(text, encoding="utf-8", errors="backslashreplace")

    def _point_inwards(self, value: Value, seen: set[int]) -> None:
        """In place, since lines are kept by the identity of containers."""
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, str):
                    value[key] = self.replica.inwards(item)
                else:
                    self._point_inwards(item, seen)


@contextlib.contextmanager
def scratch_profiles(stacks: Sequence[Stack], request: PackageRequest) -> Iterator[list[ScratchProfile]]:
    """Fetch a package once, and copy a profile as each runtime reads it, into folders that are removed on exit."""
    stack, source = stacks[0], Path(request.source)
    if request.kind == "archive":
        request = request._replace(name=read_archive(source))
    files = source_files(source) if request.kind in ("folder", "link") else []
    pnpm = find_pnpm(stack, msg("preview installs through pnpm, as dsh does, and no `pnpm` is on PATH"))
    with contextlib.ExitStack() as copies:
        replica = copies.enter_context(replica_home(stack, stack.layers))
        project, name = Project(stack, replica.copy), request.name
        if request.kind == "registry":
            spec = request.source
        elif request.kind == "folder":
            request, spec = _pack(project, request, files, replica.copy.tell)
        else:
            spec = project.local_spec("link" if request.kind == "link" else "file", source)
        replaced = replaced_by(name, stack.profile.directory / MODULES, _others(stack, name))
        fetched = fetch(pnpm, project, name, spec, replaced)
        replicas = [replica, *(copies.enter_context(replica_home(each, each.layers)) for each in stacks[1:])]
        scratches = [ScratchProfile(*pair, request, fetched) for pair in zip(stacks, replicas, strict=True)]
        if stack.profile.exists:
            for scratch in scratches:
                shutil.copyfile(stack.profile.manifest_file, scratch.directory / "package.json")
        yield scratches


def _others(stack: Stack, name: str) -> set[str]:
    """Return the packages that the profile wants besides this one."""
    return {*dependencies(stack.profile.manifest), *(str(item.name) for item in stack.profile.bundles)} - {name}


def _pack(project: Project, request: PackageRequest, files: list[str], tell: Tell) -> tuple[PackageRequest, str]:
    """Pack a folder. Returns what the user would have to install to get the same, and the spec for pnpm."""
    source, texts, archive = Path(request.source), Texts(), project.folder / "packed.tgz"
    draft = read_draft(source, project.stack.runtime, texts)
    packed = packed_files(project.stack, source, files)
    pack(draft, [file for file in files if file in packed], archive, tell)
    if published := texts.published.get(str(source / "package.json")):  # `file:` would take it as it is written
        name = request.name.removeprefix("@").replace("/", "-")
        request = PackageRequest("unpacked", request.name, str(source / f"{name}-{published.get('version')}.tgz"))
    project.originals[archive] = Path(request.source)
    return request, f"file:{archive.as_posix()}"
