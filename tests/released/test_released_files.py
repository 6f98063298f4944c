"""The snapshots, policies, checkpoints and edit histories that users stored with each release still open whole."""

import base64
import json
import shutil

import pytest
from pins import DATA, RELEASES, frozen, furnish, state_folder, verdicts

PROFILE = "home/profiles/rich"
PATCH = f"{PROFILE}/cordis.patch.yml"


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def rich(box, release):
    return furnish(box, release)


def edit(box, name, old, new):
    content = (box.root / name).read_bytes()
    assert old.encode() in content
    box.write(name, content.replace(old.encode(), new.encode()))


@pytest.mark.sample(3)
@pytest.mark.parametrize("other", [(), ("rich",), ("today.snapshot",)])
def test_the_snapshot_compares_clean(rich, other):
    rich.dshconf("snapshot", "rich", "--platform", "linux", "-o", "today.snapshot", status=0)
    answer = rich.json("diff", "rich.snapshot", *other, status=0)
    assert (answer["meaning"], answer["changes"]) == ([], [])


@pytest.mark.sample(10)
@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        (PATCH, "limit: 20", "limit: 21", "limit"),
        (PATCH, "frozen-secret-one", "frozen-secret-new", "apiKey"),
        (PATCH, "frozen-secret-two", "frozen-secret-new", "Authorization"),
        (PATCH, "http://models.example", "http://other.example", "other.example"),
        (PATCH, "danger-full-access", "read-only", "read-only"),
        ("home/cordis.patch.yml", "true", "false", "todo_write"),
        (f"{PROFILE}/plugins/greeter.mjs", "'greeting'", "'farewell'", "greeter.mjs"),
        (f"{PROFILE}/node_modules/example-notes/package.json", "1.0.0", "1.1.0", "1.1.0"),
    ],
    ids=["value", "secret", "header", "provider", "sandbox", "tool", "plugin", "bundle"],
)
def test_the_snapshot_notices_a_change(rich, name, old, new, named):
    edit(rich, name, old, new)
    answer = json.dumps(rich.json("diff", "rich.snapshot", status=1))
    assert named in answer and "frozen-secret" not in answer


def test_the_snapshot_is_explained_without_its_home(box, release):
    box.write("cwd/rich.snapshot", (DATA / release / "rich.snapshot").read_bytes())
    rows = {row["id"]: row for row in box.json("explain", "rich.snapshot", status=0)["rows"]}
    assert len(rows) == 26 and rows["tool-todo"]["state"] == "off"
    (notes,) = box.json("explain", "rich.snapshot", "notes", status=0)["rows"]
    (limit,) = (value for value in notes["values"] if value["path"] == ["config", "limit"])
    assert (limit["value"], limit["origin"]["line"]) == (20, 20)
    assert limit["origin"]["file"] == "$DSH_HOME/profiles/rich/cordis.patch.yml"
    assert [(old["value"], old["origin"]["layer"]) for old in limit["overridden"]] == [(10, "example-notes")]
    assert [(lost["path"], lost["by"]["line"]) for lost in notes["dropped"]] == [(["config", "folder"], 19)]
    assert "你好" in box.dshconf("explain", "rich.snapshot", "greeter", status=0).stdout


def test_the_policy_gives_the_same_findings(rich, release):
    answer = rich.json("audit", "rich", "--policy", "policy.yml", "--platform", "linux", status=1)
    assert verdicts(answer["findings"]) == frozen(f"{release}/policy-findings")


def replay_history(box, release):
    """Put the frozen records in place, and the files as those edits left them. Returns the files after each."""
    states = [configuration(box)]
    for file in sorted((DATA / release / "history").iterdir()):
        text = file.read_text(encoding="utf-8")
        for path in {json.loads(text)["home"], *(write["path"] for write in json.loads(text)["files"])}:
            text = text.replace(json.dumps(path), json.dumps(str(box.root / path.removeprefix("/scratch/"))))
        box.write(state_folder(box, "history") / file.name, text.encode())
        for write in json.loads(text)["files"]:
            box.write(write["path"], base64.b64decode(write["after"]))
        states.append(configuration(box))
    return states


def configuration(box):
    return box.files() | {file: file.read_bytes() for file in box.cwd.iterdir()}


def test_the_history_is_listed(rich, release):
    replay_history(rich, release)
    writes = rich.json("history", "rich", status=0)["writes"][::-1]
    records = [json.loads(file.read_bytes()) for file in sorted(state_folder(rich, "history").glob("*.json"))]
    assert [(write["number"], write["undone"]) for write in writes] == [(n, n == 3) for n in range(1, 8)]
    for write, record in zip(writes, records, strict=True):
        assert all(write[field] == record[field] for field in ("time", "summary", "undoes"))
        assert write["files"] == [file["path"] for file in record["files"]]


def test_the_history_is_undone_to_the_exact_bytes(rich, release):
    states = replay_history(rich, release)
    for number in (7, 6, 5, 2, 1):  # 4 is the undoing of 3
        assert configuration(rich) == states[number] != states[number - 1]
        rich.dshconf("undo", "rich", status=0)
        assert configuration(rich) == states[number - 1]
    rich.dshconf("undo", "rich", status=2)


@pytest.mark.parametrize("release", RELEASES[1:])  # the first release had no checkpoints
def test_the_checkpoint_is_compared_and_restored_to_the_exact_bytes(rich, release):
    shutil.copytree(DATA / release / "checkpoints", state_folder(rich, "checkpoints"))
    before = rich.files()
    assert [each["names"] for each in rich.json("checkpoints", "rich", status=0)["checkpoints"]] == [["good"]]
    assert rich.json("diff", "rich", "--since", "good", status=0)["changes"] == []
    edit(rich, PATCH, "limit: 20", "limit: 21")
    edit(rich, f"{PROFILE}/plugins/greeter.mjs", "'greeting'", "'farewell'")
    assert "limit" in json.dumps(rich.json("diff", "rich", "--since", "good", status=1))
    rich.dshconf("restore", "rich", "good", "--yes", status=0)
    assert rich.files() == before
