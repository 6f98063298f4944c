"""The templates and bundles that ship with dshconf, and their installation without pnpm.

A bundle is copied to the profile's `bundles/`, named as a `link:` dependency and linked from `node_modules`. That is
what pnpm itself makes of such a dependency, so an install keeps it, and there is one copy for the user to edit.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import field
from functools import partial
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, did_you_mean
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.editing.scaffold import add_starters, starter_files
from dshconf.editing.text.keys import with_value
from dshconf.fs.atomic import rename_folder, temporary_name
from dshconf.fs.folders import extended, remove_tree
from dshconf.fs.owners import adopt, adopt_tree, make_folder
from dshconf.home.profiles import BUNDLES_KEY, PATCH_FILE
from dshconf.runtime.installation import Runtime
from dshconf.runtime.semver import satisfies
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.values import Mapping, Value, value_at


@frozen
class OwnBundle:
    name: str
    folder: Path
    after: str | None = None  # the bundle whose rows it patches
    # Not `engines.dsh`: dsh skips a bundle that fails its gate, and would boot without the restrictions.
    runtimes: str = ""
    schemas: Mapping = field(default_factory=dict)  # of its plugins' configs, which no catalog knows
    is_editable: bool = True  # else adding it again replaces the profile's copy

    @property
    def inner_path(self) -> str:
        return f"bundles/{self.name}"

    @property
    def dependency(self) -> str:
        return f"link:{self.inner_path}"

    def source(self, profile: Path) -> Path:
        """Return the folder whose files a profile has, or would get."""
        is_copy_kept = self.is_editable and (profile / self.inner_path).is_dir()
        return profile / self.inner_path if is_copy_kept else self.folder

    def misfits(self, listed: Sequence[Value], runtime: Runtime) -> Iterator[Finding]:
        """Yield why it would not do what it says, in a profile with this list."""
        if self.runtimes and not satisfies(runtime.version, self.runtimes):
            message = msg(
                'bundle "{bundle}" was not written for the rows of dsh {version}',
                bundle=self.name,
                version=runtime.version,
            )
            hint = msg("use dsh {versions}", versions=self.runtimes.removesuffix("-0"))
            yield Finding("incompatible-version", "error", message, hint)
        if self.after and self.after not in listed[: listed.index(self.name)]:
            message = msg(
                'bundle "{bundle}" restricts the rows of "{other}", which does not come before it',
                bundle=self.name,
                other=self.after,
            )
            hint = msg("use it in a profile that is built on that bundle")
            if self.after in listed:
                hint = msg("place it later")
            yield Finding("misplaced-bundle", "error", message, hint)


@frozen
class Template:
    name: str
    folder: Path
    bundles: tuple[str, ...]

    @property
    def own_bundles(self) -> list[OwnBundle]:
        return [bundle for name in self.bundles for bundle in own_bundles() if bundle.name == name]


def _offered(parent: Path) -> Iterator[tuple[Path, Mapping]]:
    """A `dshconf` key marks the packages that are for users, unlike the probe."""
    for file in sorted(parent.glob("*/package.json")):
        if "dshconf" in (manifest := json.loads(file.read_bytes())):
            yield file.parent, manifest


def own_bundles() -> list[OwnBundle]:
    return [OwnBundle(found["name"], folder, **found["dshconf"]) for folder, found in _offered(data_dir("bundles"))]


def own_bundle(name: str) -> OwnBundle | None:
    """Find one of dshconf's bundles by its package name, or by the short one of its folder."""
    return next((bundle for bundle in own_bundles() if name in (bundle.name, bundle.folder.name)), None)


def templates() -> dict[str, Template]:
    return {
        folder.name: Template(folder.name, folder, tuple(value_at(found, *BUNDLES_KEY)))
        for folder, found in _offered(data_dir("profiles"))
    }


def find_template(source: str, profiles: Collection[str] = ()) -> Template:
    """Find a template. `profiles` are the other names that `source` could be, unless it is `template:NAME`."""
    known, name = templates(), source.removeprefix("template:")
    if name in known:
        return known[name]
    if profiles and name == source:
        hint = msg(
            "the profiles are {profiles}; the templates are {templates}",
            profiles=listing(profiles),
            templates=listing(known),
        )
        message = msg('there is no profile or template "{name}"', name=name)
        raise refusal("unknown-profile", message, did_you_mean(name, [*profiles, *known]) or hint)
    hint = did_you_mean(name, known) or msg("the templates are {templates}", templates=listing(known))
    raise refusal("unknown-template", msg('there is no template "{name}"', name=name), hint)


def check_template(template: Template, runtime: Runtime) -> None:
    if misfits := [found for bundle in template.own_bundles for found in bundle.misfits(template.bundles, runtime)]:
        raise DshconfError(*misfits)


def with_dependencies(manifest: Mapping, bundles: Iterable[OwnBundle]) -> Mapping:
    for bundle in bundles:
        manifest = with_value(manifest, ("dependencies", bundle.name), bundle.dependency)
    return manifest


def fill_template(template: Template, name: str, runtime: Runtime, folder: Path) -> None:
    """Make `folder` the profile `name`. It can be moved afterwards."""
    files = starter_files(name, template.bundles, runtime, template.name)
    manifest = with_dependencies(json.loads(files["package.json"]), template.own_bundles)
    files["package.json"] = (json.dumps(manifest, indent=2, ensure_ascii=False) + "\n").encode()
    files[PATCH_FILE] = (template.folder / PATCH_FILE).read_bytes()
    make_folder(folder)
    for bundle in template.own_bundles:
        install_bundle(bundle, folder)
    add_starters(files, folder)


def install_bundle(bundle: OwnBundle, profile: Path) -> None:
    """Add the files of a bundle that are missing. The user may have edited those of an earlier copy."""
    source, link = profile / bundle.inner_path, profile / "node_modules" / bundle.name
    if not os.path.lexists(source):
        create_folder(source, partial(_copy, bundle.folder))
    if not os.path.lexists(link):
        make_folder(link.parent)
        try:
            os.symlink(os.path.join("..", "bundles", bundle.name), link, target_is_directory=True)
            adopt(link)
        except (OSError, NotImplementedError):
            # Windows asks for a privilege, and a junction would break when the profile is moved.
            create_folder(link, partial(_copy, source))


@contextlib.contextmanager
def installed(bundle: OwnBundle, profile: Path) -> Iterator[None]:
    """Install it, and take back what that added if the block is refused."""
    paths = (profile / "node_modules" / bundle.name, profile / bundle.inner_path)
    added = [path for path in paths if not os.path.lexists(path)]
    parents = [path.parent for path in paths if not os.path.lexists(path.parent)]
    try:
        install_bundle(bundle, profile)
        yield
    except (OSError, DshconfError):
        for path in added:
            remove_tree(path)
        for parent in parents:
            with contextlib.suppress(OSError):
                parent.rmdir()
        raise


def _copy(source: Path, target: Path) -> None:
    """Only the bytes are copied: dshconf may be installed read-only, and the copy is the user's."""
    source, target = extended(source), extended(target)
    for file in filter(Path.is_file, source.rglob("*")):
        copy = target / file.relative_to(source)
        make_folder(copy.parent)
        copy.write_bytes(file.read_bytes())


def create_folder(target: Path, fill: Callable[[Path], None]) -> None:
    """Make a folder appear whole, unless another run gets there first."""
    staging = target.with_name(temporary_name())
    try:
        fill(staging)
        adopt_tree(staging)
        rename_folder(staging, target)
    except OSError:
        if not target.is_dir():
            raise
    finally:
        remove_tree(staging)
