"""`layers`, and what `compose` does besides matching dsh's dump."""

import pytest
from runtimes import OLDER
from sandbox import BASE

ROW = "- insert: [{id: a, name: a}]\n"


def by_name(box, *arguments):
    return {layer["layer"]: layer for layer in box.json("layers", *arguments, status=0)["layers"]}


def test_lists_every_layer_in_order(box):
    box.patch("web", "[]")
    layers = box.json("layers", "web", "--patch", box.write("extra.yml", ROW))["layers"]
    assert [(layer["kind"], layer["status"]) for layer in layers] == [
        ("bundle", "loaded"),
        ("bundle", "loaded"),
        ("profile", "loaded"),
        ("home", "absent"),
        ("overlay", "loaded"),
        ("telemetry", "loaded"),
    ]
    assert layers[0]["files"][0].startswith(f"{box.runtime}!/")


def test_the_installation_wins_and_the_losing_copy_is_named(box):
    lost = box.bundle("mine", BASE, ROW, version="9.9.9")
    box.bundle("mine", "own", ROW)
    box.profile("mine", [BASE, "own"])
    layers = by_name(box, "mine")
    assert (layers[BASE]["anchor"], layers[BASE]["version"]) == ("install", "0.2.1-rc.2")
    assert layers[BASE]["shadowed"] == [{"anchor": "profile", "version": "9.9.9", "directory": str(lost)}]
    assert (layers["own"]["anchor"], layers["own"]["version"]) == ("profile", "1.0.0")
    assert "hides 9.9.9" in box.dshconf("layers", "mine").stdout


def test_says_why_each_bundle_is_skipped(box):
    box.bundle("mine", "old", ROW, engines={"dsh": "^0.1.0"})
    box.bundle("mine", "exempt", ROW, engines={"dsh": "^0.1.0"})
    box.bundle("mine", "plugin", ROW, dsh={})
    box.write("home/profiles/mine/compatibility.json", {"exempt@1.0.0": ["0.2.1-rc.2"]})
    box.profile("mine", ["old", "exempt", "plugin", "@deepseek-ai/dsh-bsae"])
    old, exempt, plugin, misspelt = list(by_name(box, "mine").values())[:4]
    assert old["status"] == "skipped" and '"^0.1.0" excludes dsh 0.2.1-rc.2' in old["problems"][0]["message"]
    assert (exempt["status"], exempt["exempted"]) == ("loaded", True)
    assert plugin["problems"][0]["rule"] == "not-a-bundle"
    assert f'did you mean "{BASE}"' in misspelt["problems"][0]["hint"]
    older = by_name(box.use(OLDER[0]), "mine")
    assert (older["old"]["status"], older["plugin"]["status"]) == ("loaded", "broken")


def test_marks_a_broken_layer_and_carries_on(box):
    file = box.patch("web", "[]\n- id: a\n")
    home = box.write("home/cordis.patch.yml", ROW)
    layers = by_name(box, "web")
    assert (layers[str(file)]["status"], layers[str(home)]["status"]) == ("broken", "loaded")
    assert layers[str(file)]["problems"][0]["line"] == 1


def test_no_user_layer_leaves_broken_patches_unopened_and_keeps_overlays(box):
    box.patch("sdk-minimal", "- [")
    box.write("home/cordis.patch.yml", "- [")
    answer = box.json("compose", "sdk-minimal", "--no-user-layer", "--patch", box.write("x.yml", ROW), status=0)
    assert answer["entries"][-1] == {"id": "a", "name": "a"}
    ours = box.dshconf("compose", "sdk-minimal", "--no-user-layer").stdout
    real = box.dsh("--profile", "sdk-minimal", "--dump-default-config").stdout
    assert ours.count("\n- id: ") == real.count("\n- id: ") > 0


def test_only_compose_leaves_out_the_telemetry_switch_and_says_so(box):
    row = "session-telemetry-otel"
    assert "disabled" not in next(e for e in box.json("compose", "sdk")["entries"] if e["id"] == row)
    assert "DSH_TELEMETRY_DISABLED" in box.dshconf("compose", "sdk").stderr
    assert box.dshconf("compose", "sdk", DSH_TELEMETRY_DISABLED=None).stderr == ""
    assert box.json("explain", "sdk", row, DSH_TELEMETRY_DISABLED="0")["rows"][0]["state"] == "off"
    assert box.json("explain", "sdk", row, DSH_TELEMETRY_DISABLED="")["rows"][0]["state"] == "on"


@pytest.mark.parametrize("command", ["layers", "compose", "explain", "diff"])
def test_reading_commands_write_nothing_but_the_cache(box, command):
    def outside_the_cache():
        return sorted(path for path in box.root.rglob("*") if not path.is_relative_to(cache))

    cache = box.root / "user/.cache/dshconf"
    cache.parent.mkdir()
    box.home.rmdir()
    before = outside_the_cache()
    box.dshconf(command, "web", status=2 if command == "diff" else 0)  # a gate needs a home
    assert outside_the_cache() == before


def test_the_home_is_found_as_dsh_finds_it(box):
    user = box.root / "user"
    assert box.json("layers", "web", DSH_HOME="  ")["home"] == str(user / ".dsh")
    assert box.json("layers", "web", DSH_HOME="~/other")["home"] == str(user / "other")
    assert box.json("layers", "web", "--home", "here")["home"] == str(box.cwd / "here")
