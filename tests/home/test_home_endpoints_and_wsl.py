"""A dsh whose home `.env` may set the endpoints, and whose bundles may be for `wsl`. An edited copy is the judge."""

import json
import platform
import sys
from dataclasses import replace

import pytest
from altered import allowing_endpoints, checking_platforms, edited
from folders import use_folder
from sandbox import Sandbox

from dshconf.boot.measure.boot_probes import measure_boots
from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.installation import keep_knowledge

GATEWAY = "https://gateway.example/v1"
SYSTEMS = ("linux", "darwin", "win32")


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """The edited dsh, and a cache in which it is measured."""
    box = Sandbox(tmp_path_factory.mktemp("newer"))
    modules = edited(box.root / "dsh", *allowing_endpoints(), checking_platforms(*SYSTEMS, "wsl"))
    use_folder(box, modules)
    box.dshconf("layers", "web", status=0, XDG_CACHE_HOME=str(box.root / "cache"))
    return modules, box.root / "cache"


@pytest.fixture
def dsh(box, installation):
    box.env["XDG_CACHE_HOME"] = str(installation[1])
    box.env.pop("DEEPSEEK_BASE_URL", None)
    return use_folder(box, installation[0])


def refused(box):
    return [finding for finding in box.json("check", "headless")["findings"] if finding["severity"] == "error"]


@pytest.mark.boot
@pytest.mark.parametrize(
    ("file", "name", "starts"),
    [
        ("home/.env", "DEEPSEEK_BASE_URL", True),
        ("home/.env", "DEEPSEEK_SEARCH_BASE_URL", True),
        ("home/.env", "deepseek_base_url", False),
        ("cwd/.env", "DEEPSEEK_BASE_URL", False),
    ],
)
def test_check_refuses_an_endpoint_only_where_dsh_does(box, dsh, model, file, name, starts):
    box.write(file, f"{name}=http://127.0.0.1:9\n")
    assert (box.run([*dsh, "--profile", "headless", "hi"], **model.env).returncode == 0) == starts
    assert [finding["rule"] for finding in refused(box)] == ([] if starts else ["launch-only-variable"])


@pytest.mark.slow
def test_audit_and_snapshot_tell_of_the_gateway(box, dsh):
    box.write("home/.env", f"DEEPSEEK_BASE_URL={GATEWAY}\n")
    assert "gateway.example" in box.dshconf("audit", "headless").stdout
    assert "gateway.example" not in box.dshconf("audit", "headless", DEEPSEEK_BASE_URL="http://127.0.0.1:9").stdout
    assert "DEEPSEEK_BASE_URL" in box.dshconf("snapshot", "headless", "-o", box.root / "out", status=0).stderr


@pytest.mark.boot
@pytest.mark.parametrize("mode", ["--recover", "--salvage"])
def test_a_recovery_keeps_the_gateway(box, dsh, model, mode):
    box.write("home/.env", "".join(f"{name}={value}\n" for name, value in model.env.items() if "DEEPSEEK" in name))
    box.patch("headless", "- id: [broken\n")
    plan = box.dshconf("launch", "headless", mode, "--dry-run", "--format", "json", status=0)
    assert "DEEPSEEK_BASE_URL" in plan.stdout  # else the launch would reach the public endpoint
    box.dshconf("launch", "headless", mode, "--", "hi", status=0)
    assert model.tools()


@pytest.mark.boot
def test_an_isolated_boot_keeps_the_gateway(box, dsh, model):
    box.write("home/.env", f"DEEPSEEK_BASE_URL={model.env['DEEPSEEK_BASE_URL']}\n")
    plan = box.dshconf("launch", "headless", "--isolated", "--dry-run", status=0)
    assert ".env:1" in plan.stdout  # else the launch would reach the public endpoint
    box.dshconf("launch", "headless", "--isolated", "--", "hi", status=0, DEEPSEEK_API_KEY="dummy")
    assert model.tools()


@pytest.mark.boot
def test_a_trial_does_not_call_the_gateway(box, dsh, model):
    box.write("home/.env", "".join(f"{name}={value}\n" for name, value in model.env.items() if "DEEPSEEK" in name))
    box.dshconf("check", "headless", "--live", status=0)
    assert model.requests == []


@pytest.mark.boot
@pytest.mark.slow
def test_a_rule_that_cannot_be_read_is_doubted_until_it_is_measured(box):
    use_folder(box, edited(box.root / "dsh", *allowing_endpoints("ANOTHER_NAME")))
    box.write("home/.env", "DEEPSEEK_BASE_URL=http://127.0.0.1:9\n")
    assert "if this dsh is like" in refused(box)[0]["message"]
    runtime = find_runtime(None, Machine(box.env, box.cwd, box.root / "user", sys.platform))
    keep_knowledge(replace(runtime, known=measure_boots(runtime)))  # as `catalog` does, which takes minutes
    assert refused(box) == []


def check_bundles_as_dsh_loads_them(box, dsh, expected, **env):
    lists = {"only-wsl": ["wsl"], "also-here": ["wsl", sys.platform], "plain": [sys.platform]}
    for name, platforms in lists.items():
        bundle = {"patch": "cordis.patch.yml", "platforms": platforms}
        box.bundle("mine", name, [{"insert": [{"id": f"of-{name}", "name": "a"}]}], dsh={"bundle": bundle})
    box.profile("mine", list(lists))
    dump = box.run([*dsh, "--profile", "mine", "--dump-config"], **env).stdout
    composed = json.dumps(box.json("compose", "mine", **env)["entries"])
    assert [name for name in lists if f"of-{name}" in dump] == expected
    assert [name for name in lists if f"of-{name}" in composed] == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be WSL")
def test_wsl_is_a_platform(box, dsh):
    check_bundles_as_dsh_loads_them(box, dsh, ["only-wsl", "also-here", "plain"], WSL_DISTRO_NAME="Ubuntu")
    what_if = ("compose", "mine", "--env", "WSL_INTEROP=/run/WSL/1_interop")
    assert "of-only-wsl" in box.dshconf(*what_if).stdout
    assert "of-only-wsl" not in box.dshconf(*what_if, "--platform", "darwin").stdout
    if "microsoft" not in platform.release().lower():
        check_bundles_as_dsh_loads_them(box, dsh, ["also-here", "plain"])


@pytest.mark.slow
def test_a_dsh_that_checks_platforms_and_does_not_know_wsl(box):
    dsh = use_folder(box, edited(box.root / "dsh", checking_platforms(*SYSTEMS)))
    check_bundles_as_dsh_loads_them(box, dsh, ["plain"], WSL_DISTRO_NAME="Ubuntu")
