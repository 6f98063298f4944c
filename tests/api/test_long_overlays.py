"""An overlay judges a call on the entries that matter to it. That gives exactly what all of them would give."""

import random

import pytest
from editing_rig import demo
from hosting import host  # noqa: F401

import dshconf
from dshconf import inspection
from dshconf.editing.rows import targets
from dshconf.operations import overlay as operation
from dshconf.syntax import limits

pytestmark = pytest.mark.usefixtures("host")

IDS = ["a", "b", "c", "mcp-s", "inner", "box", "notes", "plain", "a#2"]
PLUGINS = ["./p.mjs", "./p.mjs", "cordis:group", "@deepseek-ai/dsh-time-context", "not-installed"]
VALUES = [1, "two\nlines\n", "- x", None, {}, [1, 2], dshconf.js("1 +"), dshconf.js("process.env.A")]


def some_call(rng):
    row = rng.choice([*IDS, "box/inner", "box/a", "cordis:group", "@deepseek-ai/dsh-time-context", "s"])
    children = [{"id": name, "name": "cordis:group", "config": []} for name in rng.sample(IDS[:5], rng.randint(0, 2))]
    calls = [
        *[("insert", rng.choice(IDS), rng.choice(PLUGINS), rng.choice([None, {"limit": 1}, children]))] * 4,
        ("disable", row),
        ("disable", rng.choice(IDS), row),
        ("enable", row),
        ("set", row, rng.choice(["config.limit", "config.limti", "config.serverName"]), rng.choice([*VALUES, "t"])),
        ("set", row, "group", True),
        ("replace_config", rng.choice(["box", row]), children),
        ("add_mcp", rng.choice(["s", "t", "s!"]), {"command": rng.choice(["node", "sh"])}),
    ]
    return *rng.choice(calls), rng.random() < 0.3


def results(profile, calls):
    overlay, found = profile.overlay(), []
    for method, *arguments, force in calls:
        try:
            getattr(overlay, method)(*arguments, force=force)
        except dshconf.Error as error:
            found.append(error.findings)
        found.append(overlay.to_yaml())
    return found


@pytest.mark.sample(2)
@pytest.mark.parametrize("seed", range(8))
def test_each_call_comes_out_as_in_the_whole_overlay(box, monkeypatch, seed):
    demo(box)
    box.write("cwd/p.mjs", "export function apply() {}")
    rng, profile = random.Random(seed), dshconf.load("p")
    runs = [[some_call(rng) for _ in range(30)] for _ in range(4)]
    found = [results(profile, calls) for calls in runs]
    monkeypatch.setattr(operation, "_in_part", lambda *_: None)
    assert found == [results(profile, calls) for calls in runs]
    assert all(len(each) > 30 and "insert" in each[-1] for each in found)


def test_what_a_call_reads_does_not_grow_with_the_overlay(box, monkeypatch):
    demo(box)
    box.write("cwd/p.mjs", "export function apply() {}")
    overlay, lengths, write_of = dshconf.load("p").overlay(), [], targets.EditedFile.write_of
    monkeypatch.setattr(targets.EditedFile, "write_of", lambda s, text: lengths.append(len(text)) or write_of(s, text))
    longest = []
    for n in range(10, 40):
        overlay.insert(f"r{n}", "./p.mjs").add_mcp(f"s{n}", {"command": "node"}).set(f"r{n}", "config.n", n)
        overlay.set("notes", "config.limit", 10 + n)
        longest.append(max(lengths))
    assert longest[1] == longest[-1] < len(overlay.to_yaml()) / 10


def test_the_limit_of_a_file_holds_for_the_whole_overlay(box, monkeypatch):
    demo(box)
    overlay = dshconf.load("p").overlay()
    monkeypatch.setattr(limits, "FILE_VALUES", 20)
    for n in range(4):
        overlay.insert(f"r{n}", "@deepseek-ai/dsh-time-context")
    with pytest.raises(dshconf.Error, match="limit of 20 values"):
        overlay.insert("r4", "@deepseek-ai/dsh-time-context")


def test_what_a_call_composes_does_not_grow_with_the_profile(box, monkeypatch):
    compose, sizes, largest = inspection.compose, [], []

    def counted(*arguments):
        composition = compose(*arguments)
        sizes.append(len(composition.events) + len(composition.entries))
        return composition

    monkeypatch.setattr(inspection, "compose", counted)
    for count in (5, 50):
        demo(box, [{"insert": [{"id": f"r{n}", "name": "./p.mjs", "config": {"kept": n}} for n in range(count)]}])
        overlay = dshconf.load("p").overlay().set("r0", "config.n", 0)
        sizes.clear()
        for n in range(1, count):
            overlay.set(f"r{n}", "config.n", n)
        largest.append(max(sizes))
        assert overlay.to_yaml().count("kept") == count
    assert largest[0] == largest[1]


@pytest.mark.slow
def test_each_edit_of_a_shipped_row_comes_out_as_in_the_whole_profile(box, monkeypatch):
    box.write("home/settings.yaml", "shell: {timeoutMs: 5}\nweb-search-deepseek: {model: m}\n")
    rng, profile = random.Random(0), dshconf.load("web")
    ids = ["tool-web", "tool-todo", "bash-sandbox", "sandbox-policy", "web-search-deepseek", "session-telemetry-otel"]
    changes = [("disable",), ("enable",), ("set", "config.timeoutMs", 9), ("set", "config.model", "n")]
    calls = [(method, row, *rest, rng.random() < 0.2) for row in ids for method, *rest in changes]
    rng.shuffle(calls)
    found = results(profile, calls)
    monkeypatch.setattr(operation, "_in_part", lambda *_: None)
    assert found == results(profile, calls) and "timeoutMs" in found[-1]
