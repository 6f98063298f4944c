"""Measure the behaviours that only a boot shows. Each boot has dsh's own plugins and tiny ones of ours."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dshconf.base.frozen import frozen
from dshconf.boot.measure.probe_homes import PROFILE, probe_home, profile_files
from dshconf.boot.probe import probe
from dshconf.composition.layers import SCOPE
from dshconf.fs.folders import link_folder
from dshconf.fs.scratch import scratch_dir
from dshconf.home.stack import Selection, load_stack
from dshconf.mount.boot_report import Observation
from dshconf.runtime import roles
from dshconf.runtime.behaviours import ENDPOINT_NAMES, PROXY_NAMES
from dshconf.runtime.installation import Runtime
from dshconf.runtime.knowledge import Knowledge
from dshconf.syntax.values import Value, js

_WITNESS = "witness"
_IDLE = "export function apply() {}"
_OWN_PACKAGE = roles.CREDENTIALS  # any package of dsh would do


@frozen
class _BootProber:
    runtime: Runtime
    folder: Path

    def home(self, files: Mapping[str, Value], profile: str = PROFILE) -> Selection:
        return probe_home(self.runtime, self.folder / f"home-{len(list(self.folder.iterdir()))}", files, profile)

    def boot(self, selection: Selection) -> Observation:
        if (observation := probe(load_stack(selection)).observation) is None or observation.outcome == "hung":
            raise TimeoutError
        return observation

    def starts(self, row: Mapping[str, Value], *others: Value, files: Mapping[str, Value] = {}) -> bool:
        """Tell whether a row becomes active. By default its plugin does nothing."""
        rows = [*others, {"id": _WITNESS, "name": "./plugin.mjs", **row}]
        return _is_active(self.boot(self.home(profile_files([{"insert": rows}]) | {"plugin.mjs": _IDLE, **files})))

    def holds(self, condition: str) -> bool:
        """Tell whether a condition in JavaScript is true in a local plugin."""
        return self.starts({}, files={"plugin.mjs": f"if (!({condition})) throw new Error('no'); {_IDLE}"})


def measure_boots(runtime: Runtime) -> Knowledge:
    """Add what small boots show to what is known of a runtime. One that shows nothing leaves its behaviour assumed."""
    known = runtime.knowledge
    with scratch_dir(runtime.machine) as folder:
        for question in _QUESTIONS:
            try:
                answers = question(_BootProber(replace(runtime, known=known), folder))
            except TimeoutError:
                if question is _can_tell:
                    break
                continue
            known = known._replace(found=known.found | answers)
    return known


def _is_active(observation: Observation) -> bool:
    return any(row.id == _WITNESS and row.state == "active" for row in observation.rows)


def _can_tell(prober: _BootProber) -> dict[str, Any]:
    if not prober.holds("true"):
        raise TimeoutError
    return {}


def _loader(prober: _BootProber) -> dict[str, Any]:
    files = profile_files([{"insert": [{"id": "optional", "name": "./plugin.mjs"}]}])
    failing = prober.boot(prober.home(files | {"plugin.mjs": "export function apply() { throw new Error('no') }"}))
    found: dict[str, Any] = {} if failing.outcome == "ready" else {"required_rows": None}
    return found | {
        "profile_context": prober.starts({"disabled": js("typeof profileContext === 'undefined'")}),
        "validates_rows": not prober.starts({"disabled": 0}),
    }


def _packages(prober: _BootProber) -> dict[str, Any]:
    own = json.dumps(f"../node_modules/{SCOPE}")
    links = prober.holds(f"(await import('node:fs')).existsSync(new URL({own}, import.meta.url))")
    files = profile_files([{"insert": [{"id": _WITNESS, "name": "linked"}]}])
    files["package.json"]["dependencies"] = {"linked": "link:../../../linked"}
    manifest = {"name": "linked", "version": "1.0.0", "main": "index.mjs", "peerDependencies": {_OWN_PACKAGE: "*"}}
    source = f"import {json.dumps(_OWN_PACKAGE)}; {_IDLE}"
    selection = prober.home(files | {"../../../linked/package.json": manifest, "../../../linked/index.mjs": source})
    link = selection.home / "profiles" / PROFILE / "node_modules/linked"
    if not link_folder(link, selection.home.with_name("linked")):
        return {"links_own_packages": links}
    return {"links_own_packages": links, "lends_to_links": _is_active(prober.boot(selection))}


def _credentials(prober: _BootProber) -> dict[str, Any]:
    def takes(content: Value) -> bool:
        file = prober.home({"keys.yaml": content}).home / "profiles" / PROFILE / "keys.yaml"
        return prober.starts({"name": roles.CREDENTIALS, "config": {"path": str(file)}})

    if not takes({"version": 1, "refs": {"KEY": "x"}}):
        return {"credentials": "flat"} if takes({"KEY": "x"}) else {}
    return {"credentials": "lenient" if takes({"version": 1, "other": 1}) else "strict"}


def _web_server(prober: _BootProber) -> dict[str, Any]:
    def takes(host: str) -> bool:
        """Only its schema is asked, so nothing listens."""
        module = f"await import({json.dumps(roles.LISTENERS[0])})"
        return prober.holds(
            f"(({{ Config, default: it }}) => Config ?? it.Config)({module})({{ host: '{host}', port: 0 }})"
        )

    return {"refuses_wildcard_host": not takes("0.0.0.0")} if takes("127.0.0.1") else {}


def _providers(prober: _BootProber) -> dict[str, Any]:
    def takes(providers: Value) -> bool:
        row = {"name": roles.MODEL_ROUTER, "config": {"providers": providers}}
        return prober.starts(row, {"id": "llm", "name": roles.MODEL_SERVICE})

    flawed = {"mine": {"baseURL": "http://127.0.0.1:9", "models": [{"id": "without-api"}]}}
    return {"defers_provider_flaws": takes(flawed)} if takes({}) else {}


def _environment(prober: _BootProber) -> dict[str, Any]:
    if "home_env_allows" in prober.runtime.knowledge.found:
        return {}
    allowed: frozenset[str] = frozenset()
    for names in (PROXY_NAMES, ENDPOINT_NAMES):
        files = profile_files() | {"../../.env": "".join(f"{name}=http://127.0.0.1:9\n" for name in sorted(names))}
        status = probe(load_stack(prober.home(files))).status
        if status is None:
            return {}
        if status == 0:
            allowed |= names
    return {"home_env_allows": allowed}


def _requests(prober: _BootProber) -> dict[str, Any]:
    def passes(**manifest: str) -> bool:
        files = profile_files([{"insert": [{"id": _WITNESS, "name": "plugin"}]}], bundles)
        files["node_modules/plugin/package.json"] = {"name": "plugin", "main": "index.mjs", **manifest}
        turn = prober.boot(replace(prober.home(files | {"node_modules/plugin/index.mjs": _IDLE}), turn=True)).turn(None)
        return turn is not None and turn.outcome == "passed"

    bundles = prober.runtime.behaviour.templates.get("headless", ())
    if not bundles:
        return {}
    if passes():
        return {"inventory_needs_versions": False}
    return {"inventory_needs_versions": True} if passes(version="1.0.0") else {}


def _headless(prober: _BootProber) -> dict[str, Any]:
    runtime = prober.runtime
    if not (bundles := runtime.behaviour.templates.get("headless")):
        return {}
    found: dict[str, Any] = {"wheel_workarounds": ()}
    if runtime.is_wheel and runtime.behaviour.required_rows is None:
        bare = replace(runtime, known=runtime.knowledge._replace(found=runtime.knowledge.found | found))
        rows = prober.boot(replace(prober, runtime=bare).home(profile_files([], bundles))).rows
        found["wheel_workarounds"] = tuple(row.id for row in rows if row.id and row.state == "import-failed")
    return found


_QUESTIONS = (_can_tell, _loader, _packages, _credentials, _web_server, _providers, _environment, _headless, _requests)
