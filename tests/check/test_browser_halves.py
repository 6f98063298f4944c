"""Browser halves and typert manifests. The real page judges them too, where Chromium is installed."""

import contextlib
import json
import os
import re
import subprocess
import threading
import time

import pytest
from browser_plugins import (
    HALVES,
    ID,
    MODULE,
    SERVICE,
    TYPERT,
    UNSERVED,
    install,
    loads_after,
    mend_wheel,
    runs,
    script,
    waits,
    with_browser,
)
from folders import from_npm, unpacked, use_folder, with_pnpm
from runtimes import CURRENT, OLDER, wheel
from sandbox import PATIENCE_SECONDS

from dshconf.check.check_rule import Section
from dshconf.check.rules import RULES
from dshconf.syntax import limits


def faults(box, *arguments, command="check"):
    findings = box.json(command, *(arguments or ["web"]))["findings"]
    own = [f for f in findings if f["rule"] in RULES and RULES[f["rule"]].section is Section.BROWSER]
    return sorted(own, key=lambda finding: finding.get("package", ""))


def rules(box, *arguments, **options):
    return {finding["package"]: finding["rule"] for finding in faults(box, *arguments, **options)}


@pytest.mark.slow
def test_each_form_of_script_is_judged(box):
    install(box, {name: source for name, (source, _) in HALVES.items()})
    assert rules(box) == {name: rule for name, (_, rule) in HALVES.items() if rule}


def first_match(command, pattern, env, cwd, stack):
    """Start a program, and wait for a line of its output. It runs until the stack is closed."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    process = stack.enter_context(subprocess.Popen(command, env=env, cwd=cwd, **options))
    deadline = threading.Timer(PATIENCE_SECONDS, process.terminate)
    deadline.start()
    stack.callback(deadline.cancel)
    stack.callback(process.terminate)
    return next(found[0] for line in process.stdout if (found := re.search(pattern, line)))


@pytest.mark.boot
def test_the_real_page_lists_the_same_packages(box):
    browser = with_browser(box)
    reporter = runs("setInterval(() => console.log(document.body.innerText.replaceAll('\\n', '|')), 500)")
    install(box, {name: source for name, (source, _) in HALVES.items()} | {"reporter": reporter})
    # "es-module" breaks the joined script, so the page fetches each half by itself, and they arrive in any order.
    loads_after(box, "uses-halves", "sound", "@deepseek-ai/dsh-api-gateway")
    loads_after(box, "uses-shim", "shim")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--no-proxy-server"]
    flags += ["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={box.root / 'browser'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    env = {name: value for name, value in box.env.items() if name != "TMPDIR"}  # too long for Chromium's socket
    with contextlib.ExitStack() as stack:
        dsh = [box.runtime, "--profile", "web", "--no-open", "--port", "0"]
        url = first_match(dsh, r"http://127\.0\.0\.1\S+", box.env, box.cwd, stack)
        page = first_match([browser, *flags, url], r"did not activate\|.*", env, box.cwd, stack)
    assert set(re.findall(r"\|([\w-]+): ", page)) == set(rules(box))


@pytest.mark.parametrize("body", ["const plugin = { apply() {} }", "return { name: 'notes' }"])
def test_a_factory_must_return_a_plugin(box, body):
    install(box, {"notes": script(body)})
    assert rules(box) == {"notes": ID}


def test_an_inject_counts_as_it_is_when_the_factory_returns(box):
    steps = {
        "aliased": "const inject = ['gone'], same = inject; same.pop()",
        "handed-on": "const inject = ['gone']; window.trim({ default: { inject } })",
        "shortened": "const inject = ['gone']; inject.length = 0",
        "replaced": "let inject = ['gone']; inject = []",
        "assigned": "let inject; inject = ['gone']",
    }
    install(box, {name: script(f"{step}; return {{ inject, apply() {{}} }}") for name, step in steps.items()})
    assert rules(box) == {"assigned": SERVICE}


def test_a_finding_is_at_the_line_of_the_name(box):
    install(box, {"notes": "\ufeff// 笔记\r\n" + script("return {\n  inject: [\n    'gone'],\n  apply() {} }")})
    (finding,) = faults(box)
    assert (os.path.basename(finding["file"]), finding["line"], finding["severity"]) == ("client.js", 7, "error")
    assert "dshconf disable web notes" in finding["hint"]


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    "changes",
    [
        {"exports": {".": "./index.js"}},
        {"exports": {".": "./index.js", "./*": "./*.js"}},
        {"exports": {".": "./index.js", "./client": {"browser": "./client.js"}}},
        {"client": True},
        {"client": {}},
        {"client": {"platform": "web", "inject": "slots"}},
        {"client": {"platform": "web", "immediately": "yes"}},
        {"client": {"platform": "web", "external": ["notes/client"]}},
    ],
    ids=str,
)
def test_a_declaration_that_dsh_refuses(box, changes):
    install(box, {"notes": runs("")}, **changes)
    assert rules(box) == {"notes": UNSERVED}


def test_one_package_under_two_names(box):
    install(box, {"notes": runs("")})
    box.patch("web", "- insert: [{id: again, name: ./node_modules/notes/index.js}]")
    assert rules(box) == {"notes": UNSERVED}


@pytest.mark.boot
def test_a_missing_file_stays_one_finding_in_a_boot_that_it_stops(box):
    install(box, {"notes": None, "todo": None})
    findings = [f for f in box.json("check", "web", "--live", status=1)["findings"] if f["severity"] != "note"]
    assert [(f["rule"], f["severity"], f["package"]) for f in findings] == [
        (UNSERVED, "error", name) for name in ("notes", "todo")
    ]
    assert not any("disable web modules" in finding["hint"] for finding in findings)


@pytest.mark.boot
def test_dsh_starts_without_the_half_of_a_slow_plugin(box):
    slow = "await new Promise((done) => setTimeout(done, 8000))\nexport function apply() {}"
    install(box, {"notes": None}, files={"index.js": slow})
    assert [(f["rule"], f["severity"]) for f in faults(box, "web", "--live")] == [(UNSERVED, "warning")]


def test_only_a_half_that_is_served_is_judged(box):
    install(box, {"notes": None}, profile="sdk")
    assert rules(box, "sdk") == {}
    install(box, {"notes": None}, client={"platform": "mobile"})
    assert rules(box) == {}
    install(box, {"notes": None})
    box.dshconf("disable", "web", "notes", status=0)
    assert rules(box) == {}


def test_a_provider_that_is_off_does_not_count(box):
    install(box, {"provider": HALVES["provider"][0], "notes": waits("notes"), "skin": waits("theme")})
    assert rules(box) == {}
    box.patch("web", "- {id: provider, disabled: true}\n- {id: ui-theme, disabled: true}")
    theme, notes, skin = faults(box)
    assert theme["rule"] == "page-needs-row"
    assert (notes["package"], skin["package"]) == ("notes", "skin")
    assert "dshconf enable web ui-theme" in skin["hint"]


@pytest.mark.parametrize("row", ["ui-layout", "ui-renderer", "locale"])
def test_a_row_that_the_page_needs_is_enabled_by_its_remedy(box, row):
    box.patch("web", f"- id: {row}\n  disabled: true\n- {{id: ui-goal, disabled: true}}\n")
    (finding,) = faults(box)
    assert (finding["rule"], finding["severity"], finding["line"]) == ("page-needs-row", "error", 2)
    assert f"dshconf enable web {row}" in finding["hint"]
    box.dshconf("enable", "web", row, status=0)
    box.dshconf("check", "web", status=0)


def test_a_row_that_both_the_host_and_the_page_need_is_one_finding(box):
    box.patch("web", "- {id: typert, disabled: true}")
    answer = box.json("check", "web", status=1)
    findings = [(f["rule"], f["severity"]) for f in answer["findings"] if f["severity"] != "note"]
    assert (findings, answer["verdict"]["page"]) == ([("missing-service", "error")], "no")


def test_a_plugin_may_replace_a_row_that_the_page_needs(box):
    install(box, {"frame": script("return { apply(ctx) { ctx.provide('layout', {}) } }")})
    box.patch("web", "- {id: ui-layout, disabled: true}")
    assert faults(box) == []


@pytest.mark.parametrize(("body", "page"), [("ctx.provide('connection', {})", "unknown"), ("", "no")])
def test_a_bundle_that_takes_a_row_over_on_the_host_may_serve_its_half(box, body, page):
    install(box, {"gate": runs("")}, files={"index.js": f"export function apply(ctx) {{ {body} }}"})
    patch = "- insert: [{id: gate, name: gate}]\n- {id: connection, disabled: true}"
    box.write("home/profiles/web/node_modules/gate/cordis.patch.yml", patch)
    assert box.json("check", "web")["verdict"]["page"] == page


def test_the_copies_that_mend_the_wheel_are_no_fault(box):
    install(box, {})
    mend_wheel(box)
    assert "shadowed-package" not in box.dshconf("check", "web", status=0).stdout
    manifest = box.home / "profiles/web/node_modules/@deepseek-ai/dsh-api-workspace-controller/package.json"
    box.write(manifest, json.loads(manifest.read_bytes()) | {"version": "0.1.5"})
    assert "shadowed-package" in box.dshconf("check", "web").stdout


def test_a_name_that_a_module_of_the_page_lacks(box):
    take = "require('@deepseek-ai/dsh-client-ui-primitives')"
    broken = {
        "renamed": f"const {{ Button, Gone: Icon }} = {take}; const View = () => React.createElement(Icon)",
        "member": f"let ui = {take}; const View = () => (0, runtime.jsx)(ui.Gone, {{}})",
        "called": f"let ui = {take}; const {{ gone }} = ui; const View = () => gone(1)",
        "minified": f"let e={take},t=()=>(0,n.jsx)(e.Gone,{{}})",
        "esbuild": f"var ui = __toESM({take}, 1); const View = () => (0, runtime.jsx)(ui.Gone, {{}})",
        "variable": f"let ui = {take}; const Icon = ui.Gone; const View = () => jsx(Icon, {{}})",
        "at-once": f"const Icon = {take}.Gone; const View = () => jsx(Icon, {{}})",
        "quoted": f"let ui = {take}; const View = () => jsx(ui['Gone'], {{}})",
        "numbered": f"let ui = {take}; const View = () => _jsx2(ui.Gone, {{}})",
        "short": f"const e = React.createElement; const {{ Gone }} = {take}; const View = () => e(Gone)",
        "extended": f"let ui = {take}; class View extends ui.Gone {{}}",
    }
    sound = {
        "whole": f"var ui = __toESM({take}); const View = () => jsx(ui.default.Button, {{}})",
        "tested-variable": f"let ui = {take}; const Icon = ui.Gone; const View = () => Icon && jsx(Icon, {{}})",
        "early-return": f"let ui = {take}; function View() {{ if (!('Gone' in ui)) return; return jsx(ui.Gone) }}",
        "flag": f"let ui = {take}; const isNew = !!ui.Button; const View = () => isNew ? null : jsx(ui.Gone, {{}})",
        "exported": f"let ui = {take}; const View = () => jsx(ui.Button, {{}})",
        "unused": f"const {{ Gone }} = {take}",
        "default": f"const {{ Gone = Other }} = {take}; const View = () => jsx(Gone, {{}})",
        "fallback": f"let ui = {take}; const View = () => jsx(ui.Gone ?? ui.Button, {{}})",
        "tested": f"const {{ Gone }} = {take}; const View = () => Gone && jsx(Gone, {{}})",
        "older": f"let ui = {take}; const View = () => ui.Button ? jsx(ui.Button, {{}}) : jsx(ui.Gone, {{}})",
        "optional": f"let ui = {take}; const View = () => ui.gone?.()",
        "shadowed": f"let e={take},t=e=>jsx(e.Gone,{{}})",
    }
    install(box, {name: runs(statements) for name, statements in (broken | sound).items()})
    assert rules(box) == dict.fromkeys(broken, "missing-browser-export")


def test_a_host_side_that_wraps_the_loader_may_supply_a_module(box):
    shim = "export const tap = (server) => server.tapIndex((page) => page + `__ModuleLoader__.load({ id: 'old-ui' })`)"
    install(box, {"notes": runs("require('old-ui')"), "todo": runs("require('other-ui')")}, files={"shim.js": shim})
    assert rules(box) == {"todo": MODULE}


def test_why_and_plugins_show_the_fault(box):
    install(box, {"@me/notes": waits("gone")})
    box.write("home/profiles/web/node_modules/@me/notes/cordis.patch.yml", "- insert: [{id: jot, name: '@me/notes'}]")
    for subject in ("@me/notes", "jot"):
        answer = box.json("why", "web", subject, status=1)
        assert (answer["available"], answer["cause"]["rule"]) == (False, SERVICE)
    assert [plugin["state"] for plugin in box.json("plugins", "web")["plugins"]] == ["failed"]


@pytest.mark.slow
@pytest.mark.parametrize("older", OLDER)
def test_upgrade_names_what_the_other_page_lacks(box, older):
    install(box, {"old": waits("settingsScope"), "new": runs("require('zod')"), "both": waits("slots")})
    assert rules(box.use(older), "web", "--to", wheel(), command="upgrade") == {"old": SERVICE}
    assert rules(box.use(CURRENT), "web", "--to", wheel(older), command="upgrade") == {"new": MODULE}


@pytest.mark.slow
@pytest.mark.parametrize("modules", [unpacked, from_npm])
def test_the_page_of_a_folder_installation_is_read(box, modules):
    use_folder(box, modules())
    install(box, {"notes": waits("slots", "gone"), "todo": runs("require('vue')"), "sound": runs("require('react')")})
    notes, todo = faults(box)
    assert ('service "gone"' in notes["message"], todo["rule"]) == (True, MODULE)


def typert(box, schemas="", invocations="", package="notes"):
    source = f"""const model = {{ services: [], events: [], objects: [] }}
    const codec = {{ mode: 'strict', typeSymbol: 'Note', schema: {{}} }}
    export const TYPERT = {{ package: '{package}', face: 'host', model,
      schemas: [{schemas}], invocations: [{invocations}] }}"""
    exports = {".": "./index.js", "./typert": "./typert.js"}
    install(box, {"notes": None}, "sdk", {"platform": "none"}, {"typert.js": source}, exports=exports)


@pytest.mark.parametrize(
    ("version", "parts", "severity"),
    [
        (CURRENT, {"schemas": "{ name: 'Note', schema: {} }"}, "warning"),
        (CURRENT, {"invocations": "{ parameters: [], result: codec }"}, "warning"),
        (CURRENT, {"package": "former-name"}, "warning"),
        (CURRENT, {"schemas": "{ name: 'Note', create() {} }"}, None),
        (CURRENT, {"schemas": "{ name: 'Note', ...globalThis.more }"}, None),
        (OLDER[0], {"schemas": "{ name: 'Note', create() {} }"}, "error"),
        (OLDER[0], {"invocations": "{ parameters: [], result: codec }"}, None),
    ],
)
def test_a_typert_manifest_is_held_to_the_form_of_this_version(box, version, parts, severity):
    typert(box.use(version), **parts)
    assert [(f["rule"], f["severity"]) for f in faults(box, "sdk")] == ([(TYPERT, severity)] if severity else [])


@pytest.mark.boot
def test_a_real_boot_refuses_that_manifest_too_and_it_stays_one_finding(box):
    typert(box, "{ name: 'Note', schema: {} }")
    (finding,) = [f for f in box.json("check", "sdk", "--live")["findings"] if f["severity"] != "note"]
    assert finding["rule"] == TYPERT
    assert any('schema "Note" has no create()' in related["message"] for related in finding["related"])


@pytest.mark.slow
def test_a_script_that_changes_is_read_again(box):
    install(box, {"notes": waits("gonee")})
    time.sleep(2.1)  # a newer file is not cached
    assert rules(box) == rules(box) == {"notes": SERVICE}
    install(box, {"notes": waits("slots")})
    assert rules(box) == {}


@pytest.mark.parametrize(
    "source",
    [
        runs("require('vue'); " + "f(a);" * (limits.SCRIPT_TOKENS // 4)),
        runs("const deep = " + "[" * 5000 + "]" * 5000 + "; require('vue')"),
        runs("require('vue'); ) ("),
    ],
    ids=["dense", "deep", "unparsed"],
)
def test_a_script_beyond_the_reader_is_not_judged(box, source):
    install(box, {"notes": source})
    assert rules(box) == {}


@pytest.mark.slow
def test_a_half_that_would_not_be_published(box):
    with_pnpm(box)
    folder = box.bundle("draft", "notes", "[]", {"client.js": ""}, exports={"./client": "./client.js"})
    manifest = folder / "package.json"
    manifest.write_text(manifest.read_text().replace('"type"', '"files": ["*.yml"], "type"'))
    findings = box.json("check", "web", "--with-bundle", folder)["findings"]
    assert ["client.js" in f["message"] for f in findings if f["rule"] == "unpublished-file"] == [True]
