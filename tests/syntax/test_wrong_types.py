"""Valid YAML and JSON with a value of the wrong type somewhere: no traceback, and no answer that a boot belies."""

import json
import random
import re

import pytest
from editing_rig import selection
from misshapen import DSH, GROUP, KIT, PATCHES, PLUGIN, misshape
from sandbox import BASE

from dshconf.inspection import Inspection
from dshconf.syntax.values import js, jsonable
from dshconf.syntax.writer import to_yaml

ANSWERS = [
    "check",
    "why read",
    "why mine",
    "tools",
    "services",
    "explain",
    "diff",
    "compose --effective",
    "audit",
    "snapshot",
]
VALUES = [
    None,
    True,
    False,
    0,
    7,
    "",
    "no",
    "gift",
    [],
    ["gift"],
    [None],
    {},
    {"gift": None},
    {"gift": 1},
    js("0"),
    js("['gift']"),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_every_command_answers_or_refuses(box, seed):
    rng = random.Random(seed)
    box.profile("p", [BASE, DSH + ("headless" if seed % 4 else "web-app"), "kit"], dependencies={"kit": "1"})
    box.patch("p", to_yaml([misshape(rng, patch, 1) for patch in PATCHES if rng.random() < 0.5]).encode())
    box.write("home/profiles/p/mine.mjs", PLUGIN)
    kit = box.bundle("p", "kit", "- insert: [{id: k, name: kit}]\n", {"index.mjs": PLUGIN})
    box.write(kit / "package.json", jsonable(misshape(rng, KIT, 2)))
    for verb, *rest in map(str.split, ANSWERS):
        result = box.dshconf(verb, "p", *rest, "--format", "json")
        assert json.loads(result.stdout)["format"] == 1 if result.stdout else "next: " in result.stderr


@pytest.mark.boot
@pytest.mark.parametrize("key", ["id", "disabled", "group", "inject", "isolate", "intercept", "config"])
def test_the_rows_said_to_run_are_those_that_run(box, key):
    def row(label, body="", head="", **keys):
        source = f"{head}\nexport function apply(ctx) {{ console.log('RAN {label}'); {body} }}"
        box.write(f"home/profiles/p/{label}.mjs", source)
        return {"id": label, "name": f"./{label}.mjs", **keys}

    needy = {"head": "export const inject = ['gift'];"}
    rows = [row("giver", "ctx.provide('gift', {});")]
    for n, value in enumerate(VALUES):
        rows.append(row(f"plain{n}", **needy) | {key: value})
        if key == "group":
            rows.append({"id": f"i{n}", **GROUP, "disabled": True, "config": [row(f"marked{n}", group=value)]})
        if key != "id":
            rows.append(row(f"off{n}", disabled=True) | {key: value})
        if key not in ("id", "config"):
            rows.append({"id": f"g{n}", **GROUP, "config": [row(f"inner{n}", **needy)], key: value})
            rows.append({"id": f"h{n}", **GROUP, "disabled": True, "config": [row(f"held{n}")], key: value})
    box.profile("p", [])
    box.patch("p", to_yaml([{"insert": rows}]))
    boot = box.dsh("--profile", "p")
    ran = {line[4:] for line in boot.stdout.split("\n") if line.startswith("RAN ")}
    assert "giver" in ran, boot.stderr
    mounted = Inspection.load(selection(box)).mount.rows.values()
    states = {each.row.name.rpartition("/")[2][:-4]: each.state for each in mounted if each.row.name.endswith(".mjs")}
    doubted = {label for label, state in states.items() if state == "unknown"}
    assert {label for label, state in states.items() if state == "on"} == ran - doubted
    assert all(label.startswith("marked") for label in doubted)


def test_a_row_that_starts_against_the_evident_wish_is_reported(box):
    box.patch("sdk", "- {id: tool-web, disabled: true, group: true}\n- {id: tool-fs, inject: fs}\n")
    findings = box.json("check", "sdk", status=1)["findings"]
    assert [(finding["rule"], finding["line"]) for finding in findings] == [("invalid-shape", 1), ("invalid-shape", 2)]
    names = {tool["name"] for tool in box.json("tools", "sdk")["tools"]}
    assert "web_fetch" in names and "read" not in names


@pytest.mark.slow
def test_the_same_misshapen_bundles_are_skipped_as_by_dsh(box):
    rng, names = random.Random(1), [f"kit{n}" for n in range(200)]
    for name in names:
        folder = box.bundle("p", name, f"- insert: [{{id: {name}, name: {name}}}]\n")
        manifest = {key: KIT[key] for key in ("version", "engines", "peerDependencies", "dsh")}
        box.write(folder / "package.json", jsonable(misshape(rng, manifest | {"name": name}, 1)))
    box.profile("p", names)
    ours, real = box.dshconf("compose", "p", status=0).stdout, box.dsh("--profile", "p", "--dump-config").stdout
    loaded = [set(re.findall(r"id: (kit\d+)", dump)) for dump in (ours, real)]
    assert loaded[0] == loaded[1] and 50 < len(loaded[0]) < 150
