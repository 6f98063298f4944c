"""An installation of dsh: its files, with what is known of how it behaves."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import joined, msg
from dshconf.base.remedies import Option
from dshconf.composition.layers import SCOPE
from dshconf.runtime.behaviours import Behaviour
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE, MAKERS_APP, App
from dshconf.runtime.files import Texts, exists
from dshconf.runtime.fingerprints import rules_digest, tested
from dshconf.runtime.knowledge import Knowledge, store_knowledge, untested_knowledge
from dshconf.runtime.layout import RuntimeLayout
from dshconf.runtime.roles import BOOT_LIBRARY, CREDENTIALS, INCLUDER
from dshconf.syntax.jsyaml import JsYaml, QuickJsReader
from dshconf.syntax.values import Value

if TYPE_CHECKING:
    from dshconf.syntax.yaml_package import YamlPackage

PACKAGE = f"{SCOPE}dsh"


@frozen(eq=False)
class Runtime(RuntimeLayout):
    known: Knowledge | None = None  # what has just been measured

    @cached_property
    def digest(self) -> str:
        return rules_digest(self)

    @cached_property
    def identity(self) -> list[Value]:
        """What tells it from any installation that may behave otherwise, wherever it lies."""
        dependencies = Texts().optional_manifest(self.root / "package.json").get("dependencies")
        return [self.version, self.digest, self.is_wheel, dependencies]

    @cached_property
    def knowledge(self) -> Knowledge:
        if self.known:
            return self.known
        if self.version in tested() and self.digest == tested()[self.version]["rules"]:
            return Knowledge(self.version, {}, is_tested=True)
        return untested_knowledge(self, self.identity)

    @cached_property
    def behaviour(self) -> Behaviour:
        return self.knowledge.behaviour

    @property
    def unstartable_rows(self) -> tuple[str, ...]:
        return self.behaviour.wheel_workarounds if self.is_wheel else ()

    @property
    def notices(self) -> tuple[Finding, ...]:
        notices = []
        if self.passed_over:
            using = msg("using dsh {version} from {path}", version=self.version, path=self.path)
            hint = msg("name the dsh that you run with {option} or DSHCONF_RUNTIME", option=Option("runtime"))
            notices.append(notice("other-runtime", joined([self.passed_over, using], "; "), hint))
        return (*notices, *self.knowledge.notices(self.version))

    def app_for(self, profile: str) -> App | None:
        """Return the desktop app that starts this profile."""
        if self.app and self.app.profile == profile:
            return self.app
        return MAKERS_APP if profile == DESKTOP_PROFILE and self.behaviour.reserves_desktop else None

    def is_apps_alone(self, profile: str) -> bool:
        """Return whether only a desktop app can start this profile."""
        return profile == DESKTOP_PROFILE and self.app_for(profile) is not None

    def stock_bundles(self, profile: str) -> tuple[str, ...]:
        """Return the bundles with which dsh, or the desktop app, creates a profile of this name."""
        return self.behaviour.templates.get("web" if self.is_apps_alone(profile) else profile, ())

    def own_variables(self, profile: str) -> dict[str, str]:
        """Return what the app, or the wheel of 0.2.1, adds to the environment of `desktop` or `sdk`."""
        if self.is_apps_alone(profile):
            return {"DSH_CLIENT_VERSION": self.version}
        records = sorted(self.path.parent.glob("*/downloads.json")) if self.is_wheel else []
        if not records:
            return {}
        environ = self.machine.environ
        cache = Path(environ.get("DSH_RESOURCE_CACHE") or self.machine.user_home / ".cache/deepseek-harness/resources")
        cache /= str(Texts().optional_manifest(records[0]).get("identity"))
        office = environ.get("DSH_OFFICE_SIDECAR") or (cache / "office" if exists(cache / "office/complete") else "")
        cli = str(Path(office, "node_modules/@deepseek-ai/libreoffice-kit/lib/cli.js")) if office else ""
        skills = str(records[0].with_name("office-skills"))
        variables = {"DSH_BUNDLED_OFFICE_SKILLS": skills, "DSH_BUNDLED_OFFICE_CLI": cli}
        if exists(cache / "primary/complete"):
            variables["DSH_BUNDLED_PRIMARY_RUNTIME"] = str(cache / "primary/primary-runtime")
        return variables

    @cached_property
    def patch_parser(self) -> QuickJsReader:
        if self.behaviour.yaml == "yaml":
            from dshconf.syntax.yaml_package import PatchYaml

            user = next((name for name in (INCLUDER, BOOT_LIBRARY) if self.dependency(name, "yaml")), CREDENTIALS)
            return PatchYaml(lambda name: self.dependency_text(user, "yaml", f"dist/{name}"))
        return JsYaml(lambda: self.dependency_text(BOOT_LIBRARY, "js-yaml", "dist/js-yaml.min.js"))

    @cached_property
    def yaml_package(self) -> YamlPackage:
        """The parser of skills, credentials and settings.yaml."""
        from dshconf.syntax.yaml_package import YamlPackage

        return YamlPackage(lambda name: self.dependency_text(CREDENTIALS, "yaml", f"dist/{name}"))


def keep_knowledge(runtime: Runtime) -> bool:
    """Keep what is known of a runtime for later runs, and tell whether that could be done."""
    return store_knowledge(runtime, runtime.identity, runtime.knowledge)
