"""A home that does not exist passes no gate."""

import pytest

GATES = [
    ["check", "web"],
    ["check", "web", "--fix"],
    ["audit", "web"],
    ["tools", "sdk-minimal", "--expect", "bash,read_image,working_directory"],
    ["plugins", "web"],
    ["diff", "web"],
    ["diff", "web", "web"],
    ["snapshot", "web"],
    ["verify", "web"],
    ["preview", "web", "./bundle"],
]


@pytest.mark.parametrize("command", GATES, ids=" ".join)
def test_a_misspelt_home_is_refused(box, command):
    assert "no-home" in box.dshconf(*command, "--home", "dhs", status=2).stderr
    assert not (box.cwd / "dhs").exists()


def test_a_snapshot_is_not_compared_with_a_missing_home(box):
    box.dshconf("snapshot", "sdk", "-o", "sdk.snapshot", status=0)
    assert "no-home" in box.dshconf("diff", "sdk.snapshot", "sdk", "--home", "dhs", status=2).stderr
    box.dshconf("diff", "sdk.snapshot", "sdk.snapshot", "--home", "dhs", status=0)


def test_a_new_user_can_look_around_and_is_told_what_to_do(box):
    box.dshconf("tools", "sdk", status=0, DSH_HOME=None)
    assert "start dsh once" in box.dshconf("check", "sdk", status=2, DSH_HOME=None).stderr
    (box.root / "user" / ".dsh").mkdir()
    box.dshconf("check", "sdk", status=0, DSH_HOME=None)


def test_an_author_checks_a_bundle_without_a_home(box):
    folder = box.bundle("elsewhere", "mine", "- {id: tool-web, disabled: true}\n")
    box.dshconf("check", "sdk", "--with-bundle", folder, status=0, DSH_HOME=None)
    box.dshconf("check", "sdk", "--with-bundle", folder, "--home", "dhs", status=2)
