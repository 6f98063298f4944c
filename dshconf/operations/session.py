"""What every operation works in: the options, the profiles that were read, their secrets, and the notices."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar

from dshconf.base.errors import DshconfError, refusal, system_words
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.options import Options
from dshconf.composition.layers import Layer, generated
from dshconf.fs.machine import Machine
from dshconf.home.profiles import SETTINGS_FILE
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.discovery import find_runtime, release_named, runtime_at_hand, runtime_variable
from dshconf.runtime.installation import Runtime, keep_knowledge
from dshconf.runtime.releases import LATEST
from dshconf.secrets.masking import Secrets

if TYPE_CHECKING:
    from dshconf.boot.probe import Progress
    from dshconf.boot.releases.source import FetchProgress
    from dshconf.review.audit.policy_file import Policy
    from dshconf.review.snapshots.load import LoadedSnapshot
    from dshconf.secrets.marked_keys import KnownMarks

T = TypeVar("T")
P = ParamSpec("P")
Profile: TypeAlias = str | Inspection  # a name, or a profile that has been read
# Is entered around a live boot of the named profile, and gives the function that takes its progress.
WatchBoot: TypeAlias = "Callable[[str], contextlib.AbstractContextManager[Callable[[Progress], None] | None]]"
WatchFetch: TypeAlias = "Callable[[], contextlib.AbstractContextManager[Callable[[FetchProgress], None]]]"


class Result(NamedTuple, Generic[T]):
    """An operation's answer, and those of its notices that have not gone to `Session.on_notices`."""

    answer: T
    notices: tuple[Finding, ...]


@dataclass(eq=False, repr=False)
class Session:
    """Reads profiles as the options say, and records their secrets before anything of them can be shown."""

    options: Options
    on_notices: Callable[..., None] | None = None  # takes those that cannot wait; without it, all wait for the result
    watch_boot: WatchBoot | None = None
    watch_fetch: WatchFetch | None = None
    runtime_option: str = "--runtime"  # as the front end calls it
    measures: bool = True  # and fetches, a runtime that is new to us; without it, what can be read has to do
    given_machine: Machine | None = None  # by default this one
    runtimes: dict[bool, Runtime] = field(default_factory=dict)  # those found, by whether it was for `desktop`
    releases: dict[str, Runtime | DshconfError] = field(default_factory=dict)  # by version or `latest`, each tried once
    secrets: Secrets = field(default_factory=lambda: Secrets(guesses=True), init=False)
    _marks: KnownMarks = field(default_factory=dict, init=False)
    inspections: list[Inspection] = field(default_factory=list, init=False)
    layers: dict[str | None, Layer] = field(default_factory=dict, init=False)
    snapshots: list[LoadedSnapshot] = field(default_factory=list, init=False)
    policies: list[Policy] = field(default_factory=list, init=False)
    profile_name: str = field(default="PROFILE", init=False)  # the one that suggested commands are about
    waiting: list[Finding] = field(default_factory=list, init=False)

    @functools.cached_property
    def machine(self) -> Machine:
        return (self.given_machine or Machine.current()).with_home(self.options.home)

    def runtime(self, profile: str | None = None, *, again: bool = False) -> Runtime:
        """Find the dsh that starts a profile. For `desktop` that may be an app's own."""
        if (is_desktop := profile == DESKTOP_PROFILE) not in self.runtimes:
            given = self.options.runtime
            found = self._release(given or runtime_variable(self.machine))
            found = found or find_runtime(given, self.machine, profile, source=self.runtime_option)
            self.runtimes[is_desktop] = self.measured(found, again=again)
        return self.runtimes[is_desktop]

    def named_runtime(self, name: str, option: str) -> Runtime:
        """Find a further dsh, given as for `--runtime`. A version is fetched unless it is at hand."""
        return self.measured(self._release(name) or find_runtime(name or " ", self.machine, source=option))

    def known_release(self, name: str) -> Runtime | None:
        """Return the dsh that a version or `latest` stands for, if that can be told without a network."""
        release = release_named(name, self.machine)
        if release in self.releases:
            found = self.releases[release]
            return found if isinstance(found, Runtime) else None
        if release is None or release == LATEST:
            return None
        if runtime := runtime_at_hand(release, self.machine, (self.options.runtime, self.options.upgrade_to)):
            self.releases[release] = runtime
        return runtime

    def _release(self, name: str) -> Runtime | None:
        release = release_named(name, self.machine)
        if release is None:
            return None
        found = self.known_release(name) or self.releases.get(release)
        if found is None and self.measures:
            try:
                found = self._fetch(release)
            except DshconfError as error:
                found = error
            self.releases[release] = found
        if isinstance(found, DshconfError):
            raise found
        return found

    def _fetch(self, release: str) -> Runtime:
        from dshconf.boot.releases.fetch import Fetcher

        with self.watch_fetch() if self.watch_fetch else contextlib.nullcontext(lambda _: None) as watch:
            fetcher = Fetcher(self.machine, self.tell, watch)
            version = fetcher.latest() if release == LATEST else release
            return self.known_release(version) or fetcher.fetch(version)

    def measured(self, runtime: Runtime, *, again: bool = False) -> Runtime:
        """Measure the rules of a runtime that is new to us. With `again`, a failure to do so is not waited out."""
        if not (self.measures and (runtime.knowledge.needs_probing or (again and runtime.knowledge.failure))):
            return runtime
        from dshconf.boot.measure.dump_probes import measure_dumps

        message = msg(
            "measuring the rules of dsh {version}, with its dump in a scratch folder...", version=runtime.version
        )
        self.tell(notice("progress", message))
        runtime = replace(runtime, known=measure_dumps(runtime))
        if not keep_knowledge(runtime):
            folder = self.machine.cache_dir
            message = msg("{folder} cannot be written, so every command has to measure again", folder=folder)
            self.note(notice("not-cached", message, msg("set XDG_CACHE_HOME to a folder that you may write")))
        return runtime

    def selection(self, profile: Profile) -> Selection:
        """Resolve the options for one profile."""
        if isinstance(profile, Inspection):
            return profile.stack.selection
        options, runtime = self.options, self.runtime(profile)
        return Selection(
            runtime=runtime,
            home=runtime.machine.dsh_home(),
            profile=profile,
            overlays=tuple(map(self.machine.expand, options.patches)),
            user_layers=options.user_layers,
            platform=options.platform,
            env=dict(options.env),
            bundle_folders=tuple(map(self.machine.expand, options.bundle_folders)),
            turn=options.turn,
            sealed=options.sealed,
        )

    def require_home(self, profile: Profile, *, judges_package: bool = False) -> None:
        """Refuse to judge a home that does not exist: a slip in its path would pass as dsh's own defaults."""
        selection = self.selection(profile)
        home = selection.home
        if os.path.isdir(home):
            return
        if selection.runtime.machine.environ.get("DSH_HOME", "").strip():
            hint = msg("correct --home or DSH_HOME; to judge a profile as dsh ships it, create that folder empty")
        elif judges_package or selection.bundle_folders:  # it is the bundle that is judged, and nobody named a home
            return
        else:
            hint = msg("start dsh once, or give --home; to judge a profile as dsh ships it, create that folder empty")
        raise refusal("no-home", msg("there is no dsh home at {home}", home=home), hint)

    def inspect(self, profile: Profile, **changes: Any) -> Inspection:
        """Read and register a profile. `changes` are fields of the Selection. No file is read a second time."""
        if isinstance(profile, Inspection) and not changes:
            return self.register(profile)
        texts = profile.stack.texts if isinstance(profile, Inspection) else None
        return self.register(Inspection(load_stack(replace(self.selection(profile), **changes), texts)))

    def register(self, inspection: Inspection) -> Inspection:
        """Record a profile's secrets, so that output masks them, and its files and layers, so that it can name them."""
        stack = inspection.stack
        self.inspections.append(inspection)
        self.profile_name = stack.profile.name
        self.layers.update((layer.name, layer) for layer in stack.layers)
        layers = [layer for layer in stack.layers if not layer.is_shipped]
        with contextlib.suppress(DshconfError):  # then no row of a preset is shown either
            layers += [folder.layer for folder in inspection.preset_folders if folder.layer.is_users]
        if os.path.exists(stack.selection.home / SETTINGS_FILE) and (saved := inspection.home.settings(None)):
            sections: list[dict[str, object]] = [{"id": name, "config": item} for name, item in saved.sections.items()]
            layers.append(generated(SETTINGS_FILE, "home", sections))
        for source in (source for layer in layers for source in layer.sources):
            self.secrets.learn(source.document.value)
        if any(layer.is_users and layer.patch_count for layer in layers):
            from dshconf.secrets.marked_keys import marked_values

            for key, value in marked_values(layers, stack.profile.directory, self._marks):
                self.secrets.learn_marked(key, value)
        self.secrets.learn_variables(stack.selection.inherited)
        self.secrets.learn_variables(stack.selection.env, written=True)
        for file in inspection.environment.files:
            self.secrets.learn_variables({name: line.value for name, line in file.assignments.items()}, written=True)
        return inspection

    def note(self, *notices: Finding) -> None:
        """Add notices to the result."""
        self.waiting += notices

    def tell(self, *notices: Finding) -> None:
        """Pass on notices that cannot wait, as before a boot or a lock, after those that were noted so far."""
        self.note(*notices)
        if self.on_notices:
            told, self.waiting = self.waiting, []
            self.on_notices(*told)


def operation(function: Callable[Concatenate[Session, P], T]) -> Callable[Concatenate[Session, P], Result[T]]:
    """Make a function return its answer with the notices that it noted. If it refuses, those are told first."""

    @functools.wraps(function)
    def run(session: Session, /, *arguments: P.args, **named: P.kwargs) -> Result[T]:
        try:
            return Result(function(session, *arguments, **named), tuple(dict.fromkeys(session.waiting)))
        except (DshconfError, OSError):
            session.tell()
            raise
        finally:
            session.waiting.clear()

    return run


def as_refusal(error: DshconfError | OSError) -> DshconfError:
    """Give an error of the system a rule and a next step, as every refusal has."""
    if isinstance(error, DshconfError):
        return error
    from dshconf.fs.folders import plain

    message = system_words(str(error.strerror or error))
    if error.filename:
        message = joined([plain(str(error.filename)), message], ": ")
    return refusal("system-error", message, msg("check the permissions and the free space, then try again"))
