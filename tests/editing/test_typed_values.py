"""`set` keeps what was typed where the key holds text."""

import pytest
from sandbox import BASE

import dshconf

PATCH = """\
- insert:
    - id: p
      name: ./p.mjs
      config: {account: '0999999', ratio: 0.7, args: [-v, '3.9'], flag: 'no'}
    - id: notes
      name: '@deepseek-ai/dsh-web-search-exa'
"""


@pytest.fixture
def profile(box):
    box.profile("own", [BASE])
    box.write("home/profiles/own/p.mjs", "export function apply() {}\n")
    return box.patch("own", PATCH)


def config(box, row):
    entries = box.json("compose", "own", "--show-secrets")["entries"]
    return next(entry["config"] for entry in entries if entry["id"] == row)


@pytest.mark.sample(2)
@pytest.mark.parametrize("typed", ["0123456", "3.10", "+4915112345678", "1e3", "0x1F", "8", "12345678901234567890"])
def test_a_key_that_holds_text_gets_the_text(box, profile, typed):
    box.dshconf("set", "own", "p", "config.account", typed, status=0)
    assert config(box, "p")["account"] == typed


def test_the_items_of_a_list_of_texts_stay_text_unless_tagged(box, profile):
    box.dshconf("set", "own", "p", "config.args", "[-v, 3.10, 007, !!float 8]", status=0)
    assert config(box, "p")["args"] == ["-v", "3.10", "007", 8]


def test_a_schema_decides_before_the_old_value(box, profile):
    box.dshconf("set", "own", "notes", "config", "{apiKey: 0123, numResults: '5'}", "--force", status=0)
    box.dshconf("set", "own", "notes", "config.numResults", "07", status=0)
    assert config(box, "notes") == {"apiKey": "0123", "numResults": 7}


def test_numbers_and_booleans_stay_what_they_are(box, profile):
    assert "--string" in box.dshconf("set", "own", "p", "config.ratio", "0.50", status=0).stderr
    box.dshconf("set", "own", "p", "config.flag", "false", status=0)
    box.dshconf("set", "own", "p", "config.retries", "3", status=0)
    assert [config(box, "p")[key] for key in ("ratio", "flag", "retries")] == [0.5, False, 3]


@pytest.mark.parametrize("typed", ["0123456", "3.10", "123456e7", "{python: 3.10}", "{3.10: old}"])
def test_a_new_key_refuses_a_number_that_would_lose_characters(box, profile, typed):
    assert "bad-value" in box.dshconf("set", "own", "p", "config.other", typed, status=2).stderr
    assert profile.read_text() == PATCH


def test_the_overlay_keeps_text_as_text(box, profile):
    overlay = dshconf.load("own", home=box.home, runtime=box.runtime).overlay()
    overlay.set("p", "config.account", "0123456").set("p", "config.python", "3.10")
    assert "'0123456'" in overlay.to_yaml()
    assert "'3.10'" in overlay.to_yaml()
