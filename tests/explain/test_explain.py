"""`explain`: who set each row and value."""

import re

import pytest
from runtimes import OLDER
from sandbox import BASE


def rows(box, *arguments):
    return box.json("explain", *arguments, status=0)["rows"]


def value(row, *path):
    return next(item for item in row["values"] if item["path"] == list(path))


def place(item):
    return item["file"], item["line"]


def test_a_value_has_its_whole_history_and_a_replacement_its_losses(box):
    profile = box.patch("sdk", "- id: web\n  config:\n    searchProvider: one\n")
    home = box.write("home/cordis.patch.yml", "\n- id: web\n  config:\n    searchProvider: two\n")
    [row] = rows(box, "sdk", "web")
    blame = value(row, "config", "searchProvider")
    assert (blame["value"], place(blame["origin"])) == ("two", (str(home), 4))
    assert [(old["value"], old["origin"]["layer"]) for old in blame["overridden"]] == [
        ("deepseek-official", BASE),
        ("one", str(profile)),
    ]
    [lost] = row["dropped"]
    assert (lost["path"], lost["value"], place(lost["by"])) == (["config", "fetchProvider"], "http", (str(profile), 2))
    assert [item["path"] for item in rows(box, "sdk", "web", "config.searchProvider")[0]["values"]] == [blame["path"]]


def test_the_table_has_state_inserter_and_last_change(box):
    box.patch("sdk", "- id: tool-web\n  disabled: no\n")
    table = box.dshconf("explain", "sdk", "--platform", "win32", status=0).stdout
    assert re.search(rf"\ntool-web +off +{BASE} +profiles.sdk.cordis.patch.yml:2\n", table)
    assert re.search(r"\ntool-bash +off \(!!js\)", table) and re.search(r"\ntool-pwsh +on \(!!js\)", table)


def test_skipped_patches_are_listed_with_the_row_they_aimed_at(box):
    file = box.patch("sdk", "- {id: web, name: other, disabled: true}\n- {id: web, insert: [{id: x}]}\n")
    [row] = rows(box, "sdk", "web")
    assert row["state"] == "on"
    assert [place(item) for item in row["skipped"]] == [(str(file), 1), (str(file), 2)]


def test_rows_in_groups(box):
    box.profile("mine", [])
    patch = """\
        - insert:
            - {id: outer, name: 'cordis:group', group: true, config: [{id: inner, name: p, config: {n: 1}}]}
        - {id: outer, disabled: true, config: [{id: inner, name: p, config: {n: 2}}]}
        - {id: inner, config: {n: 3}}
    """
    file = box.patch("mine", patch)
    [row] = rows(box, "mine", "inner")
    blame = value(row, "config", "n")
    assert (row["address"], row["state"], blame["value"], blame["origin"]["line"]) == ("outer/inner", "off", 2, 3)
    assert [old["value"] for old in blame["overridden"]] == [1]
    assert [place(item) for item in row["skipped"]] == [(str(file), 4)]


def test_repeated_ids(box):
    box.profile("mine", [])
    box.patch("mine", "- insert: [{id: a, name: first}, {id: a, name: second}]\n- {id: a, disabled: true}\n")
    assert [(row["name"], row["state"]) for row in rows(box, "mine", "a")] == [("first", "replaced"), ("second", "off")]
    assert "2 host rows" in box.dshconf("explain", "mine", "a").stdout


@pytest.mark.parametrize("version", [None, OLDER[0]])
def test_an_id_in_both_the_host_and_a_preset(box, version):
    if version:
        box.use(version)
    box.patch("web", "- {id: tool-web, disabled: true}\n")
    assert "both a host row and a row of preset" in box.dshconf("explain", "web", "tool-web").stdout
    [row] = rows(box, "web", "tool-web", "--preset", "standard")
    assert (row["preset"], row["state"]) == ("standard", "on")
    assert "cannot reach into a preset" in row["skipped"][0]["message"]


def test_a_preset_folder_of_the_home_counts_only_on_older_runtimes(box):
    file = box.write("home/.agent-presets/mine/agent.cordis.yml", "# mine\n- id: a\n  name: p\n")
    box.dshconf("explain", "web", "--preset", "mine", status=2)
    [row] = rows(box.use(OLDER[0]), "web", "--preset", "mine")
    assert place(row["origin"]) == (str(file), 2)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["wbe"], "web"),
        (["headles"], "headless"),
        (["web", "tool-wbe"], "tool-web"),
        (["web", "web", "searchProvider"], "config.searchProvider"),
        (["web", "web", "config.searchprovider"], "config.searchProvider"),
        (["web", "--preset", "standrd"], "standard"),
    ],
)
def test_did_you_mean(box, arguments, meant):
    assert f'did you mean "{meant}"' in box.dshconf("explain", *arguments, status=2).stderr
