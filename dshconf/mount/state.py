"""The facts that a mount is worked out from, and its result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import field, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

from dshconf.base import rules
from dshconf.base.findings import WILL_NOT_START, Finding, Location, Related, Severity
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, all_of, joined, msg
from dshconf.base.remedies import ADD_LIVE, Command, Option, in_backquotes
from dshconf.composition.blame import RowHistory
from dshconf.composition.rows import Row
from dshconf.home.environment import Environment
from dshconf.home.stack import Stack
from dshconf.home.state import HomeState
from dshconf.mount.expressions.decide import Decider
from dshconf.mount.row_names import named
from dshconf.mount.saved_settings import SavedSection, SavedSettings
from dshconf.plugins.entry_points import split_specifier
from dshconf.plugins.packages import Package
from dshconf.runtime.builtin_models import BuiltinModels
from dshconf.runtime.catalog import Catalog
from dshconf.runtime.plugin_facts import PRESET_SCOPE, Name, Need, Provision, ToolFacts, is_pseudo_service
from dshconf.secrets.masking import Secrets
from dshconf.syntax.values import ABSENT, KeyPath, Value, as_text, truthy, value_at

if TYPE_CHECKING:
    from dshconf.mount.boot_report import Boot, Observation, Turn

State = Literal["on", "off", "failed", "waiting", "unknown"]
Source = Literal["catalog", "source", "boot"]  # what an answer rests on
LONGEST_ERROR = 600
ANY = "*"  # in the name of a tool or a service, the part that only a boot can tell
P = ParamSpec("P")
T = TypeVar("T")
Realm = Hashable  # None for the host's, the row that opens one, or a shared label


@frozen(eq=False)
class MountInputs:
    stack: Stack
    catalog: Catalog
    decider: Decider
    environment: Environment
    package: Callable[[str], Package]
    has_program: Callable[[str, Value], bool | None]  # an MCP server's command and config; None if unknowable
    home: HomeState
    saved: SavedSettings | None
    builtin_models: BuiltinModels
    row_history: RowHistory = field(default_factory=RowHistory)

    @cached_property
    def _shipped_layers(self) -> set[str]:
        shipped = self.stack.runtime.behaviour.shipped_presets
        return {layer.name for layer in self.stack.layers if layer.is_shipped} | ({shipped[0]} if shipped else set())

    def is_shipped(self, place: Location | None) -> bool:
        """Tell whether a line is the runtime's own, which the user cannot change."""
        return place is not None and place.layer in self._shipped_layers

    def is_as_shipped(self, row: Row) -> bool:
        """Tell whether a row is the runtime's own, and no patch has written to it."""
        return not row.is_patched and self.is_shipped(row.origin)

    def is_third_party(self, name: str | None) -> bool:
        """Whether this is the name of one of the profile's bundles that dsh does not ship."""
        return name in self._third_party_bundles

    def third_party_at(self, place: Location | None) -> str | None:
        """Return the third-party bundle that wrote a line, if one did."""
        return place.layer if place and self.is_third_party(place.layer) else None

    @cached_property
    def _third_party_bundles(self) -> set[str]:
        return {layer.name for layer in self.stack.layers if layer.bundle and not layer.is_shipped}

    def command(self, verb: str, row: Row, *words: str, place: Location | None = None) -> Message:
        """Suggest the command that edits a row, in the layer of `place` or else of the row, if that is the user's."""
        if row.preset and self.stack.runtime.behaviour.presets == "folders":  # which no patch reaches
            return msg(
                'an edit of the folder of preset "{preset}", or of your own copy in $DSH_HOME/.agent-presets',
                preset=row.preset,
            )
        place = place or row.origin
        layer = next((layer for layer in self.stack.layers if layer.name == place.layer), None)
        target = {"home": "home", "overlay": layer.name}.get(layer.kind) if layer else None
        options = (Option(name, value) for name, value in (("preset", row.preset), ("layer", target)) if value)
        return in_backquotes(Command(verb, (row.id or row.address, *words), tuple(options), self.stack.profile.name))

    def add_bundle(self, name: str) -> Message:
        return in_backquotes(Command("bundle add", (name,), profile=self.stack.profile.name))


@frozen(eq=False)
class Stop:
    """A reason why a row does not run, or may not. With a `service`, the cause lies further up the chain."""

    rule_id: str
    message: Message
    location: Location
    hint: Message = EMPTY
    related: tuple[Related, ...] = ()
    service: str | None = None
    other: Row | None = None  # the row that displaced it, or that it clashes with
    row: Row | None = None  # the one that `location` belongs to
    key: KeyPath = ()
    race: Message = EMPTY  # the message less its outcome, if only a boot can tell which of two rows fails
    package: str | None = None  # the third-party package at fault
    suggestion: str | None = None  # the value that was probably meant
    proviso: Message = EMPTY  # a clause that says how a plugin may yet make up for the fault

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    def finding(
        self,
        severity: Severity = "warning",
        effects: Sequence[Message] = (),
        related: Sequence[Related] = (),
        *,
        fatal: bool = False,
    ) -> Finding:
        """Make a finding whose message ends with the `effects`, and if `fatal` with dsh not starting."""
        outcome = all_of([*effects, WILL_NOT_START] if fatal else effects)
        message = unless(joined([self.message, outcome], "; "), self.proviso)
        return Finding(
            self.rule_id,
            severity,
            message,
            self.hint,
            self.location,
            (*self.related, *related),
            row=self.row.label if self.row else None,
            key=self.key,
            subject=self.service,
            package=self.package,
            suggestion=self.suggestion,
            cause=self.message if fatal and not effects else EMPTY,
            is_fatal=fatal,
        )


def unless(statement: Message, proviso: Message) -> Message:
    return msg("{statement}, unless {proviso}", statement=statement, proviso=proviso) if proviso else statement


def stop_at(
    row: Row, rule: str, message: Message, hint: Message, *key: str | int, related: Sequence[Related] = ()
) -> Stop:
    """Make a stop at the line of a row, or of one of its keys."""
    return Stop(rule, message, row.origin_of(*key) if key else row.origin, hint, tuple(related), row=row, key=key)


@frozen(eq=False)
class Mounted:
    row: Row
    state: State
    stop: Stop | None
    package: Package
    config: Value  # with the expressions that could be decided replaced by their values, and with `saved`
    needs: tuple[Need, ...]
    provides: tuple[Provision, ...]
    tools: tuple[ToolFacts, ...]
    undecided: tuple[str, ...] = ()  # config keys that bear on the three above and could not be decided
    seen_in: Literal["boot"] | None = None  # set if its state and its tools were observed
    saved: SavedSection | None = None  # of settings.yaml
    not_judged: Stop | None = None  # why a sealed boot leaves its state, or only the rest of its tools, open

    def origin_of(self, *key: str | int) -> Location:
        """Return the line that sets a key of its config, in settings.yaml or in a layer."""
        return (self.saved and self.saved.origin_of(*key)) or self.row.origin_of("config", *key)

    def stop_at(
        self, rule: str, message: Message, hint: Message, *key: str | int, related: Sequence[Related] = ()
    ) -> Stop:
        """Make a stop at the line of a key of its config."""
        stop = stop_at(self.row, rule, message, hint, "config", *key, related=related)
        return replace(stop, location=self.origin_of(*key))

    @cached_property
    def names(self) -> list[Name]:
        return self.package.plugin.names(self.config)

    @property
    def is_foreign(self) -> bool:
        """Tell whether it runs code that dsh does not ship."""
        return self.package.kind not in ("shipped", "group")

    @property
    def tool_prefix(self) -> str | None:
        """How the names of its tools begin, if it is an MCP server."""
        return self.package.plugin.tool_prefix(self.config)

    @property
    def may_run(self) -> bool:
        return self.state in ("on", "unknown")

    @property
    def source(self) -> Source:
        """Say how its state and its tools are known."""
        return self.seen_in or ("source" if self.is_foreign else "catalog")

    @property
    def certain_needs(self) -> tuple[Need, ...]:
        return tuple(need for need in self.needs if need.key not in self.undecided) if self.undecided else self.needs

    def doubt_about(self, fact: ToolFacts | Provision) -> str | None:
        """Return the undecided key that switches or names a tool or service, if any."""
        return next((key for key in self.undecided if key in (fact.off_by, fact.named_by)), None)

    @property
    def stopped_by(self) -> rules.Rule | None:
        return self.stop.rule if self.stop else None

    @property
    def is_displaced(self) -> bool:
        """Tell whether a row of another plugin has taken its id."""
        stop = self.stop
        return bool(stop and stop.rule is rules.DUPLICATE_ID and stop.other and stop.other.name != self.row.name)

    @property
    def is_broken(self) -> bool:
        return self.state in ("failed", "waiting")


@frozen(eq=False)
class Mount:
    inputs: MountInputs
    rows: dict[Row, Mounted]
    certain: set[tuple[str, Realm]]  # services that will exist
    possible: set[tuple[str, Realm]]
    boot: Boot | None = None  # set if the states were observed
    not_judged: tuple[Stop, ...] = ()  # what failed in a trial only after its seal had denied something

    @cached_property
    def answers(self) -> dict[Hashable, Any]:
        """Those of `once_per_mount`."""
        return {}

    @property
    def observation(self) -> Observation | None:
        return self.boot.observation if self.boot else None

    @property
    def ready(self) -> Observation | None:
        """The observation, if it is of a boot that started."""
        return self.observation if self.boot and self.boot.started else None

    def turn(self, preset: str | None) -> Turn | None:
        """Return the turn that a session of this preset ran in a boot that started."""
        return self.ready.turn(preset) if self.ready else None

    def has(self, row: Row, service: str) -> bool | None:
        """Tell whether a row can see a service."""
        if service == PRESET_SCOPE:
            return row.preset is not None
        key = service, realm_of(row, service)
        return True if key in self.certain else None if key in self.possible else False

    @cached_property
    def providers(self) -> dict[str, list[tuple[Mounted, Provision]]]:
        """Map each service to every row that could provide it, running or not."""
        found = defaultdict(list)
        for mounted in self.rows.values():
            for provision in mounted.provides:
                found[provision.service].append((mounted, provision))
        return dict(found)

    @cached_property
    def scopes(self) -> dict[str | None, list[Mounted]]:
        """Return the rows of the host, under None, and of each preset."""
        found: dict[str | None, list[Mounted]] = {None: []}
        for row, mounted in self.rows.items():
            if row.defines_preset:
                found.setdefault(row.defines_preset, [])
            found.setdefault(row.preset, []).append(mounted)
        return found

    def session_rows(self, preset: str | None) -> list[Mounted]:
        """List the rows that a session of this preset has: the host's, then its own."""
        return [*self.scopes[None], *(self.scopes.get(preset, ()) if preset else ())]

    @property
    def sessions(self) -> list[str | None]:
        """The presets that a session can have, or only None in a profile without any."""
        return [name for name in self.scopes if name] or [None]

    @cached_property
    def preset_twins(self) -> dict[Row, list[Row]]:
        """Map each host row that the runtime keeps off, because its presets have their own, to those that are on."""
        twins = defaultdict(list)
        for row, mounted in self.rows.items():
            if row.preset and mounted.state != "off":
                twins[row.id].append(row)
        history, is_shipped = self.inputs.row_history, self.inputs.is_shipped
        return {
            mounted.row: twins[mounted.row.id]
            for mounted in self.scopes[None]
            if mounted.state == "off" and mounted.row.id in twins
            if any(value is True and is_shipped(at) for value, at in history.key_history(mounted.row, "disabled"))
        }

    @cached_property
    def switched_off(self) -> list[Mounted]:
        """List the host rows of dsh's own plugins that a user or a third party keeps from running."""
        own = {layer.name for layer in self.inputs.stack.layers if layer.kind == "telemetry"}
        return [
            mounted
            for mounted in self.scopes[None]
            if mounted.state == "off" and mounted.stop and not mounted.is_foreign
            if not self.inputs.is_shipped(mounted.stop.location) and mounted.stop.location.layer not in own
        ]

    def quote(self, text: str) -> str:
        """Put the start of a boot's output on one line."""
        return " ".join(self.secrets.clip(text, LONGEST_ERROR).split())

    @cached_property
    def secrets(self) -> Secrets:
        """Return the secrets, for messages that quote only a part of something.

        Masking itself is left to the report.
        """
        secrets = Secrets()
        secrets.learn_variables(self.inputs.decider.target.env)
        layers = (layer for layer in self.inputs.stack.layers if not layer.is_shipped)
        secrets.learn([source.document.value for layer in layers for source in layer.sources])
        secrets.learn([m.config for row, m in self.rows.items() if not self.inputs.is_shipped(row.origin_of("config"))])
        return secrets

    def owner(self, row: Row) -> str | None:
        """Return the third-party package that a row's plugin comes from: by its name, else by its bundle."""
        package, name = self.rows[row].package, split_specifier(row.name or "")[0]
        is_known = package.directory or self.inputs.is_third_party(name)
        if package.kind in ("installed", "copy") or (package.kind == "missing" and is_known):
            return name
        return self.inputs.third_party_at(row.origin) if package.kind in ("local", "missing") else None

    def is_required(self, row: Row) -> bool:
        """Tell whether dsh exits when this row is enabled but does not become active."""
        runtime = self.inputs.stack.runtime
        if row.preset or row.id in runtime.unstartable_rows:
            return False
        return runtime.behaviour.required_rows is None or row.id in runtime.behaviour.required_rows


def once_per_mount(function: Callable[Concatenate[Mount, P], T]) -> Callable[Concatenate[Mount, P], T]:
    """Remember a function's answers for as long as their mount lives. Its other arguments must be hashable."""

    @wraps(function)
    def remembering(mount: Mount, /, *arguments: P.args, **named: P.kwargs) -> T:
        key = function, arguments, *named.items()
        if key not in mount.answers:
            mount.answers[key] = function(mount, *arguments, **named)
        answer: T = mount.answers[key]
        return answer

    return remembering


def realm_of(row: Row, service: str) -> Realm:
    holder: Row | None = row
    while holder:
        if "isolate" in holder.data and (label := value_at(holder.data, "isolate", service)) is not ABSENT:
            if is_pseudo_service(service):
                return None
            # Even `false` cuts the row off from the service outside.
            return holder if label is True else as_text(label) if truthy(label) else ""
        holder = holder.parent
    return None


def undecided_key(row: Row, key: str) -> Stop:
    message = msg("config.{key} of {row} can be decided only in a boot", key=key, row=named(row))
    return stop_at(row, "undecided", message, ADD_LIVE, "config", key)
