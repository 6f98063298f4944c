"""Installations that were not tested: their rules are measured, and no guess blocks or alarms."""

import json
import shutil
import subprocess
import time
from dataclasses import replace

import pytest
from altered import BOOT, SDK_PRESET, WRITE, coming, edited, renumbered, replaced
from folders import from_npm, use_folder
from judge import check_parity, names
from random_stacks import random_stack
from runtimes import CURRENT, OLDER, VERSIONS
from sandbox import BASE, Sandbox

from dshconf.boot.measure.boot_probes import measure_boots
from dshconf.boot.measure.dump_probes import measure_dumps
from dshconf.fs.machine import Machine
from dshconf.runtime.behaviours import BEHAVIOURS
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.events import used_events
from dshconf.runtime.fingerprints import closest_version, package_digests
from dshconf.runtime.fingerprints import tested as digests_of_tested
from dshconf.runtime.installation import keep_knowledge
from dshconf.runtime.knowledge import Knowledge
from dshconf.runtime.read_behaviours import read_behaviours
from dshconf.syntax import limits

REPLACED_GROUP = """
- insert: [{id: g, name: 'cordis:group', group: true, config: [{id: old, name: a}]}]
- {id: g, config: [{id: new, name: b}]}
- {id: new, disabled: true}
- {id: old, disabled: true}
"""
NAME_IS_IGNORED = (BOOT, "if (name && name !== target.name) {", "if (false) {")
# No probe has a key of this name.
ODD_KEY_IS_DROPPED = (BOOT, 'if (key === "id") continue;', 'if (key === "zz") continue;')


def runtime_of(box):
    return find_runtime(None, Machine(box.env, box.cwd, box.root / "user", Machine.current().platform))


def use_file(box, file):
    box.runtime, box.env["DSHCONF_RUNTIME"] = file, str(file)


@pytest.fixture
def copies(tmp_path):
    yield tmp_path / "copies"
    shutil.rmtree(tmp_path / "copies", ignore_errors=True)  # 300 MB each


@pytest.mark.boot
@pytest.mark.parametrize("version", [*VERSIONS, "npm"])
def test_the_probes_alone_find_the_table(box, version):
    use_folder(box, from_npm()) if version == "npm" else box.use(version)
    runtime = runtime_of(box)
    assert runtime.knowledge.is_tested, "run scripts/build_catalog.py"
    assert package_digests(runtime) == digests_of_tested()[runtime.version]["packages"] or version == "npm"
    assert used_events(runtime) == digests_of_tested()[runtime.version]["events"]
    assert closest_version(runtime) == runtime.version
    least_alike = "0.1.0-rc.8" if version == CURRENT else "0.2.1-rc.2"
    dumped = measure_dumps(replace(runtime, known=Knowledge(least_alike, read_behaviours(runtime))))
    assert dumped.composes_alike
    known = measure_boots(replace(runtime, known=dumped))
    assert known.assumed == ["relists_bundles"]
    assert known.found == {name: getattr(BEHAVIOURS[runtime.version], name) for name in known.found}
    keep_knowledge(replace(runtime, version="9.0.0", known=known))
    assert replace(runtime, version="9.0.0").knowledge == known


@pytest.mark.slow
def test_shipped_profiles_that_cannot_be_read_are_asked_for(box):
    runtime = runtime_of(box)
    found = measure_dumps(replace(runtime, known=Knowledge("0.1.0-rc.8", {}))).found
    assert (found["templates"], found["retired_bundles"]) == runtime.behaviour[:2]


@pytest.mark.boot
@pytest.mark.parametrize(("version", "number"), [(CURRENT, "0.2.0"), (CURRENT, "0.1.7"), (OLDER[0], "0.4.0")])
def test_a_number_decides_nothing(box, copies, model, version, number):
    expected = names(box.use(version).json("tools", "web"))
    use_file(box, renumbered(copies, version, number))
    assert box.dsh("--version").stdout.strip() == number
    began = time.monotonic()
    assert "measuring the rules" in box.dshconf("layers", "web", status=0).stderr
    assert time.monotonic() - began < limits.MEASURE_SECONDS + 2
    assert "measuring" not in check_parity(box, "web").stderr
    assert [f for f in box.json("check", "web", status=0)["findings"] if f["severity"] != "note"] == []
    assert names(box.json("tools", "web")) == expected
    assert box.json("verify", "web", status=0)["runtime"]["closest"] == version.replace("rc", "-rc.")
    assert "dsh-web-app" in box.dshconf("launch", "web", "--recover", "--dry-run", status=0).stdout
    box.dshconf("launch", "web", "--dry-run", status=0)
    box.patch("headless", "[]\n- id: x\n")
    box.dshconf("launch", "headless", "--recover", "--", "hello", status=0, **model.env)
    assert "hello" in str(model.requests)


@pytest.mark.slow
def test_a_changed_rule_under_a_tested_number_is_followed(box, copies):
    indexes = "(target[key]=value)?.map&&buildMap(value);"
    use_file(box, replaced(copies, CURRENT, (BOOT, WRITE, indexes)))
    box.patch("web", REPLACED_GROUP)
    assert "not the build that was tested" in check_parity(box, "web").stderr
    assert box.json("compose", "web")["entries"][-1]["config"] == [{"id": "new", "name": "b", "disabled": True}]
    assert box.json("verify", "web", status=0)["runtime"]["differs"] == ["indexes_new_children"]
    box.patch("web", "[]")
    box.dshconf("check", "web", status=0)


@pytest.mark.slow
def test_verify_finds_a_rule_that_no_probe_knows(box, copies):
    use_file(box, replaced(copies, CURRENT, ODD_KEY_IS_DROPPED))
    box.dshconf("verify", "sdk", status=0)
    file = box.patch("sdk", "- id: tool-web\n  zz: {apiKey: sk-planted-secret-1}\n")
    before = box.files()
    (difference,) = box.json("verify", "sdk", status=1)["differences"]
    assert (difference["kind"], difference["id"], difference["path"]) == ("removed", "tool-web", ["zz", "apiKey"])
    assert (difference["origin"]["file"], difference["origin"]["line"]) == (str(file), 2)
    said = box.dshconf("verify", "sdk", status=1).stdout
    assert ("planted" in said + str(difference), "dsh 0.2.1-rc.2 (wheel" in said) == (False, True)
    assert box.files() == before


@pytest.mark.boot
def test_an_unknown_rule_is_announced_and_fails_a_live_check(box, copies):
    use_folder(box, edited(copies, NAME_IS_IGNORED))
    box.patch("sdk", "- {id: tool-web, name: other, disabled: true}\n")
    assert "a rule that dshconf does not know" in box.dshconf("tools", "sdk").stderr
    assert box.json("check", "sdk", "--live", status=1)["findings"][0]["rule"] == "runtime-disagrees"


@pytest.mark.slow
def test_verify_tells_when_one_side_refuses(box, copies):
    use_folder(
        box, edited(copies, (BOOT, 'if (key === "id") continue;', 'if (key === "zz") throw new Error("no zz");'))
    )
    box.patch("sdk", "- {id: tool-web, zz: 1}\n")
    (difference,) = box.json("verify", "sdk", status=1)["differences"]
    assert (difference["kind"], difference["dshconf"], "no zz" in difference["dsh"]) == ("refused", None, True)


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_verify_agrees_on_tested_versions(box, version):
    overlays = [word for file in random_stack(box.use(version), "verify") for word in ("--patch", file)]
    box.write("home/cordis.patch.yml", "\ufeff- insert: [{id: local, name: ./my 插件.js}]\r\n".encode())
    before = box.files()
    for arguments in (("mine", *overlays), ("mine", "--no-user-layer"), ("web",)):
        answer = box.json("verify", *arguments, status=0)
        assert (answer["differences"], answer["runtime"]["rules"]) == ([], "tested")
    assert box.files() == before
    box.patch("mine", "- id: a\n  apiKey: 'sk-planted-secret-2\n")
    said = box.dshconf("verify", "mine", status=0).stdout
    assert ("both refuse" in said, "planted" in said) == (True, False)


def test_verify_on_the_desktop_profile(box):
    box.profile("desktop", [BASE])
    box.patch("desktop", "- insert: [{id: local, name: ./plugin.js}]\n")
    box.dshconf("verify", "desktop", status=0)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The cache of a first run on the announced changes."""
    box = Sandbox(tmp_path_factory.mktemp("measured"))
    use_folder(box, coming())
    box.dshconf("layers", "web", status=0, XDG_CACHE_HOME=str(box.root / "cache"))
    return box.root / "cache"


@pytest.fixture
def newer(box, measured):
    box.env["XDG_CACHE_HOME"] = str(shutil.copytree(measured, box.root / "cache"))
    return use_folder(box, coming())


@pytest.mark.slow
def test_the_announced_changes_are_detected(box, newer):
    assert set(box.json("verify", "web", status=0)["runtime"]["differs"]) == {
        *("templates", "yaml", "validates_rows", "bundle_platforms", "indexes_new_children", "forgets_old_children")
    }
    assert [layer["layer"] for layer in box.json("layers", "sdk-preset")["layers"]][:2] == SDK_PRESET
    box.dshconf("check", "web", status=0)
    box.bundle("mine", "elsewhere", "- insert: [{id: a, name: a}]", dsh={"bundle": {"patch": [], "platforms": ["aix"]}})
    box.profile("mine", ["elsewhere"])
    box.patch("mine", REPLACED_GROUP + "- insert: [{id: n, name: n, config: [0b101, -.5, -0x1, 0o7]}]\n")
    assert box.json("compose", "mine")["entries"][-1]["config"] == ["0b101", -0.5, "-0x1", 7]
    box.dshconf("verify", "mine", status=0)
    said = box.dshconf("compose", "mine").stderr
    assert ('no row has the id "old"' in said, "is only for aix" in said) == (True, True)


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(4))
def test_random_stacks_under_the_announced_rules(box, newer, seed):
    overlays = [word for file in random_stack(box, seed) for word in ("--patch", file)]
    assert "the same" in box.dshconf("verify", "mine", *overlays, status=0).stdout


@pytest.mark.boot
def test_a_rejected_row_loses_its_tools(box, newer, model):
    box.patch("headless", "- {id: tool-web, disabled: 0}\n")
    box.run([*newer, "--profile", "headless", "hi"], **model.env)
    assert "web_fetch" not in model.tools()
    assert names(box.json("tools", "headless")) == model.tools()
    assert "rejects" in box.json("why", "headless", "web_fetch", status=1)["cause"]["message"]


@pytest.mark.slow
def test_a_gate_on_peers_alone(box, copies):
    dsh = use_folder(box, edited(copies, (BOOT, 'if (Object.hasOwn(engines, "dsh")) {', "if (false) {")))
    box.bundle("mine", "a", "- insert: [{id: a, name: a}]", engines={"dsh": "<0.1"})
    box.bundle("mine", "b", "- insert: [{id: b, name: b}]", engines={"dsh": "*"}, peerDependencies={BASE: "<0.1"})
    box.profile("mine", ["a", "b"])
    check_parity(box, "mine", dsh=dsh)
    assert [entry["id"] for entry in box.json("compose", "mine")["entries"]] == ["a"]


def test_a_borrowed_fact_says_so(box, newer):
    box.patch("sdk", "- {id: tool-web, config: {fetch: maybe}}\n")
    (finding,) = [f for f in box.json("check", "sdk", status=1)["findings"] if f["rule"] == "invalid-config"]
    assert finding["message"].endswith("(going by the catalog of dsh 0.2.1-rc.2)")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "lender"), [(CURRENT, "0.1.5-rc.1"), (OLDER[0], "0.2.1-rc.2"), (CURRENT, "0.1.0-rc.8")]
)
def test_a_catalog_that_is_far_off_raises_no_alarm_about_stock_rows(box, copies, version, lender):
    use_file(box, renumbered(copies, version, "0.9.0"))
    runtime = runtime_of(box)
    found = BEHAVIOURS[version.replace("rc", "-rc.")]._asdict()
    keep_knowledge(replace(runtime, known=Knowledge(lender, found, probed_at=time.time())))
    for profile in ("web", "headless"):
        assert f"that of {lender}" in box.dshconf("check", profile, status=0).stderr


@pytest.mark.boot
def test_catalog_measures_what_only_a_boot_shows(box, newer):
    assert "credentials" in box.json("verify", "sdk")["runtime"]["assumed"]
    assert box.json("catalog", status=0)["source"] == "built"
    assert box.json("verify", "sdk")["runtime"]["assumed"] == ["relists_bundles"]
    assert "no catalog" not in box.dshconf("tools", "sdk").stderr
    assert box.json("catalog")["source"] == "cached"


@pytest.mark.boot
@pytest.mark.slow
def test_a_runtime_whose_dump_hangs_blocks_nothing(box, copies, model):
    hang = 'if (process.argv.includes("--dump-config")) await new Promise(() => setInterval(() => {}, 1000));\n'
    use_folder(box, edited(copies, (BOOT, "const PROFILE_TEMPLATES", f"{hang}const PROFILE_TEMPLATES")))
    for longest in (limits.MEASURE_SECONDS + 5, limits.MEASURE_SECONDS - 5):
        began = time.monotonic()
        assert "could not be measured" in box.dshconf("compose", "web", status=0).stderr
        assert time.monotonic() - began < longest
    box.dshconf("launch", "headless", "--", "hello", status=0, **model.env)
    box.patch("headless", "[]\n- id: x\n")
    said = box.dshconf("launch", "headless", "--", "hello", status=1, **model.env).stderr
    assert ("dsh gets to try" in said, "--recover" in said) == (True, True)


@pytest.mark.slow
def test_two_first_runs_at_once(box):
    use_folder(box, coming())
    command = box.command("compose", "web", "--format", "json")
    runs = [subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    (first, said), (second, _) = (run.communicate(timeout=120) for run in runs)
    assert (json.loads(first) == json.loads(second), b"were measured" in said) == (True, True)
    assert "measuring" not in box.dshconf("compose", "web", status=0).stderr


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_only_costs_time(box):
    use_folder(box, coming())
    said = box.dshconf("compose", "web", status=0, XDG_CACHE_HOME=str(box.write("a file", ""))).stderr
    assert ("were measured" in said, "has to measure again" in said) == (True, True)
