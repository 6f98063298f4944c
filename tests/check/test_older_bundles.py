"""Bundles that were made for an older dsh: what is harmless about them is no fault."""

import pytest
from plain_boot import plain_boot
from sandbox import BASE

HEADLESS = [BASE, "@deepseek-ai/dsh-headless"]
STORAGE = {"id": "storage", "name": "@deepseek-ai/dsh-storage"}


def found(box, rule):
    return [finding for finding in box.json("check", "headless")["findings"] if finding["rule"] == rule]


def listed(box, patch, files=None, **fields):
    box.bundle("headless", "old", patch, files or {}, **fields)
    box.profile("headless", [*HEADLESS, "old"], dependencies={"old": "1.0.0"})


@pytest.mark.boot
def test_a_row_that_only_repeats_a_shipped_one_is_a_note(box, model):
    box.profile("headless", HEADLESS)
    stock = plain_boot(box, "headless", model).tools
    listed(box, [{"insert": [STORAGE]}])
    assert [finding["severity"] for finding in found(box, "duplicate-id")] == ["note"]
    outcome = plain_boot(box, "headless", model)
    assert outcome.answers and outcome.tools == stock and not outcome.warnings
    listed(box, [{"insert": [STORAGE | {"config": {"other": 1}}]}])
    assert [finding["severity"] for finding in found(box, "duplicate-id")] == ["warning"]


@pytest.mark.parametrize(("change", "severity"), [({"disabled": True}, "note"), ({"config": {"size": 1}}, "warning")])
def test_a_patch_for_a_row_of_a_gated_bundle_names_that_bundle(box, change, severity):
    listed(box, [{"insert": [{"id": "notes", "name": "old"}]}], engines={"dsh": "<0.2"})
    box.patch("headless", [{"id": "notes", **change}])
    (finding,) = found(box, "unknown-target")
    assert finding["severity"] == severity and finding["hint"].startswith("the row is in old,")


def test_a_patch_names_its_removed_bundle_and_no_other(box):
    listed(box, [{"insert": [{"id": "notes", "name": "old"}]}], engines={"dsh": "<0.2"})
    box.patch("headless", [{"id": "notes", "disabled": True}, {"id": "quux", "disabled": True}])
    (stray,) = (finding for finding in found(box, "unknown-target") if finding["severity"] == "warning")
    assert stray["hint"].startswith("remove the patch")
    box.dshconf("bundle", "remove", "headless", "old", status=0)
    (kept,) = (finding for finding in found(box, "unknown-target") if finding["severity"] == "note")
    assert kept["hint"].startswith("the row is in old,")


def test_tools_that_were_only_read_from_source_are_not_promised(box):
    code = "export const inject = ['tools']\nexport function apply(ctx) { ctx.tools.register({ name: 'recall' }) }"
    listed(box, [{"insert": [{"id": "notes", "name": "old"}]}], {"index.js": code})
    assert box.dshconf("tools", "headless").stdout.startswith("If all plugins start, the model is sent ")
