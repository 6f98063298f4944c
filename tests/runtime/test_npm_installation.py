"""The three jobs on dsh 0.1.0, as a package manager installs it."""

import sys

import pytest
from folders import from_npm, use_folder
from systems import SHELL_TOOL

from dshconf.runtime.catalog import shipped_file


@pytest.fixture
def dsh(box):
    return use_folder(box, from_npm())


@pytest.mark.boot
@pytest.mark.parametrize("off", ["tool-web", "jobs"])
def test_the_tools_are_those_that_the_model_is_sent(box, dsh, model, off):
    box.patch("headless", [{"id": off, "disabled": True}, {"id": "tool-jobs", "disabled": True}])
    assert box.run([*dsh, "--profile", "headless", "hi"], **model.env).returncode == 0
    for options in ((), ("--live",)):
        answer = box.json("tools", "headless", *options)
        assert ({tool["name"] for tool in answer["tools"]}, answer["unknown"]) == (model.tools(), [])


def test_a_stock_profile_passes_the_review(box, dsh):
    assert box.json("check", "headless", status=0)["findings"] == []
    assert "third-party-code" not in box.dshconf("audit", "headless").stdout


@pytest.mark.boot
def test_a_plugin_that_throws_is_found_and_left_out(box, dsh, model):
    box.write("home/profiles/headless/bad.mjs", "export function apply() { throw new Error('boom') }")
    box.patch("headless", "- {id: tool-web, disabled: true}\n- insert: [{id: bad, name: ./bad.mjs}]\n")
    assert box.run([*dsh, "--profile", "headless", "hi"], **model.env).returncode == 1
    said = box.dshconf("bisect", "headless", status=1).stdout
    assert ("status 1" in said, "boom" in said, "cordis.patch.yml:2" in said) == (True, True, True)
    box.dshconf("launch", "headless", "--salvage", "--", "hi", status=0, **model.env)
    assert (SHELL_TOOL in model.tools(), "web_search" in model.tools()) == (True, False)


@pytest.mark.boot
@pytest.mark.skipif(sys.platform != "linux", reason="the shipped catalogs are surveyed on Linux")
def test_its_catalog_is_what_the_survey_finds(box, dsh):
    box.dshconf("catalog", "-o", "built.json", status=0)
    assert (box.cwd / "built.json").read_bytes() == shipped_file("0.1.0-rc.8").read_bytes()


def test_no_command_is_suggested_for_a_preset_that_is_a_folder(box, dsh):
    said = " ".join(finding["hint"] for finding in box.json("audit", "web")["findings"])
    assert 'the folder of preset "cordis"' in said
    assert "--preset" not in said
