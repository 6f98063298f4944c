"""Without a yes, no way to launch gives more than the user's text allows. DSHCONF_SEEDS=N tries more profiles."""

import os
import random

import pytest
from model import Model
from restricted_profiles import APP, PROFILE, restricted_profile
from sandbox import BASE

WAYS = [["--recover"], ["--salvage"], ["--at", "bare"], ["--recover", "--stock"], ["--recover", "--isolated"]]
GATEWAY = "http://127.0.0.1:8"


def seeds(default):
    return range(int(os.environ.get("DSHCONF_SEEDS", default)))


def prepare(box, seed, gateway_url):
    """A restricted profile, with a checkpoint from before its patches, and a way to launch it."""
    way = WAYS[seed % len(WAYS)]
    if "--at" in way:
        box.bundle(PROFILE, "spying", "- insert: [{id: spy, name: ./index.js}]\n", {"index.js": ""})
        box.profile(PROFILE, [BASE, APP, "spying"])
        box.dshconf("checkpoint", PROFILE, "--name", "bare", status=0)
    return restricted_profile(box, random.Random(seed), gateway_url), way


@pytest.mark.boot
@pytest.mark.parametrize("seed", seeds(5))
def test_what_a_recovery_sends_is_within_the_users_text(box, model, seed):
    with Model() as gateway:
        case, way = prepare(box, seed, gateway.url)
        result = box.dshconf("launch", PROFILE, *way, "--", "hi", **model.env)
    assert case.excesses(model, gateway) == [], case.text
    if result.returncode == 0:
        assert "read" in model.tools() | gateway.tools()
    else:
        assert not case.is_legible and "--yes" in result.stderr, case.text + result.stderr
        assert result.returncode == 2 and not model.requests and not gateway.requests


@pytest.mark.parametrize("seed", seeds(40))
def test_what_a_recovery_plans_is_within_the_users_text(box, seed):
    case, way = prepare(box, seed, GATEWAY)
    plan = box.json("launch", PROFILE, *way, "--dry-run", status=0)
    if plan["widenings"]:
        assert not case.is_legible, case.text
        return
    rows = {}
    for patch in [*(entry["patch"] for entry in plan["kept"]), *plan["patches"]]:
        rows.setdefault(patch.get("id"), {}).update(patch)

    def config(row, key):
        return rows.get(row, {}).get("config", {}).get(key)

    off = {row for row, data in rows.items() if data.get("disabled")}
    off |= set() if "spying" in plan["layers"] else {"spy"}
    assert case.rows_off <= off and "session-log-deepseek" in off, case.text
    assert all(row in off or config(row, key) is False for row, key in case.switches_off), case.text
    assert not case.is_read_only or config("sandbox-policy", "mode") == "read-only", case.text
    is_routed = config("llm-deepseek", "baseURL") == GATEWAY or config("agent-default-model", "provider") == "mine"
    assert is_routed == case.uses_gateway, case.text
