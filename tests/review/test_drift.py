"""The drift gate sees what changes the agent beside its rows, and a snapshot of format 1 still compares."""

import json
import random
import shutil

import pytest
from runtimes import CURRENT, OLDER
from sandbox import BASE, DATA, Sandbox
from systems import needs_links

from dshconf.review.snapshots import fingerprints

OWN = "home/profiles/own"
PATCH = """\
- insert:
    - {id: mine, name: ./mine.cjs}
    - {id: more, name: 'cordis:include', config: {path: ./more.yml}}
    - id: by-path
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: a, command: node, args: ['HOME/servers/a.js', 'HOME/servers/data.json']}
    - id: by-expression
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: b, command: uv, args: [--directory, !!js dshHomePath('py'), run, b.py]}
    - id: by-shell
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: c, command: sh, args: [-c, 'exec node tools/c.js --stdio']}
- {id: no-such-row, config: {size: 1}}
"""
COVERED = {
    f"{OWN}/h.js": "1",
    f"{OWN}/lib/index.js": "1",
    f"{OWN}/more.yml": "- {id: inner, name: ./inner.js}\n",
    f"{OWN}/inner.js": "1",
    f"{OWN}/node_modules/extra/.build/tool.js": "1",
    "home/servers/a.js": "import './part.js'",
    "home/servers/part.js": "1",
    "home/py/b.py": "from tools import files",
    "home/py/tools/files.py": "1",
    "cwd/tools/c.js": "1",
    "home/AGENTS.md": "Be brief.",
    "home/skills/review/SKILL.md": "---\nname: review\ndescription: Review.\n---\n",
    "home/skills/review/scripts/run.sh": "1",
    "home/skills/short.md": "---\nname: short\ndescription: Short.\n---\n",
}
NOT_CONFIGURATION = ("home/servers/data.json", f"{OWN}/node_modules/extra/.git/a.js", "home/sessions/a.jsonl")


def furnish(box):
    box.profile("own", [BASE, "extra"])
    box.bundle("own", "extra", "- insert: [{id: extra, name: extra}]", {"index.js": "export function apply() {}"})
    box.patch("own", PATCH.replace("HOME", box.home.as_posix()))
    box.write(f"{OWN}/mine.cjs", "require('./h'); require('./lib'); exports.apply = () => {}")
    for name, text in {**COVERED, **dict.fromkeys(NOT_CONFIGURATION, "1")}.items():
        box.write(name, text)
    return box


def drift(box, *arguments):
    answer = box.json("diff", "a.snapshot", *arguments)
    return [(each["subject"], each["kind"], each["name"]) for each in answer["meaning"]] + answer["changes"]


def take(box, profile="own"):
    box.dshconf("snapshot", profile, "-o", "a.snapshot", status=0)
    return (box.cwd / "a.snapshot").read_text(encoding="utf-8")


@pytest.mark.slow
def test_each_file_is_drift_and_data_is_none(box):
    take(furnish(box))
    for name in NOT_CONFIGURATION:
        box.write(name, "2")
    assert drift(box) == []
    for name, text in COVERED.items():
        box.write(name, text + "\n\n")
        [(subject, kind, shown)] = drift(box)
        assert (subject, kind) == ("file", "changed")
        assert shown == "hidden files of extra" or shown.partition("/")[2] in name
        box.write(name, text)
    shutil.rmtree(box.home / "skills/review")
    assert drift(box) == [("file", "removed", "$DSH_HOME/skills/review")]


@needs_links
def test_code_behind_a_link(box):
    furnish(box)
    box.write("elsewhere/src/plugin.js", "import './helper.js'; export function apply() {}")
    (box.root / OWN / "linked.js").symlink_to(box.root / "elsewhere/src/plugin.js")
    (box.root / OWN / "node_modules/extra/shared").symlink_to(box.write("library/a.js", "1").parent)
    box.write("elsewhere/src/helper.js", "1")
    box.patch("own", "- insert: [{id: linked, name: ./linked.js}]")
    take(box)
    for name in ("elsewhere/src/helper.js", "library/a.js"):
        box.write(name, "2")
    assert [name for _, _, name in drift(box)] == ["hidden files of extra", "linked.js: helper.js"]


def test_the_home_can_move(tmp_path):
    one, other = (take(furnish(Sandbox(tmp_path / name))) for name in ("one", "另一个 home"))
    assert one == other and tmp_path.name not in one and "$DSH_HOME/servers/a.js" in one


def test_the_name_of_the_home_is_not_its_path(box):
    take(furnish(box))
    box.patch("own", PATCH.replace("HOME", "$DSH_HOME"))
    assert [change["new"] for change in drift(box) if isinstance(change, dict)][:1] == ["$$DSH_HOME/servers/a.js"]


def test_a_skipped_patch(box):
    take(furnish(box))
    box.patch("own", "# a comment\n" + PATCH.replace("HOME", box.home.as_posix()).replace("size: 1", "token: hunter2"))
    assert drift(box) == [("skipped", "changed", "no-such-row"), ("risk", "added", "literal-secret")]
    shown = box.dshconf("diff", "a.snapshot").stdout
    assert "size: 1" in shown and "hunter2" not in shown + take(box)


@pytest.mark.slow
@pytest.mark.parametrize("version", [CURRENT, OLDER[0]])
def test_saved_settings(box, version):
    text = "agent-default-model: {{model: {}}}\nmine: {{apiKey: {}}}\nui-theme: {{name: {}}}\n"
    box.use(version).write("home/settings.yaml", text.format("one", "hunter1", "dark"))
    assert "hunter1" not in take(box, "web")
    box.write("home/settings.yaml", text.format("two", "hunter2", "light"))
    assert [name for _, _, name in drift(box)] == ["agent-default-model.model", "mine.apiKey"]
    assert "agent-default-model.model changed: one -> two" in box.dshconf("diff", "a.snapshot").stdout


def test_the_hooks_of_the_older_runtime(box):
    row = {"name": "@deepseek-ai/dsh-hooks-codex", "config": {"configPath": "hooks.json"}}
    box.use(OLDER[0]).patch("sdk", [{"insert": [row]}])
    box.write("cwd/hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh ./stop.sh"}]}]}})
    box.write("cwd/stop.sh", "1")
    take(box, "sdk")
    box.write("cwd/stop.sh", "2")
    assert drift(box) == [("file", "changed", "./stop.sh")]


def servers(box, rows, values, changed=()):
    def env(row):
        return {f"V{n}": f"value-{row}-{n}{'!' * ((row, n) in changed)}" for n in range(values)}

    box.profile("own", [])
    box.patch("own", [{"insert": [{"id": f"r{row}", "name": "absent", "config": {"env": env(row)}} for row in rows]}])


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "values"), [(5, 6), (1, 30), (30, 1)])
def test_among_many_secrets_only_the_changed_ones_look_changed(box, rows, values):
    servers(box, range(rows), values)
    old = take(box)
    assert "value-" not in old and drift(box) == []
    changed = sorted(random.Random(rows).sample([(row, n) for row in range(rows) for n in range(values)], 4))
    servers(box, range(rows), values, changed)
    new = box.dshconf("snapshot", "own", status=0).stdout
    box.write("cwd/b.snapshot", new)
    assert len(set(new.splitlines()) - set(old.splitlines())) == len(changed) + 1  # and the checksum
    for other in ("own", "b.snapshot"):
        assert {(c["id"], c["path"][-1]) for c in drift(box, other)} == {(f"r{row}", f"V{n}") for row, n in changed}


def test_each_guess_at_a_short_password_takes_a_slow_hash(box, monkeypatch):
    costs, scrypt = {}, fingerprints.hashlib.scrypt

    def watched(text, **cost):
        costs[text] = cost["n"], cost["r"]
        return scrypt(text, **cost)

    monkeypatch.setattr(fingerprints.hashlib, "scrypt", watched)
    box.profile("own", [])
    box.patch("own", [{"insert": [{"id": "r", "name": "absent", "config": {"a": "Sixteen-letters1", "b": "k" * 40}}]}])
    take(box)
    assert costs == {b"Sixteen-letters1": (8192, 8), b"k" * 40: (1024, 8)}


def test_an_unchanged_profile_takes_one_slow_hash_the_second_time(box, monkeypatch):
    servers(box, range(3), 4)
    text, calls, scrypt = take(box), [], fingerprints.hashlib.scrypt
    fingerprints.fingerprint.cache_clear()
    monkeypatch.setattr(fingerprints.hashlib, "scrypt", lambda *a, **cost: calls.append(cost) or scrypt(*a, **cost))
    assert take(box) == text
    assert [cost["n"] for cost in calls] == [8192]


def test_a_new_argument_leaves_the_fingerprints_of_the_others_alone(box):
    box.profile("own", [])
    box.patch("own", "- insert: [{id: r, name: absent, config: {args: [apple, pear]}}]")
    take(box)
    box.patch("own", "- insert: [{id: r, name: absent, config: {args: [plum, apple, pear]}}]")
    assert [(c["kind"], c["new"]) for c in drift(box)] == [("added", "plum")]


@pytest.mark.slow
def test_a_hidden_variable_still_decides_a_condition(box):
    box.patch("sdk", "- id: tool-web\n  disabled: !!js process.env.STAGE === 'turquoise'")
    text = box.dshconf("snapshot", "sdk", "--env", "STAGE=turquoise", status=0).stdout
    box.write("cwd/a.snapshot", text)
    assert "turquoise" not in text and "- web_fetch" not in text and drift(box) == []
    assert box.json("explain", "a.snapshot", "tool-web")["rows"][0]["state"] == "off"
    assert ("tool", "added", "web_fetch") in drift(box, "--env", "STAGE=magenta")


@pytest.mark.slow
def test_removing_a_server_leaves_the_secrets_of_the_others_alone(box):
    servers(box, range(6), 6)
    take(box)
    servers(box, range(3), 6)
    assert {(c["kind"], c["id"]) for c in drift(box) if isinstance(c, dict)} == {
        ("removed", f"r{n}") for n in (3, 4, 5)
    }


def furnish_beyond_format_2(box):
    furnish(box).profile("own", ["extra"])
    readers = [{"name": f"@deepseek-ai/dsh-{name}"} for name in ("skill-filesystem", "agent-instructions")]
    box.write("home/cordis.patch.yml", [{"insert": readers}])
    box.write(f"{OWN}/h.js", "require('dep'); new Worker('./worker.js')")
    box.write(f"{OWN}/worker.js", "1")
    box.write(f"{OWN}/node_modules/dep/index.js", "1")
    box.write("home/py/pyproject.toml", "")
    box.write("home/py/tools/files.py", "import os, other")
    box.write("home/py/other.py", "1")
    box.write("home/servers/package.json", {"type": "module"})
    return box


def test_a_snapshot_of_format_2_compares_by_what_it_recorded(box):
    shutil.copy(DATA / "released/furnished.snapshot", furnish_beyond_format_2(box).cwd / "a.snapshot")
    assert "would also cover dependencies" in box.dshconf("diff", "a.snapshot", status=0).stderr
    box.write(f"{OWN}/worker.js", "2")
    box.write("home/skills/new.md", "")
    assert drift(box) == [
        ("file", "changed", "$DSH_HOME/profiles/own/worker.js"),
        ("file", "added", "$DSH_HOME/skills/new.md"),
    ]


@pytest.fixture
def older(box):
    """A home, with the snapshot that the first release took of it."""
    shutil.copytree(DATA / "released/awkward-home", box.home, dirs_exist_ok=True)
    (box.root / OWN / "packages").rename(box.root / OWN / "node_modules")
    shutil.copy(DATA / "released/awkward.snapshot", box.cwd / "a.snapshot")
    return box


def test_a_snapshot_of_format_1_compares_clean_and_says_once_what_it_lacks(older):
    result = older.dshconf("diff", "a.snapshot", status=0)
    assert result.stderr.count("a new one would also cover") == 1
    assert "Zq8Xv2Lm9Rt4Kw7Bn3Hd" in (older.cwd / "a.snapshot").read_text(encoding="utf-8")
    assert "Zq8Xv2Lm9Rt4Kw7Bn3Hd" not in older.dshconf("explain", "a.snapshot", "server").stdout + take(older)
    assert older.dshconf("diff", "a.snapshot", status=0).stderr.count("a new one") == 0


@pytest.mark.parametrize("old", ["Zq8Xv2Lm9Rt4Kw7Bn3Hd", "hunter2/x", "first-token", "second-token", "gpt-4o"])
def test_it_notices_a_change_in_what_it_recorded(older, old):
    patch = older.root / OWN / "cordis.patch.yml"
    patch.write_bytes(patch.read_bytes().replace(old.encode(), old.encode() + b"9"))
    answer = older.json("diff", "a.snapshot", status=1)
    assert len(answer["changes"]) == 1
    # The changed value is a secret that format 1 did not know as one.
    assert [each["name"] for each in answer["meaning"]] == ["literal-secret"] * (
        old in ("Zq8Xv2Lm9Rt4Kw7Bn3Hd", "hunter2/x")
    )
    assert (old in json.dumps(answer)) == (old == "gpt-4o")


def test_a_value_that_format_2_judged_otherwise_is_no_change(box):
    def write(password):
        env = {"MODEL_NAME": "gpt-4o-mini", "MYSQL_PWD": password}
        box.patch("own", [{"insert": [{"id": "m", "name": "absent", "config": {"env": env}}]}])

    box.profile("own", [])
    shutil.copy(DATA / "format-2-variables.snapshot", box.cwd / "a.snapshot")
    write("rose")
    box.dshconf("diff", "a.snapshot", status=0)
    write("tulip")
    assert "literal-secret" in [each["name"] for each in box.json("diff", "a.snapshot", status=1)["meaning"]]


@pytest.mark.slow
def test_a_hidden_variable_of_which_an_expression_reads_a_part(box):
    box.patch("sdk", "- id: tool-web\n  disabled: !!js \"!process.env.FEATURES.split(',').includes('web')\"")
    given = ("--env", "FEATURES=web,quokka", "--env", "NODE_OPTIONS=--require /srv/wombat/hook.js")
    result = box.dshconf("snapshot", "sdk", *given, status=0)
    box.write("cwd/a.snapshot", result.stdout)
    assert "- web_fetch" in result.stdout and "preloaded-code" in result.stdout and "same --env" in result.stderr
    assert "quokka" not in result.stdout and "wombat" not in result.stdout
    assert drift(box, *given) == []
    assert "give the values with --env" in box.dshconf("diff", "a.snapshot", status=1).stderr


def test_a_hidden_variable_that_decides_nothing_need_not_be_repeated(box):
    given = ("--env", "DEEPSEEK_BASE_URL=https://gw.example/quokka/v1", "--env", "HTTPS_PROXY=proxy.example:3128")
    result = box.dshconf("snapshot", "sdk", *given, status=0)
    box.write("cwd/a.snapshot", result.stdout)
    assert "quokka" not in result.stdout and "through http://proxy.example:3128" in result.stdout
    assert "same --env" not in result.stderr and drift(box) == []


@pytest.mark.parametrize("name", ["MY_API_KEY", "WEB"])
def test_an_expression_that_looks_into_a_secret_is_unknown(box, name):
    secret = "sk-4f9a1c7e2b8d4f6a9c3e5b7d1f2a4c6e"
    given = ("--env", f"{name}={secret}")
    box.patch("sdk", f"- id: tool-web\n  disabled: !!js \"!process.env.{name}.startsWith('sk-')\"")
    result = box.dshconf("snapshot", "sdk", *given, status=0)
    assert "web_fetch?" in result.stdout and secret not in result.stdout + result.stderr
    box.write("cwd/a.snapshot", result.stdout)
    assert drift(box, *given) == []
    assert "same --env" in result.stderr if name == "WEB" else drift(box) == []
    box.patch("sdk", f'- id: tool-web\n  disabled: !!js "!process.env.{name}?.trim()"')
    assert "- web_fetch\n" in box.dshconf("snapshot", "sdk", *given, status=0).stdout
