"""A generated profile in a temporary home, with all that the real one reaches."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location
from dshconf.base.messages import msg
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.composition.layers import SCOPE, Layer
from dshconf.composition.patches import as_path
from dshconf.fs.copying import MODULES, mirror
from dshconf.fs.entries import DiskEntry, is_folder
from dshconf.fs.folders import extended, is_link, link_folder, real_path, remove_tree, resolved
from dshconf.fs.steps import Swap, carry_out
from dshconf.home.drafts import Draft, checked_name
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Stack
from dshconf.home.version_gate import FILE_NAME as WAIVERS_FILE
from dshconf.plugins.reach.named_paths import paths_in_text, strings_in
from dshconf.runtime.files import packages_in
from dshconf.syntax.values import Value, jsonable, value_at

_GENERATED = ("package.json", "package.json.lock", PATCH_FILE, "cordis.yml", ".dsh-module-fallback")


def write_profile(stack: Stack, copy: SparseCopy, layers: Sequence[Layer], *, with_packages: bool = True) -> Path:
    """Make a profile of the same name, with the bundles among `layers` and an empty patch. Returns its folder.

    What the patches of `layers` name is copied too.
    """
    profile, bundles = stack.profile, [layer for layer in layers if layer.kind == "bundle"]
    copy.withhold(profile.directory, _GENERATED)
    copy.withhold(profile.home / "profiles" / MODULES, _runtime_packages(stack))
    folder = copy.open(profile.directory)
    if with_packages:
        copy.copy(profile.directory)
        copy.finish(profile.directory, _named_paths(stack, layers))
    drafts = {draft.name: draft for draft in stack.drafts}
    for layer in bundles:
        if layer.name in drafts:
            _install_draft(stack, drafts[layer.name], layer, copy, folder)
        else:
            _link_bundle(layer, copy, folder)
    manifest: dict[str, Value] = {"name": f"dsh-profile-{profile.name}", "private": True}
    if with_packages:
        manifest |= profile.manifest
    settings = value_at(manifest, "dsh", "profile")
    kept = settings if isinstance(settings, dict) else {}
    manifest["dsh"] = {"profile": kept | {"bundles": [layer.name for layer in bundles]}}
    (folder / "package.json").write_text(json.dumps(jsonable(manifest), indent=2) + "\n", encoding="utf-8")
    (folder / PATCH_FILE).write_text("[]\n", encoding="utf-8")
    return folder


def replace_files(copy: SparseCopy, files: Mapping[Path, DiskEntry | bytes | None]) -> None:
    """Put entries into a generated home in this order, or remove them, and never through a link to an original."""
    for name, given in files.items():
        entry = DiskEntry("file", given) if isinstance(given, bytes) else given
        file = extended(copy.home / name)
        if not copy.holds(file.parent):
            message = msg(
                "this file lies behind a link to a folder outside the home, so the boot has it as it is today"
            )
            place = Location(None, str(copy.real_home / name))
            copy.tell(Finding("not-reproduced", "warning", message, location=place))
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if is_link(file) or file.is_file():
            file.unlink()
        elif not is_folder(entry):
            remove_tree(file)
        if is_folder(entry):
            file.mkdir(exist_ok=True)
        elif entry:
            carry_out([Swap(file, None, entry)])


def _runtime_packages(stack: Stack) -> Iterator[str]:
    """0.1.x keeps a stand-in for each of its packages in profiles/node_modules, and makes missing ones again."""
    yield SCOPE.rstrip("/")
    for name in packages_in(stack.profile.home / "profiles" / MODULES):
        if not name.startswith(SCOPE) and any(stack.runtime.lookup(name)):
            yield name


def _named_paths(stack: Stack, layers: Iterable[Layer]) -> Iterator[Path]:
    home, profile = stack.profile.home, stack.profile.directory
    patches = [layer.patches for layer in layers if not layer.is_shipped]
    for text in set(strings_in(patches)):
        path = Path(as_path(text))
        if path.is_relative_to(home / "profiles"):
            yield Path(os.path.normpath(path))
        elif not path.is_absolute():
            yield from paths_in_text(text, profile, home, profile)


def _install_draft(stack: Stack, draft: Draft, layer: Layer, copy: SparseCopy, profile: Path) -> None:
    """Install what a folder would publish, with its dependencies, and waive its gate."""
    from dshconf.boot.packing import copy_dependencies, copy_published, source_files
    from dshconf.boot.pnpm import packed_files

    checked_name(draft.name, Location(None, str(draft.folder / "package.json")))
    files = source_files(draft.folder)
    with contextlib.suppress(DshconfError):
        # Its patches stay, so that the boot has the rows that `check` has read. `check` reports one that is left out.
        patches = {resolved(file) for file in layer.files}
        packed = packed_files(stack, draft.folder, files)
        files = [file for file in files if file in packed or draft.folder / file in patches]
    modules = profile / MODULES
    for folder in (modules, *((modules / name).parent for name in (draft.name, *draft.hoisted))):
        copy.unshare(folder)
    remove_tree(home := modules / draft.name)
    copy_published(draft, files, home)
    copy.originals[home] = Path(layer.bundle.found.directory) if layer.bundle and layer.bundle.found else draft.folder
    copy.originals |= copy_dependencies(draft, draft.needs[draft.folder], home, profile, copy.tell)
    if layer.bundle and layer.bundle.exempted:
        (waivers := profile / WAIVERS_FILE).unlink(missing_ok=True)
        waivers.write_text(json.dumps(stack.exemptions), encoding="utf-8")


def _link_bundle(layer: Layer, copy: SparseCopy, profile: Path) -> None:
    """Install a bundle that the copy lacks, such as one that was found through NODE_PATH."""
    if not (layer.bundle and (found := layer.bundle.found) and found.anchor == "profile"):
        return
    link, directory = extended(profile / MODULES / layer.name), Path(found.directory)
    folders = (above for above in (profile, *profile.parents) if above.is_relative_to(copy.folder))
    is_reached = any(os.path.exists(extended(above / MODULES / layer.name)) for above in folders)
    if (is_reached and not layer.bundle.is_unpublished) or not copy.holds(link.parent):
        return
    remove_tree(link)
    if not link_folder(link, real_path(directory)):
        mirror(directory, link, copy.tell)
