"""`tools`, `services` and deciding `!!js`."""

import json
import re
import time

import pytest
from folders import unpacked, use_folder
from judge import names, sent_by_a_real_boot, with_rows


@pytest.mark.boot
def test_headless_is_sent_what_tools_lists(box, model):
    listed, live = box.json("tools", "headless"), box.json("tools", "headless", "--live")
    assert names(listed) == sent_by_a_real_boot(box, model)
    assert with_rows(listed) == with_rows(live)


@pytest.mark.boot
@pytest.mark.parametrize("profile", ["sdk", "sdk-minimal"])
def test_an_sdk_session_is_sent_what_tools_lists(box, model, profile):
    from deepseek_harness import DeepSeekHarness

    env = box.env | model.env
    with DeepSeekHarness(profile=profile, dsh_home=str(box.home), cwd=str(box.cwd), env=env) as harness:
        harness.run("hi")
    assert names(box.json("tools", profile)) == names(box.json("tools", profile, "--live")) == model.tools()


@pytest.mark.boot
@pytest.mark.parametrize(
    ("profile", "preset", "count"),
    [("acp", None, 25), ("web", None, 31), ("web", "minimal", 3), ("web", "ptc", 1), ("web", "cordis", 34)],
)
def test_the_catalog_agrees_with_a_boot(box, profile, preset, count):
    options = ["--preset", preset] if preset else []
    listed, live = (box.json("tools", profile, *options, *extra) for extra in ([], ["--live"]))
    assert (len(listed["tools"]), listed["unknown"]) == (count, [])
    assert with_rows(listed) == with_rows(live)


@pytest.mark.boot
def test_a_folder_installation_has_no_unknown_rows(box):
    use_folder(box, unpacked())
    listed, live = (box.json("tools", "web", *extra) for extra in ([], ["--live"]))
    assert (names(listed), listed["unknown"]) == (names(live), [])


def test_expect_pins_the_set(box):
    exact = ",".join(names(box.json("tools", "sdk-minimal")))
    box.dshconf("tools", "sdk-minimal", "--expect", exact, status=0)
    assert "missing: grep" in box.dshconf("tools", "sdk-minimal", "--expect", f"{exact},grep", status=1).stderr
    assert "not expected" in box.dshconf("tools", "sdk-minimal", "--expect", "bash", status=1).stderr

    box.write("home/profiles/sdk-minimal/odd.js", "export const apply = (ctx) => ctx.plugin(globalThis.other)")
    box.patch("sdk-minimal", "- insert: [{id: odd, name: ./odd.js}]")
    assert "--live" in box.dshconf("tools", "sdk-minimal", "--expect", exact, status=1).stderr


def test_an_unknown_preset_gets_suggestions(box):
    assert '"minimal"' in box.dshconf("tools", "web", "--preset", "minimall", status=2).stderr


@pytest.mark.boot
def test_services_agree_with_a_boot(box):
    box.patch("headless", "- {id: web, disabled: true}")
    listed, live = ({s["name"]: s for s in box.json("services", "headless", *x)["services"]} for x in ([], ["--live"]))
    assert listed == live
    assert (listed["web"]["status"], listed["web"]["stopped"]) == ("missing", ["web"])
    assert "tool-web" in listed["web"]["consumers"]
    assert listed["fs"]["providers"] == ["fs-sandbox"]


def test_services_have_realms(box):
    realms = {s["realm"] for s in box.json("services", "web")["services"] if s["name"] == "planMode"}
    assert "preset-standard/planning" in realms


def test_a_name_cannot_add_to_the_diagram(box):
    row = {"id": 'x"]\nclick r0 "http://127.0.0.1"', "name": "@deepseek-ai/dsh-tool-ask-user"}
    box.patch("sdk", [{"insert": [row]}])
    lines = box.dshconf("services", "sdk", "--format", "mermaid", status=0).stdout.splitlines()
    assert lines[0] == "flowchart LR"
    assert [line.count('"') for line in lines if "click" in line] == [2]


def decided(box, expressions, *options, **env):
    config = {f"v{n}": {"__jsExpr": source} for n, source in enumerate(expressions)}
    box.write("home/profiles/sdk-minimal/show.js", SHOW)
    box.patch("sdk-minimal", [{"insert": [{"id": "show", "name": "./show.js", "config": config}]}])
    (row,) = box.json("explain", "sdk-minimal", "show", *options, **env)["rows"]
    return [value["decided"] for value in row["values"] if "decided" in value]


SHOW = """
import { writeFileSync } from 'node:fs'
export function apply(ctx, config) { writeFileSync('seen.json', JSON.stringify(config)) }
"""


@pytest.mark.boot
def test_expressions_give_what_a_real_boot_gives(box):
    box.write("cwd/.env", "BOTH=project\nSHELL_WINS=project\n")
    box.write("home/.env", "BOTH=home\nONLY_HOME='a b' # note\n")
    expressions = [
        "[process.env.BOTH, process.env.ONLY_HOME, process.env.SHELL_WINS, process.env.NONE ?? 'none']",
        "process.platform + process.cwd()",
        "baseUrl",
        "new Set([ctx.baseUrl, baseUrl]).size",
        "dshHomePath('a', '..', 'b/c')",
        "[profileContext.name, ctx.get('profileContext').dir, ctx.profileContext.home]",
        "process.getBuiltinModule('node:path').resolve('x', '../y/')",
        "process.getBuiltinModule('os').homedir()",
        "({ n: Number('0x10') / 3, list: `a,${1 + 1}`.split(',') })",
        "'BOTH' in process.env && typeof require",
    ]
    ours = decided(box, expressions, SHELL_WINS="shell")
    box.dsh("--profile", "sdk-minimal", SHELL_WINS="shell")
    assert [answer["value"] for answer in ours] == list(
        json.loads((box.cwd / "seen.json").read_text(encoding="utf-8")).values()
    )
    assert "process.env.ONLY_HOME" in ours[0]["reads"]


def test_what_needs_the_host_is_unknown_and_never_runs(box):
    marker = box.root / "ran"
    expressions = [
        f"process.getBuiltinModule('node:fs').writeFileSync({str(marker)!r}, '')",
        "(() => { try { return process.pid } catch { return 0 } })()",
        "ctx.get('tools') ? 1 : 2",
        "Date.now()",
        "Math.random()",
        "fetch",
    ]
    assert [answer["outcome"] for answer in decided(box, expressions)] == ["unknown"] * len(expressions)
    assert not marker.exists()


@pytest.mark.boot
def test_the_globals_are_those_of_a_real_boot_or_unknown(box):
    def in_a_boot(expressions):
        ours = decided(box, expressions)
        box.dsh("--profile", "sdk-minimal")
        return ours, list(json.loads((box.cwd / "seen.json").read_text(encoding="utf-8")).values())

    (listed,), (real,) = in_a_boot(["Object.getOwnPropertyNames(globalThis)"])
    probes = [f"typeof {name}" for name in (*real, "InternalError", "window", "require")]
    probes += ["!new FormData()", "'EventTarget' in globalThis", "'localStorage' in global", "globalThis.Math.abs(-1)"]
    answers = zip(probes, *in_a_boot(probes), strict=True)
    assert [probe for probe, ours, seen in answers if ours["outcome"] != "unknown" and ours.get("value") != seen] == []
    assert listed["outcome"] == "unknown"


@pytest.mark.boot
def test_an_empty_id_is_an_id_too(box):
    box.profile("p", [])
    box.write("home/profiles/p/show.js", "export function apply(ctx, config) { console.log('started', config.n) }")
    box.patch("p", [{"insert": [{"id": "", "name": "./show.js", "config": {"n": n}} for n in (1, 2)]}])
    started = [int(n) for n in re.findall(r"started (\d)", box.dsh("--profile", "p", timeout=60).stdout)]
    assert [row["config"]["n"] for row in box.json("compose", "p", "--effective")["entries"]] == started == [2]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "source",
    [
        "while (true) {}",
        "'x'.repeat(2 ** 29).length",
        "/(a+)+$/.test('a'.repeat(60) + '!')",
        "(function f() { f() })()",
    ],
)
def test_a_costly_expression_is_unknown_and_spoils_no_other(box, source):
    began = time.monotonic()
    first, costly, last = decided(box, ["1", source, "2 + 2"])
    assert (first["value"], costly["outcome"], last["value"]) == (1, "unknown", 4)
    assert time.monotonic() - began < 30


def test_one_expression_cannot_change_the_next(box):
    assert decided(box, ["JSON.parse = () => 5", "JSON.parse('7')"])[1]["value"] == 7


def test_an_error_is_shown(box):
    (answer,) = decided(box, ["proces.env.X"])
    assert (answer["outcome"], "proces" in answer["detail"]) == ("error", True)


def test_what_comes_from_a_secret_variable_is_masked(box):
    sources = ["process.env.MY_TOKEN.toUpperCase()", "!process.env.MY_TOKEN", "Object.values(process.env).join()"]
    answers = decided(box, sources, MY_TOKEN="plain")
    assert [answer["value"] for answer in answers] == ["********", False, "********"]
    assert "PLAIN" not in box.dshconf("compose", "sdk-minimal", "--effective", MY_TOKEN="plain").stdout
    assert decided(box, sources, "--show-secrets", MY_TOKEN="plain")[0]["value"] == "PLAIN"


def test_the_effective_tree(box):
    box.bundle("p", "old", "[]", {"index.js": "export function apply() {}"}, engines={"dsh": "<0.1"})
    box.profile("p", [])
    box.patch(
        "p",
        """\
        - insert:
            - {id: twice, name: 'cordis:group', group: true, config: []}
            - id: group
              name: cordis:group
              group: true
              disabled: !!js process.platform === 'win32'
              config:
                - {id: child, name: '@deepseek-ai/dsh-web', config: {searchProvider: !!js process.env.WHO}}
            - {id: gated, name: old}
            - {id: twice, name: '@deepseek-ai/dsh-llm', config: {later: !!js ctx.someService.x}}
        """,
    )
    twice, group, gated = box.json("compose", "p", "--effective", "--platform", "win32", "--env", "WHO=me")["entries"]
    assert twice == {
        "id": "twice",
        "name": "@deepseek-ai/dsh-llm",
        "config": {"later": {"__jsExpr": "ctx.someService.x"}},
    }
    assert group["disabled"] is group["config"][0]["disabled"] is gated["disabled"] is True
    assert group["config"][0]["config"] == {"searchProvider": "me"}

    group = box.json("compose", "p", "--effective", "--platform", "linux")["entries"][1]
    assert (group["disabled"], group["config"][0]) == (
        False,
        {"id": "child", "name": "@deepseek-ai/dsh-web", "config": {}},
    )
