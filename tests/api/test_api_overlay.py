"""The overlay builder: the real dsh reads what it writes, and slips raise before anything boots."""

import enum
import re
from pathlib import Path

import pytest
from hosting import host  # noqa: F401

import dshconf
from dshconf.syntax.reader import read_yaml

pytestmark = pytest.mark.usefixtures("host")


class Mode(enum.StrEnum):
    READ_ONLY = "read-only"


def dumped(box, profile, overlay):
    """dsh's own rows, by id. The file lies elsewhere than the working directory."""
    result = box.dsh("--profile", profile, "--patch", box.write("overlay.yml", overlay.to_yaml()), "--dump-config")
    assert (result.returncode, result.stderr) == (0, "")
    return {row["id"]: row for row in read_yaml(result.stdout, None).value}


@pytest.mark.slow
def test_dsh_composes_what_was_asked(box):
    plugin = box.write("cwd/my plugin.mjs", "export function apply() {}")
    awkward = {"yes": "no", "1": "0x10", "a: b": "# c\n  d", "list": ({}, [], None, 1.5), "path": Path("x")}
    profile = dshconf.load("sdk", show_secrets=True)
    overlay = (
        profile.overlay()
        .disable("tool-bash", "tool-pwsh")
        .enable("hmr")
        .set("sandbox-policy", "config.mode", Mode.READ_ONLY)
        .set("session-title", ["config", "maxTitleBytes"], dshconf.js("process.env.WIDE ? 200 : 80"))
        .replace_config("tool-web", {"fetch": False})
        .insert("mine", "./my plugin.mjs", awkward)
        .set("mine", "config.later", True)
    )
    rows = dumped(box, "sdk", overlay)
    assert [rows[name]["disabled"] for name in ("tool-bash", "tool-pwsh", "hmr")] == [True, True, False]
    assert rows["sandbox-policy"]["config"] == {"mode": "read-only", "workspaceRoot": dshconf.js("process.cwd()")}
    assert rows["session-title"]["config"]["maxTitleBytes"] == {"__jsExpr": "process.env.WIDE ? 200 : 80"}
    assert rows["session-title"]["config"]["fallbackMaxWords"] == 5
    assert rows["tool-web"]["config"] == {"fetch": False}
    config = awkward | {"list": [{}, [], None, 1.5], "path": str(box.cwd / "x"), "later": True}
    assert rows["mine"] == {"id": "mine", "name": plugin.as_uri(), "config": config}
    assert profile.with_overlay(overlay).compose() == list(rows.values())


@pytest.mark.slow
def test_a_row_of_a_preset_is_changed_by_restating_the_preset(box):
    web = dshconf.load("web", show_secrets=True)
    overlay = web.overlay().disable("tool-web", preset="standard")
    changed = web.with_overlay(overlay)
    assert changed.compose() == list(dumped(box, "web", overlay).values())
    assert [(c.id, c.preset, c.path) for c in web.compare(changed).changes] == [("tool-web", "standard", ("disabled",))]
    assert changed.why("web_search").cause.hint == "switch it on with `Overlay.enable()`"


def test_a_host_row_whose_twin_agents_use_is_not_taken_for_it(box):
    overlay = dshconf.load("web").overlay()
    with pytest.raises(dshconf.Error, match='add preset="standard"') as raised:
        overlay.disable("tool-bash")
    assert [finding.rule for finding in raised.value.findings] == ["row-in-preset"]
    assert dumped(box, "web", overlay.disable("tool-bash", force=True))["tool-bash"]["disabled"] is True


def test_overlays_stack_and_a_profile_stays_as_it_was():
    stock = dshconf.load("sdk-minimal")
    first = stock.overlay().set("session-title", "config.maxTitleBytes", 60)
    once = stock.with_overlay(first)
    first.disable("timer")
    twice = once.with_overlay(once.overlay().set("session-title", "config.fallbackMaxWords", 3))
    assert sorted(change.new for change in stock.compare(twice).changes) == [3, 60]


@pytest.mark.sample(6)
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda o: o.disable("timer", "persistant-bash"), 'did you mean "persistent-bash"'),
        (lambda o: o.set("llm-deepseek", "config.baseUrl", "http://127.0.0.1:9"), 'did you mean "baseURL"'),
        (lambda o: o.set("llm-deepseek", "baseURL", "http://127.0.0.1:9"), "did you mean config.baseURL"),
        (lambda o: o.replace_config("llm-deepseek", {"base_url": "x"}), 'did you mean "baseURL"'),
        (lambda o: o.replace_config("session-title", {}), "config.maxTitleBytes is required"),
        (lambda o: o.set("sandbox-policy", "config.mode", "readonly"), "must be read-only"),
        (lambda o: o.set("notes-tools", "config.maxStep", 3), 'did you mean "maxSteps"'),
        (lambda o: o.set("notes-tools", "config.maxSteps", 0), "at least 1"),
        (lambda o: o.set("notes-tools", "config.maxSteps", 101), "at most 100"),
        (lambda o: o.set("notes-store", "config.file", dshconf.js("process.env.")), "SyntaxError"),
        (lambda o: o.set("timer", "disabled", "false"), "any text disables"),
        (lambda o: o.set("notes-store", "config.file", "********"), "loaded with `show_secrets`"),
        (lambda o: o.insert("more", "dshconf-notes/store", {"file": "********"}), "force=True"),
        (lambda o: o.insert("tools", "@deepseek-ai/dsh-tool-todo"), 'the id "tools" is taken'),
        (lambda o: o.insert("todo", "@deepseek-ai/dsh-tool-todos"), 'did you mean "@deepseek-ai/dsh-tool-todo"'),
        (lambda o: o.insert("todo", "@deepseek-ai/dsh-tool-todo"), "is required"),
        (lambda o: o.insert("mine", Path("absent.mjs")), "does not exist"),
    ],
)
def test_a_slip_raises_and_changes_nothing(change, said):
    overlay = dshconf.load_template("notes-agent").overlay()
    with pytest.raises(dshconf.Error, match=re.escape(said)):
        change(overlay)
    assert overlay.to_yaml() == "[]\n"


def test_force_takes_a_key_that_the_schema_leaves_out():
    overlay = dshconf.load("sdk-minimal").overlay().set("llm-deepseek", "config.baseUrl", "x", force=True)
    assert "baseUrl: x" in overlay.to_yaml()


def test_a_key_that_resembles_one_of_an_unknown_plugins_raises(box):
    plugin = box.write("mine.mjs", "export function apply() {}")
    overlay = dshconf.load("sdk-minimal").overlay().insert("mine", plugin, {"endpointURL": "x"})
    with pytest.raises(dshconf.Error, match='did you mean "endpointURL"'):
        overlay.set("mine", "config.endpointUrl", "y")


@pytest.mark.parametrize(("value", "error"), [({1: "x"}, TypeError), (b"x", TypeError), (2**60, ValueError)])
def test_a_value_that_dsh_could_not_hold_raises(value, error):
    with pytest.raises(error):
        dshconf.load("sdk-minimal").overlay().set("timer", "config.x", value)
