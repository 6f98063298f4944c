"""A temporary home with a profile's bundles only, and an environment that holds nothing else of the host's."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, Tell, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Option
from dshconf.boot.homes.opt_outs import opt_out_patches
from dshconf.boot.homes.profile_copy import write_profile
from dshconf.boot.homes.relocated_patches import relocated_patches
from dshconf.boot.homes.replica import LEFT_OUT
from dshconf.boot.homes.shadow import CONFIGURATION
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.boot.process.command_line import dsh_program
from dshconf.composition.layers import TELEMETRY_SWITCH, Layer, generated, telemetry_layer
from dshconf.fs.copying import mirror
from dshconf.fs.machine import Machine
from dshconf.fs.scratch import scratch_dir
from dshconf.home.environment import read_env_file
from dshconf.home.preset_folders import USER_FOLDER
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection, Stack
from dshconf.inspection import Inspection
from dshconf.mount.tools import choose_preset
from dshconf.mount.unset_variables import unset_variables
from dshconf.rescue.launch.plan import OVERLAID, check_launchable
from dshconf.rescue.partial.carried import Carried
from dshconf.rescue.partial.narrowings import model_route
from dshconf.rescue.partial.restrictions import carry
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.widening import RowKey
from dshconf.runtime.roles import DEFAULT_MODEL
from dshconf.syntax.values import Value
from dshconf.syntax.writer import to_yaml

API_KEY = "DEEPSEEK_API_KEY"
_USERS_OWN = (*CONFIGURATION, *LEFT_OUT, "skills", "AGENTS.md", USER_FOLDER)
# What a process needs to start and to write on a terminal, on POSIX and on Windows, and the model's address and key.
_ALLOWED = frozenset(
    f"""PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE TERM COLORTERM NO_COLOR LD_LIBRARY_PATH
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA
    PROGRAMDATA PROGRAMFILES TEMP TMP {API_KEY} DEEPSEEK_BASE_URL""".split()
)


@frozen
class Isolation:
    """What an isolated boot consists of, decided before anything is written."""

    host: Machine
    inspection: Inspection  # of the bundles and overlays alone, in the child's environment
    patches: list[Value]  # ours, in place of the home patch, so that an overlay can undo them
    notices: tuple[Finding, ...]
    with_packages: bool = True
    carried: Carried = field(default_factory=Carried)  # the user's restrictions, in the home patch too
    passed: Mapping[str, str] = field(default_factory=dict)  # the variables that those need, such as a provider's key

    @property
    def stack(self) -> Stack:
        return self.inspection.stack

    @property
    def bundles(self) -> list[Layer]:
        return [layer for layer in self.stack.layers if layer.kind == "bundle" and layer.status == "loaded"]

    @property
    def first_overlay(self) -> int:
        """The position among the layers at which the home patch applies."""
        kinds = [layer.kind for layer in self.stack.layers]
        return kinds.index("overlay") if "overlay" in kinds else len(kinds)

    def booted(self, restrictions: list[Value]) -> Inspection:
        """Return the profile as dsh will find it."""
        layers, place = self.stack.layers, self.first_overlay
        ours = generated("dshconf", "overlay", [*restrictions, *self.patches])
        return self.inspection.with_layers([*layers[:place], ours, *layers[place:], telemetry_layer()])

    def environment(self, home: Path) -> dict[str, str]:
        """Build the child's whole environment. dsh would also load the skills in `~/.agents`."""
        agents = home.parent / "dshconf-agents"
        return {"DSH_AGENTS_HOME": str(agents), **self.passed, **self.stack.selection.inherited, "DSH_HOME": str(home)}


@frozen
class IsolatedCopy:
    folder: Path  # private, and removed with the home, for files such as a generated overlay
    copy: SparseCopy
    profile: str
    program: tuple[str, ...]
    overlays: tuple[Path, ...]
    environment: Mapping[str, str]
    # Takes a function that ends a process and waits for it. It is called before the home is removed.
    before_removal: Callable[[Callable[[], object]], object]

    @property
    def home(self) -> Path:
        return self.copy.home


def _restricted(selection: Selection) -> Selection:
    """The same request, on a machine with only the allowed variables. Those in `selection.env` are added to them."""
    machine = selection.runtime.machine
    allowed = {name: value for name, value in machine.environ.items() if _is_allowed(name, machine.platform)}
    runtime = replace(selection.runtime, machine=replace(machine, environ=allowed))
    return replace(selection, runtime=runtime, user_layers=False, env={**selection.env, TELEMETRY_SWITCH: "1"})


def _is_allowed(name: str, platform: str) -> bool:
    return (name.upper() if platform == "win32" else name) in _ALLOWED


def plan_isolation(full: Inspection, layers: Sequence[Layer] | None = None) -> Isolation:
    """Plan a boot of the bundles and overlays of `full`, or of `layers`. Refuse if dsh would not start."""
    check_launchable(stack := full.stack)
    kept = [layer for layer in (stack.layers if layers is None else layers) if layer.kind in ("bundle", *OVERLAID)]
    profile = stack.profile if layers is None else replace(stack.profile, problem=None)
    alone = Inspection(replace(stack, selection=_restricted(stack.selection), profile=profile, layers=(*kept,)))
    project = read_env_file(stack.runtime.machine.cwd, frozenset(), stack.texts)
    alone = replace(alone, known_environment=alone.environment._replace(project=project, home=None))
    if alone.boot_errors:
        raise DshconfError(*alone.boot_errors)
    patches, notices = opt_out_patches(alone)
    notices = [*stack.runtime_notices, *alone.stack.skipped, *notices]
    if project and project.values:
        message = msg("dsh also reads the working directory's .env, which sets {names}", names=listing(project.values))
        hint = msg("start from another directory to keep those from it")
        notices.append(notice("not-isolated", message, hint, Location(None, str(project.file))))
    if not alone.environment.values.get(API_KEY):
        message = msg(
            "{name} is not set, and an isolated boot sees neither stored credentials nor the home's .env", name=API_KEY
        )
        notices.append(notice("no-api-key", message, msg("export {name}", name=API_KEY)))
    step = msg("the home's .env is not read here; give the variable with {option}", option=Option("env", "NAME=VALUE"))
    notices += [replace(finding, hint=step) for finding in unset_variables(alone.mount)]
    return Isolation(stack.runtime.machine, alone, patches, tuple(notices))


def with_restrictions(
    isolation: Isolation, full: Inspection, needed: Collection[RowKey] = (), *, with_model: bool = False
) -> Isolation:
    """Carry the restrictions of `full` into an isolated boot, and `with_model` also its choice of model."""
    allowance, booted = Allowance(full), isolation.booted([])
    chooser = booted.tree.setting(DEFAULT_MODEL)[0] if with_model else None
    route = model_route(chooser, allowance, booted) if chooser else None
    carried = carry(allowance, booted, isolation.first_overlay, needed, first=[route] if route else [])
    inherited = full.stack.selection.inherited
    passed = {name: inherited[name] for name in carried.variables if name in inherited}
    notices = list(isolation.notices)
    for name in dict.fromkeys(carried.variables):
        if name not in passed and name != API_KEY:
            message = msg(
                "your provider reads {name}, and an isolated boot gets it only from the environment, which lacks it",
                name=name,
            )
            notices.append(notice("no-api-key", message, msg("export {name}", name=name)))
    return replace(isolation, carried=carried, passed=passed, notices=tuple(notices))


@contextlib.contextmanager
def isolated_home(isolation: Isolation, tell: Tell) -> Iterator[IsolatedCopy]:
    """Make the temporary home. Wait for dsh inside the block, or hand `before_removal` a function that does."""
    stack = isolation.stack
    with scratch_dir(isolation.host, "isolated") as folder, contextlib.ExitStack() as processes:
        copy = SparseCopy(folder, stack.selection.home, tell)
        copy.withhold(copy.real_home, _USERS_OWN)
        home, overlaid = copy.home, (layer for layer in stack.layers if layer.kind in OVERLAID)
        write_profile(stack, copy, [*isolation.bundles, *overlaid], with_packages=isolation.with_packages)
        restrictions = relocated_patches([isolation.carried.layer], stack.profile, copy, real_data=False)
        (home / PATCH_FILE).write_text(to_yaml([*restrictions, *isolation.patches]), encoding="utf-8")
        _copy_default_preset(isolation, home, tell)
        program, environment = tuple(dsh_program(stack.runtime)), isolation.environment(home)
        yield IsolatedCopy(
            folder, copy, stack.profile.name, program, stack.selection.overlays, environment, processes.callback
        )


def _copy_default_preset(isolation: Isolation, home: Path, tell: Tell) -> None:
    """0.1.x keeps a preset of the user's own in a folder of the home. One that was carried over has to be there."""
    if isolation.stack.runtime.behaviour.presets != "folders" or not isolation.carried.patches:
        return
    name = choose_preset(isolation.booted(isolation.carried.patches).mount, None)
    if name and (folder := isolation.stack.selection.home / USER_FOLDER / name).is_dir():
        (home / USER_FOLDER).mkdir(exist_ok=True)
        mirror(folder, home / USER_FOLDER / name, tell)
