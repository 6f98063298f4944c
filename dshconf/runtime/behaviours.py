"""Every way in which dsh versions are known to differ, in one table. Any other installation is measured."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.patches import PatchRules

DESKTOP_APP = "@deepseek-ai/dsh-desktop"  # the package of the makers' app, which no runtime holds
BASE_BUNDLE = "@deepseek-ai/dsh-base"
WEB_BUNDLE, _HEADLESS = "@deepseek-ai/dsh-web-app", "@deepseek-ai/dsh-headless"
PROXY_NAMES = frozenset({"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"})
ENDPOINT_NAMES = frozenset({"DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL"})

# dsh rewrites a profile whose bundle list is exactly this to the shipped one of that name.
OUTDATED_LISTS = {"headless": (BASE_BUNDLE, WEB_BUNDLE, _HEADLESS)}
COMING_PROFILES = ("sdk-preset",)  # shipped by versions after the tested ones


class Behaviour(NamedTuple):
    templates: Mapping[str, tuple[str, ...]]  # shipped profiles and their bundles
    retired_bundles: frozenset[str]  # dropped from any list without a word
    skips_bad_bundles: bool  # else a bad bundle stops the boot
    version_gate: bool
    gate_reads_engines: bool  # else it goes by peer dependencies alone
    bundle_platforms: bool  # a bundle is skipped on a system that its dsh.bundle.platforms lacks
    refuses_wsl_platform: bool  # a dsh.bundle.platforms that names `wsl` is invalid on every system
    yaml: Literal["js-yaml", "yaml"]  # the package that parses patch files
    indexes_new_children: bool  # of a group whose config a patch replaces, so that later patches reach them
    forgets_old_children: bool  # else they swallow patches
    validates_rows: bool  # a row is rejected if `disabled`, `group` or the like has the wrong type
    relists_bundles: bool  # an installation also lists the bundles that were installed before it
    patch_lists: bool  # dsh.bundle.patch may be a list
    anchors_names: Literal["none", "relative", "absolute"]  # which inserted names become file: URLs
    strict_insert: bool  # else an `insert` that is false, 0 or "" is passed over
    checks_patch_reload: bool
    reserves_desktop: bool
    refuses_wildcard_host: bool  # `web` will not listen on 0.0.0.0 or ::
    home_env_allows: frozenset[str]  # launch-only names that the home's .env may set: proxies, endpoints
    presets: Literal["rows", "folders"]
    shipped_presets: tuple[str, str] | None  # the package and folder that hold them
    settings_file: bool  # UI settings live in settings.yaml, not in the profile patch
    credentials: Literal["flat", "strict", "lenient"]  # without a version; with one; also with other top-level keys
    links_own_packages: bool  # into profiles/node_modules at each boot; the wheel writes modules that pass them on
    defers_provider_flaws: bool  # a provider of llm-pi-ai that is badly defined fails its requests, and not the row
    profile_context: bool  # !!js can see profileContext
    required_rows: frozenset[str] | None  # ids that stop the boot when inactive; None means every row
    lends_to_links: bool  # a package that is linked into a profile gets its peer dependencies from dsh
    inventory_needs_versions: bool  # a running package without a name or a version fails every DeepSeek request
    wheel_workarounds: tuple[str, ...]  # rows that the packed build cannot start

    @property
    def patch_rules(self) -> PatchRules:
        return PatchRules(self.indexes_new_children, self.forgets_old_children)


_V0_2_1 = Behaviour(
    templates={
        "web": (BASE_BUNDLE, WEB_BUNDLE),
        "headless": (BASE_BUNDLE, _HEADLESS),
        "sdk": (BASE_BUNDLE, "@deepseek-ai/dsh-sdk-app"),
        "sdk-minimal": ("@deepseek-ai/dsh-sdk-minimal",),
        "acp": (BASE_BUNDLE, "@deepseek-ai/dsh-acp-app"),
    },
    retired_bundles=frozenset({"@deepseek-ai/dsh-experimental-schedule-bundle"}),
    skips_bad_bundles=True,
    version_gate=True,
    gate_reads_engines=True,
    bundle_platforms=False,
    refuses_wsl_platform=False,
    yaml="js-yaml",
    indexes_new_children=False,
    forgets_old_children=False,
    validates_rows=False,
    relists_bundles=False,
    patch_lists=True,
    anchors_names="absolute",
    strict_insert=True,
    checks_patch_reload=False,
    reserves_desktop=True,
    refuses_wildcard_host=True,
    home_env_allows=PROXY_NAMES,
    presets="rows",
    shipped_presets=None,
    settings_file=False,
    credentials="lenient",
    links_own_packages=False,
    defers_provider_flaws=True,
    profile_context=True,
    required_rows=frozenset(
        {"agent-loop", "webserver", "web-runtime", "modules", "connection"}
        | {"headless-runner", "acp", "sdk-jsonrpc-server"}
    ),
    lends_to_links=True,
    inventory_needs_versions=False,
    wheel_workarounds=(),
)
_V0_1_5 = _V0_2_1._replace(
    retired_bundles=frozenset(),
    skips_bad_bundles=False,
    version_gate=False,
    gate_reads_engines=False,
    relists_bundles=True,
    patch_lists=False,
    checks_patch_reload=True,
    refuses_wildcard_host=False,
    presets="folders",
    shipped_presets=("@deepseek-ai/dsh-agent-presets", "presets"),
    settings_file=True,
    credentials="strict",
    links_own_packages=True,
    profile_context=False,
    required_rows=None,
    lends_to_links=False,
    inventory_needs_versions=True,
    wheel_workarounds=("session-title-llm",),
)
_V0_1_2 = _V0_1_5._replace(
    anchors_names="relative",
    reserves_desktop=False,
    home_env_allows=frozenset(),
    defers_provider_flaws=False,
)
_V0_1_0 = _V0_1_2._replace(
    templates={name: _V0_2_1.templates[name] for name in ("web", "headless")},
    anchors_names="none",
    strict_insert=False,
    credentials="flat",
    checks_patch_reload=False,
    shipped_presets=("@deepseek-ai/dsh", "config/agent-presets"),
    inventory_needs_versions=False,
    wheel_workarounds=(),
)
BEHAVIOURS = {"0.2.1-rc.2": _V0_2_1, "0.1.5-rc.1": _V0_1_5, "0.1.2-rc.1": _V0_1_2, "0.1.0-rc.8": _V0_1_0}
NEWEST = _V0_2_1
