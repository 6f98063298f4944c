"""The Python API says what the commands say, and promises no more than docs/python.md."""

import dataclasses
import inspect
import json
import pickle
import re
import sys

import pytest
from hosting import host  # noqa: F401
from sandbox import ROOT

import dshconf

pytestmark = pytest.mark.usefixtures("host")
SECRET = "sk-0123456789abcdef0123456789abcdef"
PATCH = f"""\
- id: web
  config:
    searchProvider: example
- id: tool-todo
  disabled: true
- id: llm-deepseek
  config:
    apiKey: {SECRET}
"""


def place(location):
    return dataclasses.asdict(location) if location else {"layer": None, "file": None, "line": None}


def gist(findings):
    return [(f.rule, f.severity, f.message, place(f.location)["line"]) for f in findings]


def command_gist(answer):
    return [(f["rule"], f["severity"], f["message"], f["line"]) for f in answer["findings"]]


def test_importing_loads_nothing_else(box):
    program = "import sys; before = set(sys.modules); import dshconf; print(*set(sys.modules) - before)"
    assert box.run([sys.executable, "-c", program]).stdout.split() == ["dshconf"]
    program = "import sys, dshconf; dshconf.load('sdk').tools(); print(*sys.modules)"
    loaded = box.run([sys.executable, "-c", program]).stdout.split()
    assert "dshconf.api.profile" in loaded
    assert not {"typer", "textual", "rich", "deepseek_harness"} & set(loaded)


def test_the_reference_covers_every_public_name():
    reference = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").partition("\n## Reference\n")[2]
    for name in dshconf.__all__:
        public = getattr(dshconf, name)
        assert public.__doc__
        members = {*vars(public), *getattr(public, "__dataclass_fields__", ())} if inspect.isclass(public) else set()
        for word in (name, *(member for member in members if not member.startswith("_"))):
            assert re.search(rf"[`.]{word}\b", reference), f"{name}: {word}"
    with pytest.raises(AttributeError):
        dshconf.Inspection  # noqa: B018


@pytest.mark.slow
def test_answers_are_those_of_the_commands(box):
    box.patch("sdk", PATCH)
    before = box.files()
    profile = dshconf.load("sdk")
    assert profile.compose() == box.json("compose", "sdk")["entries"]
    assert profile.compose(effective=True) == box.json("compose", "sdk", "--effective")["entries"]

    [row], [expected] = profile.explain("web"), box.json("explain", "sdk", "web")["rows"]
    assert [(list(v.path), v.value, place(v.origin)) for v in row.values] == [
        (v["path"], v["value"], v["origin"]) for v in expected["values"]
    ]
    assert [(lost.path, lost.value, lost.by.line) for lost in row.dropped] == [(("config", "fetchProvider"), "http", 2)]
    [setting] = profile.explain("web", "config.searchProvider")[0].values
    assert [old.value for old in setting.overridden] == ["deepseek-official"]

    changes = dshconf.load("sdk", user_layers=False).compare(profile).changes
    assert [(c.kind, c.id, list(c.path), c.old, c.new) for c in changes] == [
        tuple(c[key] for key in ("kind", "id", "path", "old", "new")) for c in box.json("diff", "sdk")["changes"]
    ]
    assert list(profile.tools().names) == [tool["name"] for tool in box.json("tools", "sdk")["tools"]]
    why = profile.why("todo_write")
    assert (why.available, why.cause.rule, why.cause.location.line) == (False, "row-disabled", 5)
    assert gist(profile.check().findings) == command_gist(box.json("check", "sdk", status=1))
    assert [f.hint for f in profile.check().findings] == [f["hint"] for f in box.json("check", "sdk")["findings"]]
    assert not profile.check().ok
    assert gist(profile.audit(policy="strict").findings) == command_gist(box.json("audit", "sdk", "--policy", "strict"))
    assert box.files() == before


def assert_compares_as_the_command(box, found, *sides):
    answer = box.json("diff", *sides, status=int(not found.same))
    summary = [dataclasses.asdict(change) for change in found.summary_changes]
    assert summary == answer["meaning"]
    assert [(c.kind, c.id, list(c.path), c.old, c.new, place(c.origin)) for c in found.changes] == [
        tuple(c[key] for key in ("kind", "id", "path", "old", "new", "origin")) for c in answer["changes"]
    ]


def test_compare_gives_all_that_diff_prints(box):
    for name, version in (("old", "1.0.0"), ("new", "1.1.0")):
        box.profile(name, ["@deepseek-ai/dsh-base", "mine", "not-installed"])
        box.bundle(name, "mine", "[]\n", version=version)
    old, new = dshconf.load("old"), dshconf.load("new")
    found = old.compare(new)
    assert [(c.subject, c.kind, c.old, c.new) for c in found.summary_changes] == [
        ("bundle", "upgraded", "1.0.0", "1.1.0")
    ]
    assert found.changes == () and not found.same
    assert found.notices and all(n.message in box.dshconf("diff", "old", "new").stderr for n in found.notices)
    assert_compares_as_the_command(box, found, "old", "new")


@pytest.mark.slow
def test_a_snapshot_compares_with_a_profile_or_another_snapshot(box):
    box.patch("sdk", "[]\n")
    box.dshconf("snapshot", "sdk", "-o", "sdk.snapshot", status=0)
    snapshot, stock = dshconf.load_snapshot("sdk.snapshot"), dshconf.load("sdk")
    assert (snapshot.name, snapshot.runtime_version) == ("sdk", stock.runtime_version)
    box.patch("sdk", PATCH)
    assert snapshot.compare(snapshot).same and snapshot.compare(stock).same  # as it was when it was loaded
    profile = dshconf.load("sdk")
    assert_compares_as_the_command(box, found := snapshot.compare(profile), "sdk.snapshot", "sdk")
    assert_compares_as_the_command(box, profile.compare(snapshot), "sdk", "sdk.snapshot")
    assert found.changes and SECRET not in repr(found)
    overlaid = stock.with_overlay(stock.overlay().disable("tool-goal"))
    assert "tool-goal" in [change.id for change in snapshot.compare(overlaid).changes]
    with pytest.raises(dshconf.Error, match=r"none\.snapshot"):
        dshconf.load_snapshot("none.snapshot")


def test_the_version_is_that_of_the_command(box):
    assert box.dshconf("--version").stdout == f"dshconf {dshconf.__version__}\n"
    assert f'version = "{dshconf.__version__}"' in (ROOT / "pyproject.toml").read_text(encoding="utf-8")


@pytest.mark.boot
def test_a_live_answer_sees_what_a_source_does_not_declare(box):
    source = """
        export const inject = ['tools']
        export function apply(ctx) {
          const output = { schema: { type: 'string' }, render: () => [] }
          const parameters = { type: 'object', properties: {} }
          const name = ['hid', 'den'].join('')
          ctx.tools.register({ name, description: 'x', parameters, output, execute() {} })
        }
        """
    template = dshconf.load_template("notes-agent")
    profile = template.with_overlay(template.overlay().insert("mine", box.write("mine.mjs", source)))
    assert profile.tools().unknown == ("mine",)
    assert profile.tools(live=True).names == ("hidden", "read_note", "search_notes")
    assert profile.check(live=True).ok
    assert not list(box.home.iterdir())


def test_secrets_are_masked_unless_asked_for(box):
    box.patch("sdk", PATCH)
    stock, profile = dshconf.load("sdk", user_layers=False), dshconf.load("sdk")
    shown = dshconf.load("sdk", show_secrets=True)
    overlay = stock.overlay().set("llm-deepseek", "config.baseURL", f"http://user:{SECRET}@127.0.0.1:9")
    with pytest.raises(dshconf.Error) as caught:
        profile.explain(SECRET)
    said = [
        profile.compose(),
        profile.explain(),
        stock.compare(profile).changes,
        stock.compare(shown).changes,
        profile.check(),
        profile.audit(),
    ]
    said += [profile, overlay, stock.with_overlay(overlay).compose(), caught.value, str(caught.value)]
    assert SECRET not in repr(said)
    assert SECRET in json.dumps(shown.compose())
    assert SECRET in overlay.to_yaml()


def test_a_broken_file_is_a_finding_for_check_and_an_error_for_the_rest(box):
    file = box.patch("sdk", "- id: web\n  config: [\n")
    profile = dshconf.load("sdk")
    assert [finding.location.file for finding in profile.check().findings if finding.severity == "error"] == [str(file)]
    assert profile.why("bash").available is False
    for question in (profile.compose, profile.explain, profile.tools, profile.overlay):
        with pytest.raises(dshconf.Error, match=re.escape(f"{file}:")) as caught:
            question()
    assert pickle.loads(pickle.dumps(caught.value)).findings == caught.value.findings
    with profile.isolated() as home:
        assert [notice.rule for notice in home.notices] == ["layer-left-out"]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("call", "error", "said"),
    [
        (lambda: dshconf.load("skd"), dshconf.Error, 'did you mean "sdk"'),
        (lambda: dshconf.load_template("notes"), dshconf.Error, 'did you mean "notes-agent"'),
        (lambda: dshconf.load("sdk", runtime="nowhere"), dshconf.Error, "`runtime` names"),
        (lambda: dshconf.load("sdk", patches="a.yml"), TypeError, "a list of files"),
        (lambda: dshconf.load("sdk", env={"PORT": 80}), TypeError, "must be text"),
        (lambda: dshconf.load("sdk", platform="windows"), ValueError, "win32"),
        (lambda: dshconf.load("sdk").isolated("a.yml"), TypeError, "patches="),
        (lambda: dshconf.load("web").tools(preset="standrd"), dshconf.Error, 'did you mean "standard"'),
    ],
)
def test_bad_arguments_say_what_to_do(call, error, said):
    with pytest.raises(error, match=re.escape(said)):
        call()
