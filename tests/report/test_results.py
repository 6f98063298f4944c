"""A result is one type, from which its JSON and its schema are made."""

import dataclasses
import json
import pickle
import re
import runpy
from typing import NamedTuple

import pytest
from sandbox import ROOT, validator

import dshconf
from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, msg
from dshconf.base.options import Options
from dshconf.base.results import INLINE, NOT_IN_JSON, OPTIONAL, UNMASKED, Key, result
from dshconf.operations.session import Session
from dshconf.report.encoding import encode
from dshconf.report.presenter import Presenter

SECRET = "sk-0123456789abcdef0123456789abcdef"
WRITTEN_BY_HAND = ("patch", "policy", "bundle-manifest", "profile-manifest", "snapshot-file")


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(ROOT / "scripts/build_schemas.py"))


@result(id=UNMASKED, place=INLINE, note=OPTIONAL, is_late=Key("late"), kept_back=NOT_IN_JSON)
class Example(NamedTuple):
    id: str
    text: str  # whatever the user wrote
    said: Message
    place: Location | None
    cause: Finding
    note: str | None
    is_late: bool
    kept_back: object


def test_the_schemas_are_up_to_date(script):
    files = (ROOT / "schemas").glob("*.schema.json")
    committed = {f.name: f.read_text(encoding="utf-8") for f in files if f.name.split(".")[0] not in WRITTEN_BY_HAND}
    assert committed == script["schemas"](), "run scripts/build_schemas.py"


def test_the_answers_in_the_transcripts_fit_the_schemas():
    texts = (file.read_text(encoding="utf-8") for file in (ROOT / "tests/data/transcripts").glob("*.txt"))
    answers = [found for text in texts for found in re.findall(r"(?ms)^\$ dshconf (\w+)[^\n]*\n(\{\n.*?^\})$", text)]
    assert answers
    for command, answer in answers:
        validator(command).validate(json.loads(answer))


def test_a_field_reaches_the_json_masked_and_the_schema(script):
    said = msg("it holds {key}", key=SECRET)
    example = Example(SECRET, f"a {SECRET}", said, None, Finding("x", "note", said), None, True, object())
    answer = encode(example, Presenter(Session(Options())))
    assert list(answer) == ["id", "text", "said", "layer", "file", "line", "cause", "late"]
    assert answer["id"] == SECRET and json.dumps(answer).count(SECRET) == 1
    schema = script["_object"](Example)
    assert schema["required"] == list(answer)
    assert schema["properties"]["text"] == {"description": "whatever the user wrote", "type": "string"}
    assert schema["properties"]["note"] == {"type": "string"}


def test_what_is_no_result_is_never_printed():
    with pytest.raises(TypeError, match="Options is no result"):
        encode([Options(env=(("KEY", SECRET),))], Presenter(Session(Options())))


def test_a_field_that_the_api_has_gained_changes_neither_equality_nor_repr():
    tool = dshconf.Tool(name="read", row="tool-fs")
    in_preset = dataclasses.replace(tool, preset="minimal")
    assert in_preset == tool and hash(in_preset) == hash(tool)
    assert repr(in_preset) == "Tool(name='read', row='tool-fs', source='catalog')"
    assert pickle.loads(pickle.dumps(in_preset)).preset == "minimal"


def test_a_pickle_of_the_first_release_still_loads():
    tool = pickle.loads(b"cdshconf.api.results\nTool\n)\x81(dVname\nVread\nsVrow\nNsb.")
    assert tool == dshconf.Tool(name="read", row=None) and tool.preset is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "profiles",
        "plugins sdk",
        "services sdk",
        "check sdk --fix --unsafe-fixes --dry-run",
        "migrate sdk --dry-run",
        "diff sdk --since before",
    ],
)
def test_a_command_loads_all_that_its_json_needs(box, line):
    """Inside the tests' own process, another command may have loaded it."""
    plugin = box.write("mine.mjs", "export function apply(ctx) { ctx[globalThis.key]() }\n")
    box.patch("sdk", [{"insert": [{"id": "mine", "name": str(plugin)}]}, {"id": "web", "config": {}}])
    box.dshconf("checkpoint", "sdk", "--name", "before", status=0)
    if "--since" in line:
        box.patch("sdk", "- id: [\n")
    box.json(*line.split(), process=True)


def test_explain_masks_a_key_that_many_rows_share_once(box, monkeypatch):
    rows = [{"id": f"row-{number}", "name": "cordis:group", "config": {SECRET: 1}} for number in range(3)]
    box.patch("sdk-minimal", [{"insert": rows}])
    asked, key_path = [], Presenter.key_path
    monkeypatch.setattr(Presenter, "key_path", lambda show, path: asked.append(path) or key_path(show, path))
    answer = box.json("explain", "sdk-minimal")
    assert [row["values"][-1]["path"] for row in answer["rows"][-3:]] == [["config", "********"]] * 3
    assert asked.count(("config", SECRET)) == 1
