"""`enable` and `disable` with several rows."""

import pytest

ROWS = ("tool-todo", "tool-web", "tool-goal")


def patch_of(box, profile="headless"):
    return (box.home / "profiles" / profile / "cordis.patch.yml").read_bytes()


def test_one_undo_takes_all_of_them_back(box):
    box.patch("headless", "# mine\n- {id: timer, config: {}}\n")
    before = patch_of(box)
    box.dshconf("disable", "headless", *ROWS, ROWS[0], status=0)
    assert [box.json("why", "headless", row)["available"] for row in ROWS] == [False] * 3
    assert [write["summary"] for write in box.json("history", "headless")["writes"]] == [f"disable {' '.join(ROWS)}"]
    box.dshconf("undo", "headless", status=0)
    assert patch_of(box) == before


def test_enable_reverses_it_in_a_profile_that_did_not_exist(box):
    box.dshconf("disable", "headless", *ROWS, status=0)
    box.dshconf("enable", "headless", *ROWS, status=0)
    assert [box.json("why", "headless", row)["available"] for row in ROWS] == [True] * 3


def test_rows_of_a_preset(box):
    box.dshconf("disable", "web", *ROWS[:2], "--preset", "standard", status=0)
    assert [box.json("why", "web", row)["available"] for row in ROWS[:2]] == [False] * 2


@pytest.mark.parametrize("words", [("tool-todo", "no-such-row"), ("tool-todo", "tool-web", "--tool", "read")])
def test_a_refusal_writes_nothing(box, words):
    box.patch("headless", "[]\n")
    box.dshconf("disable", "headless", *words, status=2)
    assert patch_of(box) == b"[]\n"


@pytest.mark.parametrize(("rows", "warns"), [(("web", "tool-web"), True), (("web",), False), (ROWS, False)])
def test_a_row_that_may_be_meant_as_a_second_profile_is_pointed_out(box, rows, warns):
    result = box.dshconf("disable", "headless", *rows, status=0)
    assert ("not for the profile" in result.stdout + result.stderr) == warns
