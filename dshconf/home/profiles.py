"""A profile's folder and its list of bundles."""

from __future__ import annotations

import os
import re
from functools import cached_property
from itertools import islice
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Location, did_you_mean, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.runtime.behaviours import OUTDATED_LISTS
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.files import Texts, exists, is_absent, list_dir
from dshconf.runtime.installation import Runtime
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, Mapping, Value, value_at

PATCH_FILE = "cordis.patch.yml"
LOCK_FILE, PNPM_SETTINGS = "pnpm-lock.yaml", "pnpm-workspace.yaml"
SETTINGS_FILE = "settings.yaml"
IMPORTED_FILE = f"{SETTINGS_FILE}.imported"
COMPANION = "dshconf-companion"  # dshconf installs this bundle itself, and no registry has it
BUNDLES_KEY = ("dsh", "profile", "bundles")
REMOVED_KEY = ("dshconf", "removedBundles")  # each bundle that `bundle remove` took off, with its version
DOCTOR_COMMENT = "# dshconf doctor "  # begins each comment that `doctor` writes in a patch
DOCTOR_KEY = ("dshconf", "removedByDoctor")  # those that `doctor` took off, each with the reason and its old place
DEPENDENCY_SECTIONS = ("dependencies", "optionalDependencies")


class ListedBundle(NamedTuple):
    """An item of `dsh.profile.bundles`. dsh takes any JSON value here."""

    name: Value
    location: Location


@frozen(eq=False)
class ProfileFolder:
    name: str
    home: Path
    exists: bool  # false for a shipped profile that dsh has not created yet
    manifest: Mapping
    bundles: tuple[ListedBundle, ...]
    problem: Finding | None = None  # why dsh cannot read package.json; `bundles` is then our best guess
    notices: tuple[Finding, ...] = ()

    @cached_property
    def directory(self) -> Path:
        return self.home / "profiles" / self.name

    @property
    def manifest_file(self) -> Path:
        return self.directory / "package.json"

    def dependency_key(self, name: str) -> tuple[str, str] | None:
        """Return where the manifest asks for a package, if it does."""
        keys = ((section, name) for section in DEPENDENCY_SECTIONS)
        return next((key for key in keys if value_at(self.manifest, *key) is not ABSENT), None)

    def dependency(self, name: str) -> Value:
        """Return the version, range or source that the manifest asks for, or ABSENT."""
        key = self.dependency_key(name)
        return value_at(self.manifest, *key) if key else ABSENT


def profile_names(home: Path, runtime: Runtime) -> list[str]:
    """Return the profiles in a home, and the shipped ones."""
    folders = [folder for folder in list_dir(home / "profiles") if exists(folder / "package.json")]
    names = {*(folder.name for folder in folders), *runtime.behaviour.templates, runtime.app and runtime.app.profile}
    return sorted(name for name in names if name and name != "node_modules")


def check_name(name: str, runtime: Runtime) -> None:
    if name in ("", ".", "..", "node_modules") or any(character in name for character in "/\\\0"):
        hint = msg("give the name of a folder in the home's profiles/, such as web")
        raise refusal("invalid-profile", msg('"{name}" cannot be the name of a profile', name=name), hint)
    if name != name.lower() == DESKTOP_PROFILE and runtime.behaviour.reserves_desktop:
        message = msg('dsh keeps the name "{name}" for the desktop app, whatever its case', name=name)
        raise refusal("invalid-profile", message, msg("write the app's profile as {name}", name=DESKTOP_PROFILE))


def read_profile(name: str, home: Path, runtime: Runtime, texts: Texts) -> ProfileFolder:
    """Read a profile's manifest. Unlike dsh, this creates and rewrites nothing."""
    check_name(name, runtime)
    file = home / "profiles" / name / "package.json"
    place = Location(None, str(file))
    template = tuple(ListedBundle(bundle, place) for bundle in runtime.stock_bundles(name))
    if is_absent(file) and str(file) not in texts.seen:
        if template:
            return ProfileFolder(name, home, False, {}, template)
        known = profile_names(home, runtime)
        hint = did_you_mean(name, known) or msg("the profiles are {names}", names=listing(known))
        raise refusal("unknown-profile", msg('there is no profile "{name}" in {home}', name=name, home=home), hint)
    try:
        manifest = texts.manifest(file)
        listed = _listed(manifest, file, runtime, texts)
    except UnreadableError as error:
        legible = _legible(texts.seen.get(str(file), ""), place)
        return ProfileFolder(name, home, True, {}, legible or template, error.as_fatal(place))
    notices = []
    if template and tuple(item.name for item in listed) == OUTDATED_LISTS.get(name):
        message = msg("dsh replaces this outdated bundle list with the shipped one, so that one is used")
        notices.append(notice("outdated-bundle-list", message, location=listed[0].location))
        listed = template
    kept = []
    for item in listed:
        if isinstance(item.name, str) and item.name in runtime.behaviour.retired_bundles:
            bundle, version = item.name, runtime.version
            message = msg('dsh {version} drops the retired bundle "{name}" from the list', version=version, name=bundle)
            notices.append(notice("outdated-bundle-list", message, location=item.location))
        else:
            kept.append(item)
    return ProfileFolder(name, home, True, manifest, tuple(kept), None, tuple(notices))


def _listed(manifest: Mapping, file: Path, runtime: Runtime, texts: Texts) -> tuple[ListedBundle, ...]:
    reload_key = ("dsh", "profile", "patchReload")
    if runtime.behaviour.checks_patch_reload and value_at(manifest, *reload_key) not in (ABSENT, "live", "startup"):
        cause = msg('dsh.profile.patchReload must be "live" or "startup"')
        raise UnreadableError("invalid-json", cause, msg("correct or remove it"), texts.json_line(file, *reload_key))
    names = value_at(manifest, *BUNDLES_KEY)
    if names is ABSENT or names is None:
        return ()
    if not isinstance(names, list):
        cause, hint = msg("dsh.profile.bundles must be a list"), msg("put the names in `[ ]`")
        raise UnreadableError("invalid-json", cause, hint, texts.json_line(file, *BUNDLES_KEY))
    place = Location(None, str(file))
    return tuple(ListedBundle(name, place.at(texts.json_line(file, *BUNDLES_KEY, n))) for n, name in enumerate(names))


def _legible(text: str, place: Location) -> tuple[ListedBundle, ...]:
    """The names that can still be made out in the bundle list of a manifest that does not parse."""
    text = text.replace("\0", "")  # what UTF-16 leaves between letters
    found = re.search(r"""bundles["'”]?\s*[:：]\s*\[?([^\]}]*)""", text)
    if not found:
        return ()
    listed = re.sub(r"//[^\n]*", lambda comment: " " * len(comment[0]), found[1])
    names = re.finditer(r"""["'“]((?:@[\w.-]+/)?[\w.-]+)["'”]""", listed)
    return tuple(
        ListedBundle(name[1], place.at(text.count("\n", 0, found.start(1) + name.start()) + 1))
        for name in islice(names, limits.LEGIBLE_BUNDLES)
    )


def rewrite_problems(profile: ProfileFolder) -> list[Finding]:
    """Check that dsh can rewrite `cordis.yml`, as every start does. A boot in a copy cannot show that."""
    file = profile.directory / "cordis.yml"
    place = Location(None, str(file))
    if not profile.exists:
        return []
    if not is_absent(file) and not os.path.isfile(file):
        message = msg("dsh rewrites this file at every start, and will not start with something else in its place")
        return [Finding("unreadable-file", "error", message, msg("remove it"), place, is_fatal=True)]
    # Only a note, since a review may well run on a read-only copy, or as another user.
    if not os.access(file if os.path.isfile(file) else profile.directory, os.W_OK):
        message = msg("dsh rewrites this file at every start, and will not start for you, who may not write it")
        return [notice("unreadable-file", message, msg("correct the permissions"), place)]
    return []
