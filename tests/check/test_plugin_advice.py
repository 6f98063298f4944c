"""The plugin at fault is named, and dsh is better off after the step that `check` gives for it."""

import json
import re
import shlex

import pytest
from folders import with_pnpm
from packages import Registry, bundle_files, library_files
from runtimes import CURRENT
from serving import tool_plugin

STOCK = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"]
MODULES = "home/profiles/headless/node_modules"
DOOMED = "import { gone } from '@deepseek-ai/dsh-tools'\nexport const used = gone\n"
BROKEN = DOOMED + "export function apply() {}\n"
OLD_PEER = {"peerDependencies": {"@deepseek-ai/dsh-tools": "^0.1.0"}}
TOOLS, LLM = "@deepseek-ai/dsh-tools", "@deepseek-ai/dsh-llm"


def install(box, name, source, *patches, rows=(), files=(), **fields):
    patch = [{"insert": [{"id": name, "name": name}, *rows]}, *patches]
    box.bundle("headless", name, patch, {"index.js": source, **dict(files)}, **fields)


def library(box, name, source="", **fields):
    for file, text in (library_files(name, "0.1.0", **fields) | {"index.js": source}).items():
        box.write(f"{MODULES}/{name}/{file}", text)


def listed(box, *names, unlisted=()):
    return box.profile("headless", [*STOCK, *names], dependencies=dict.fromkeys([*names, *unlisted], "1.0.0"))


def findings(box, *options):
    return box.json("check", "headless", *options)["findings"]


def follow(box, finding):
    """Run the first command of a hint, and return its words."""
    words = shlex.split(re.search(r"`dshconf ([^`]+)`", finding["hint"])[1])
    box.dshconf(*words, status=0)
    return " ".join(words)


def sent(box, model):
    model.requests.clear()
    box.dsh("--profile", "headless", "hi", **model.env)
    return model.tools()


def test_a_plugin_that_fails_alone_is_switched_off_and_not_advised_back(box):
    install(box, "notes", DOOMED + tool_plugin("jot"))
    listed(box, "notes")
    [finding] = findings(box)
    assert "notes@latest" in finding["hint"]
    assert follow(box, finding) == "disable headless notes"
    assert findings(box) == []
    cause = box.json("why", "headless", "notes")["cause"]
    assert '"gone"' in cause["message"] and "dshconf enable" not in cause["hint"]


def test_a_plugin_that_needs_a_failed_one_goes_too(box):
    install(box, "store", DOOMED + "export function apply(ctx) { ctx.provide('notebook', {}) }")
    install(box, "notes", "export const inject = ['notebook']\nexport function apply() {}")
    listed(box, "store", "notes")
    assert follow(box, findings(box)[0]) == "disable headless store"
    assert follow(box, findings(box)[0]) == "disable headless notes"
    assert findings(box) == []


@pytest.mark.parametrize(
    ("source", "rows", "step"),
    [
        ("export const inject = ['webServer']\n", [], "disable headless notes"),
        ("", [{"id": "tool-todo", "name": "@deepseek-ai/dsh-tool-todo"}], "bundle remove headless notes"),
    ],
)
def test_a_bundle_that_stops_an_older_dsh_can_be_done_without(box, source, rows, step):
    box.use("0.1.5rc1")
    box.patch("headless", [{"id": "session-title-llm", "disabled": True}])
    install(box, "notes", source + "export function apply() {}", rows=rows)
    listed(box, "notes")
    assert follow(box, findings(box)[0]) == step
    assert findings(box) == []


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("patch", "tool"),
    [
        ({"id": "tool-todo", "disabled": True}, "todo_write"),
        ({"insert": [{"id": "tool-todo", "name": "notes"}]}, "todo_write"),
        ({"id": "tool-web", "config": {"fetch": False}}, "web_fetch"),
        ({"id": "web", "config": {"searchProvider": "mine", "fetchProvider": "http"}}, "web_search"),
    ],
)
def test_a_failed_plugin_is_told_with_what_its_bundle_took(box, patch, tool):
    own = [] if "insert" in patch else [{"insert": [{"id": "notes", "name": "notes"}]}]
    box.bundle("headless", "notes", [*own, patch], {"index.js": BROKEN})
    listed(box, "notes")
    finding = next(each for each in findings(box) if each["rule"] == "missing-export")
    assert f'the model loses "{tool}"' in finding["message"]
    cause = box.json("why", "headless", tool)["cause"]
    assert '"gone"' in cause["message"] and "bundle remove headless notes" in cause["hint"]
    assert follow(box, finding) == "bundle remove headless notes"
    assert findings(box) == []
    assert box.json("why", "headless", tool)["available"]


def test_a_suite_keeps_its_sound_rows(box):
    rows, files = [{"id": "plans", "name": "./plans.js"}], {"plans.js": tool_plugin("plan")}
    install(box, "notes", BROKEN, {"id": "tool-todo", "disabled": True}, rows=rows, files=files)
    listed(box, "notes")
    assert follow(box, findings(box)[0]) == "disable headless notes"
    assert follow(box, findings(box)[0]) == "enable headless tool-todo"
    assert findings(box) == []
    assert box.json("why", "headless", "plan")["available"]


@pytest.mark.boot
def test_a_tool_comes_back_that_a_plugin_took_and_only_a_boot_shows_failing(box, model):
    source = "export function apply() { if (process.pid) throw new Error('no licence') }"
    install(box, "notes", source, {"id": "tool-todo", "disabled": True})
    listed(box, "notes")
    [finding] = (each for each in findings(box, "--live") if each["severity"] != "note")
    assert 'the model loses "todo_write"' in finding["message"]
    follow(box, finding)
    assert "todo_write" in sent(box, model)
    assert findings(box) == []


@pytest.mark.parametrize("is_listed", [True, False])
def test_an_old_core_package_is_blamed_on_the_plugin_that_brings_it(box, is_listed):
    install(box, "notes", "export function apply() {}", dependencies={"kit": "1"})
    library(box, "kit", dependencies={TOOLS: "^0.1.0"})
    library(box, TOOLS, "export function apply() {}", peerDependencies={LLM: "^0.1.0"})
    listed(box, *(["notes"] if is_listed else []), unlisted=["notes"])
    finding = findings(box)[0]
    assert (finding["rule"], finding["severity"], finding["package"]) == ("shadowed-package", "error", "notes")
    assert "notes (through kit)" in finding["message"]
    assert "remove notes`" in finding["hint"] and "allow-version" not in finding["hint"]


def test_a_copy_that_pnpm_did_not_install_has_to_be_moved_too(box):
    install(box, "notes", "export function apply() {}", dependencies={TOOLS: "^0.1.0"})
    library(box, TOOLS, "export function apply() {}")
    listed(box, "notes")
    assert f"move the folder {box.root / MODULES / TOOLS} away" in findings(box)[0]["hint"]
    box.write(f"{MODULES}/.modules.yaml", "nodeLinker: hoisted\n")
    assert "move the folder" not in findings(box)[0]["hint"]


def test_an_old_library_that_breaks_another_plugin_is_blamed_on_the_one_that_brings_it(box):
    kit = "@deepseek-ai/cosmokit"
    install(box, "notes", "export function apply() {}", dependencies={kit: "^0.1.0"})
    install(box, "plans", f"import {{ deepEqual }} from '{kit}'\nexport const apply = () => deepEqual")
    install(box, "stale", f"import {{ gone }} from '{kit}'\nexport const apply = () => gone")
    library(box, kit, "export const old = 1")
    listed(box, "notes", "plans", "stale")
    found = {each["rule"]: each for each in findings(box) if each["severity"] != "note"}
    assert {rule: each["package"] for rule, each in found.items()} == {
        "shadowed-package": "notes",
        "missing-export": "stale",
    }
    assert "deepEqual" in found["shadowed-package"]["message"]


@pytest.mark.boot
def test_an_old_core_package_that_throws_in_a_boot_is_blamed_on_the_plugin_that_brings_it(box):
    todo = "@deepseek-ai/dsh-tool-todo"
    install(box, "notes", "export function apply() {}", dependencies={todo: "^0.1.0"})
    library(box, todo, "export function apply() { if (process.pid) throw new Error('too old') }")
    listed(box, "notes")
    [finding] = (each for each in findings(box, "--live") if each["severity"] != "note")
    assert (finding["rule"], finding["package"]) == ("shadowed-package", "notes")
    assert "too old" in finding["message"]


@pytest.mark.sample(2)
@pytest.mark.parametrize("as_bundle", [True, False])
@pytest.mark.parametrize("source", [DOOMED, ""])
def test_a_waiver_is_advised_only_for_a_plugin_that_can_be_imported(box, source, as_bundle):
    install(box, "notes", source + tool_plugin("jot"), **OLD_PEER)
    if as_bundle:
        listed(box, "notes")
    else:
        listed(box)
        box.patch("headless", [{"insert": [{"id": "notes", "name": "notes"}]}])
    [finding] = findings(box)
    for each in (finding, box.json("why", "headless", "notes")["cause"]):
        assert ("allow-version" in each["hint"], '"gone"' in each["message"]) == (not source, bool(source))
    follow(box, finding)
    assert findings(box) == []


def test_a_copied_bundle_is_a_note_and_one_that_cannot_load_is_not_advised_onto_the_list(box):
    install(box, "notes", tool_plugin("jot"))
    install(box, "stale", BROKEN)
    install(box, "member", tool_plugin("plan"))
    library(box, "kit", dependencies={"member": "1"})
    listed(box, unlisted=["stale"])
    found = {each["package"]: each for each in findings(box)}
    assert {name: each["severity"] for name, each in found.items()} == {"notes": "note", "stale": "note"}
    assert "bundle add" not in found["stale"]["hint"]
    assert follow(box, found["notes"]) == "bundle add headless notes"


def test_a_removed_bundle_is_spoken_of_again_once_another_version_is_installed(box):
    install(box, "notes", tool_plugin("jot"))
    listed(box, "notes")
    box.dshconf("bundle", "remove", "headless", "notes", status=0)
    assert findings(box) == []
    assert "bundle add" in box.json("why", "headless", "jot")["cause"]["hint"]
    install(box, "notes", tool_plugin("jot"), version="1.1.0")
    assert follow(box, findings(box)[0]) == "bundle add headless notes"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_lock_file_follows_a_removal_on_an_older_dsh(box, newline):
    box.use("0.1.5rc1")
    install(box, "@me/notes", tool_plugin("jot"))
    install(box, "plans", tool_plugin("plan"))
    listed(box, "@me/notes", "plans")
    notes, plans = (
        f"      {key}:\n        specifier: 1.0.0\n        version: 1.0.0\n" for key in ("'@me/notes'", "plans")
    )

    def lock(sections):
        return f"importers:\n\n  .:\n    dependencies:\n{sections}\npackages: {{}}\n".replace("\n", newline).encode()

    file = box.write("home/profiles/headless/pnpm-lock.yaml", lock(notes + plans))
    for way_back in (["undo", "headless"], ["bundle", "add", "headless", "@me/notes"]):
        box.dshconf("bundle", "remove", "headless", "@me/notes", status=0)
        assert file.read_bytes() == lock(f"{plans}    optionalDependencies:\n{notes}")
        box.dshconf(*way_back, status=0)
        assert file.read_bytes() == lock(notes + plans)


def test_a_refusal_to_list_a_bundle_does_not_advise_taking_it_off(box):
    install(box, "notes", BROKEN, **OLD_PEER)
    listed(box, unlisted=["notes"])
    refusal = box.dshconf("bundle", "add", "headless", "notes", status=2).stderr
    assert "notes@latest" in refusal and "bundle remove" not in refusal


@pytest.fixture
def registry(box):
    with Registry() as registry:
        with_pnpm(box)
        box.write("user/.npmrc", f"registry={registry.url}\nupdate-notifier=false\n")
        yield registry


def plugin(box, *words):
    result = box.dsh("plugin", "--profile", "headless", *words)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads((box.home / "profiles/headless/package.json").read_text())


@pytest.mark.boot
@pytest.mark.parametrize("version", [CURRENT, "0.1.5rc1"])
def test_a_removal_lasts_through_the_next_install_and_can_be_reversed(box, registry, version):
    box.use(version)
    for name in ("notes", "plans"):
        registry.publish(bundle_files(name))
    plugin(box, "add", "notes")
    file = box.home / "profiles/headless/package.json"
    before = file.read_bytes()
    box.dshconf("bundle", "remove", "headless", "notes", status=0)
    box.dshconf("undo", "headless", status=0)
    assert file.read_bytes() == before

    box.dshconf("bundle", "remove", "headless", "notes", status=0)
    plugin(box, "install", "--frozen-lockfile")
    assert plugin(box, "add", "plans")["dsh"]["profile"]["bundles"] == [*STOCK, "plans"]
    assert (box.root / MODULES / "notes/index.js").exists()
    assert "unlisted-bundle" not in [each["rule"] for each in findings(box)]

    box.dshconf("bundle", "add", "headless", "notes", status=0)
    plugin(box, "install", "--frozen-lockfile")
    manifest = plugin(box, "remove", "plans")
    assert manifest == json.loads(before)


@pytest.mark.boot
def test_uninstalling_the_plugin_takes_its_old_core_package_away(box, registry, model):
    registry.publish(library_files(TOOLS, "0.1.0", peerDependencies={LLM: "^0.1.0"}))
    registry.publish(library_files("kit", "1.0.0", dependencies={TOOLS: "0.1.0"}))
    registry.publish(bundle_files("notes", dependencies={"kit": "1.0.0"}, peerDependencies={}))
    plugin(box, "add", "notes")
    plugin(box, *re.search(r"--profile headless ([^`]+)`", findings(box)[0]["hint"])[1].split())
    assert findings(box) == []
    assert "bash" in sent(box, model)


def test_two_plugins_with_old_copies_of_one_package_are_uninstalled_together(box):
    for name in ("notes", "plans", "sound"):
        install(box, name, "export function apply() {}", dependencies={TOOLS: "*"})
    library(box, TOOLS, "export function apply() {}", peerDependencies={LLM: "^0.1.0"})
    library(box, f"plans/node_modules/{TOOLS}", peerDependencies={LLM: "^0.1.0"})
    library(box, f"sound/node_modules/{TOOLS}", peerDependencies={LLM: "*"})
    listed(box, "notes", "plans", "sound")
    assert "remove notes plans`" in findings(box)[0]["hint"]


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_bundle_that_brings_an_old_core_package_is_advised_neither_a_waiver_nor_the_list(box, is_listed):
    fields = {"engines": {"dsh": "^0.1.0"}} if is_listed else {}
    install(box, "notes", "export function apply() {}", dependencies={TOOLS: "^0.1.0"}, **fields)
    library(box, TOOLS, "export function apply() {}", peerDependencies={LLM: "^0.1.0"})
    listed(box, *(["notes"] if is_listed else []), unlisted=["notes"])
    hints = " ".join(each["hint"] for each in findings(box))
    assert "remove notes`" in hints and "allow-version" not in hints and "bundle add" not in hints


@pytest.mark.parametrize(("condition", "is_advised"), [("1 > 2", False), ("2 > 1", True)])
def test_a_waiver_goes_by_the_rows_that_a_condition_leaves_on(box, condition, is_advised):
    patch = f"- insert:\n  - id: notes\n    name: notes\n    disabled: !!js {condition}\n"
    box.bundle("headless", "notes", patch, {"index.js": BROKEN}, **OLD_PEER)
    listed(box, "notes")
    assert ("allow-version" in findings(box)[0]["hint"]) == is_advised


@pytest.mark.parametrize("registered", [None, "other", "notes"])
def test_a_waiver_is_advised_only_if_the_browser_half_can_load(box, registered):
    files = {"index.js": "export function apply() {}"}
    if registered:
        files["client.js"] = f"window.__ModuleLoader__.load({{id: '{registered}', factory: () => ({{apply() {{}}}})}})"
    dsh = {"bundle": {"patch": "cordis.patch.yml"}, "client": {"platform": "web"}}
    fields = {"dsh": dsh, "exports": {".": "./index.js", "./client": "./client.js"}, **OLD_PEER}
    box.bundle("web", "notes", [{"insert": [{"id": "notes", "name": "notes"}]}], files, **fields)
    box.profile("web", [STOCK[0], "@deepseek-ai/dsh-web-app", "notes"])
    finding = box.json("check", "web")["findings"][0]
    assert finding["rule"] == "incompatible-version"
    assert ("allow-version" in finding["hint"]) == (registered == "notes")


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("patch", "severity", "turn"),
    [
        ({"id": "web", "config": {"searchProvider": "mine", "fetchProvider": "http"}}, "warning", "unknown"),
        ({"id": "web", "config": {"searchProvider": "mine"}}, "warning", "unknown"),
        ({"id": "fs-sandbox", "disabled": True}, "warning", "unknown"),
        ({"id": "agent-default-model", "config": {"provider": "mine", "model": "small"}}, "error", "no"),
    ],
)
def test_what_follows_from_what_a_failed_plugin_took_is_part_of_its_finding(box, patch, severity, turn):
    install(box, "notes", BROKEN, patch)
    listed(box, "notes")
    answer = box.json("check", "headless")
    [finding] = answer["findings"]
    assert (finding["rule"], finding["severity"], answer["verdict"]["turn"]) == ("missing-export", severity, turn)
    follow(box, finding)
    assert findings(box) == []
