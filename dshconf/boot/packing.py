"""Copy a package's source folder as it would be published and installed. None of its scripts runs."""

from __future__ import annotations

import json
import os
import tarfile
from collections.abc import Collection, Iterable
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Tell
from dshconf.base.messages import msg
from dshconf.fs.copying import MODULES, Copier
from dshconf.fs.folders import copy_file, extended, walk
from dshconf.home.drafts import Draft
from dshconf.runtime.files import Texts
from dshconf.syntax.limits import PACKAGE_BYTES, PACKAGE_FILES
from dshconf.syntax.values import Mapping, Value, jsonable

_DEEPEST = 8  # versions that need each other in a circle would nest without end


def source_files(folder: Path) -> list[str]:
    """List the files from which a pack chooses, each as a path inside the folder. It takes no links."""
    found, size, top = [], 0, extended(folder)
    for _, files in walk(folder, (".git", MODULES)):
        regular = [file for file in files if os.path.isfile(file) and not os.path.islink(file)]
        found += [Path(file).relative_to(top).as_posix() for file in regular]
        size += sum(map(os.path.getsize, regular))
        if len(found) > PACKAGE_FILES or size > PACKAGE_BYTES:
            message = msg(
                "{folder} holds more than {count:,} files or {size} MB",
                folder=folder,
                count=PACKAGE_FILES,
                size=PACKAGE_BYTES >> 20,
            )
            raise refusal("bad-package", message, msg("run `npm pack --ignore-scripts` in it, and give the .tgz file"))
    return found


def copy_published(draft: Draft, files: Iterable[str], target: Path) -> None:
    for file in files:
        extended(target / file).parent.mkdir(parents=True, exist_ok=True)
        copy_file(extended(draft.folder / file), extended(target / file))
    _write_manifest(draft.manifests[draft.folder], target)


def copy_dependencies(draft: Draft, names: Collection[str], home: Path, top: Path, tell: Tell) -> dict[Path, Path]:
    """Copy these dependencies of the draft, whose own copy is `home`, with all that they need.

    Each goes into the node_modules of `top`, unless another version is in the way. Returns the original of each copy.
    """
    originals: dict[Path, Path] = {}
    waiting = [(home, {name: folder for name, folder in draft.needs[draft.folder].items() if name in names})]
    for importer, needs in waiting:
        for name, source in needs.items():
            places = [above / MODULES / name for above in (importer, *importer.parents) if above.is_relative_to(top)]
            seen = next((place for place in places if os.path.lexists(extended(place))), None)
            if seen and _version(seen) == draft.manifests[source].get("version"):
                continue
            target = places[0] if seen else places[-1]
            if target == seen or target.relative_to(top).parts.count(MODULES) > _DEEPEST:
                continue
            copier = Copier(str(extended(top)))
            copier.copy(source, target)
            for finding in copier.notices():
                tell(finding)
            _write_manifest(draft.manifests[source], target)
            originals[target] = source
            waiting.append((target, draft.needs[source]))
    return originals


def pack(draft: Draft, files: Iterable[str], archive: Path, tell: Tell) -> None:
    """Write the .tgz file that `pnpm pack` would, given the files that it takes."""
    staged, manifest = archive.with_suffix(""), draft.manifests[draft.folder]
    copy_published(draft, files, staged)
    bundled = manifest.get("bundleDependencies", manifest.get("bundledDependencies"))
    if bundled is True:
        bundled = list(draft.needs[draft.folder])
    copy_dependencies(draft, bundled if isinstance(bundled, list) else [], staged, staged, tell)
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as packed:
        packed.add(extended(staged), "package")


def _version(folder: Path) -> Value:
    return Texts().optional_manifest(extended(folder / "package.json")).get("version")


def _write_manifest(manifest: Mapping, folder: Path) -> None:
    """One that publishing does not change keeps its lines."""
    file = extended(folder / "package.json")
    if Texts().optional_manifest(file) != manifest:
        file.unlink(missing_ok=True)  # it may be a hard link to the original
        text = json.dumps(jsonable(manifest), indent=2, ensure_ascii=False) + "\n"
        file.write_text(text, encoding="utf-8", errors="backslashreplace")
