"""PROFILE can be left out of every command, and a line that names one means what it always did."""

import os
import shlex

import pytest
from sandbox import BASE
from typer.main import get_command

import dshconf
from dshconf.cli.app import build_app

HEADLESS = [BASE, "@deepseek-ai/dsh-headless"]
WEB = [BASE, "@deepseek-ai/dsh-web-app"]
# Each line has a `{}` where the profile goes.
READS = [
    "why {} web_search",
    "explain {}",
    "explain {} tool-web",
    "explain {} sandbox-policy config.mode",
    "layers {}",
    "diff {}",
    "history {}",
    "checkpoints {}",
    "launch {} --dry-run",
    "launch {} --dry-run -- a prompt",
]
WRITES = [
    "set {} sandbox-policy config.mode read-only",
    "unset {} sandbox-policy config.mode",
    "disable {} tool-web",
    "disable {} tool-web tool-todo",
    "disable {} --tool web_search",
    "enable {} tool-web",
    "undo {}",
    "undo {} 1",
    "mcp add {} files -- npx -y server",
    "mcp add {} wiki --url https://wiki.example/mcp",
    "mcp import {} servers.json",
    "mcp remove {} files",
    "preset copy {} standard other",
    "preset default {} minimal",
    "preset remove {} minimal",
    "bundle add {} hardened",
    "bundle move {} hardened --first",
    "bundle remove {} hardened",
    "checkpoint {}",
    "checkpoints {} --forget good",
    "restore {} good --yes",
    "migrate {}",
    "check {} --fix",
    "snapshot {} -o out.snapshot",
    "audit {} --write-policy policy.yml",
]


def run(box, line, profile="", **options):
    return box.dshconf(*shlex.split(line.format(profile)), **options)


def used(box, profile, when):
    os.utime(box.write(f"home/profiles/{profile}/cordis.yml", "[]\n"), (when, when))


def taken(box, **env):
    """The note of a command that names no profile."""
    return box.dshconf("layers", status=0, **env).stderr


@pytest.fixture
def one(box):
    box.profile("daily", HEADLESS)
    return box


@pytest.fixture
def two(one):
    one.profile("other", WEB)
    used(one, "other", 1000)
    used(one, "daily", 2000)
    return one


def test_every_command_that_has_a_profile_can_do_without():
    def leaves(name, command):
        for word, inner in getattr(command, "commands", {}).items():
            yield from leaves(f"{name} {word}".strip(), inner)
        if not hasattr(command, "commands"):
            yield name, command

    without = set()
    for name, command in leaves("", get_command(build_app())):
        if any("--profile" in parameter.opts for parameter in command.params):
            assert not command.params[0].required, name
        else:
            without.add(name)
    assert without == {"rule", "catalog", "profiles", "new", "runtimes", "bundle started"}


@pytest.mark.sample(4)
@pytest.mark.parametrize("line", READS)
def test_the_three_ways_to_name_a_profile_give_one_answer(two, line):
    named = run(two, line, "daily")
    assert named.stdout and "profile-in-use" not in named.stderr
    by_option, left_out = run(two, line, "--profile daily"), run(two, line)
    assert (by_option.stdout, by_option.stderr) == (named.stdout, named.stderr)
    assert (left_out.stdout, left_out.returncode) == (named.stdout, named.returncode)
    assert 'using the profile "daily", which dsh used last' in left_out.stderr


@pytest.mark.parametrize("line", WRITES)
def test_a_write_does_not_guess_between_profiles(two, line):
    before = two.files()
    refused = run(two, line, status=2).stderr
    assert "which-profile" in refused and '"daily" or "other"' in refused
    assert two.files() == before and not list(two.cwd.iterdir())


@pytest.mark.parametrize("typo", ["dialy", "Dail", "wbe"])
@pytest.mark.parametrize("line", WRITES)
def test_a_misspelt_profile_is_never_written_to_the_one_in_use(one, line, typo):
    one.write("cwd/servers.json", {"mcpServers": {"wiki": {"url": "https://wiki.example/mcp"}}})
    before = one.files()
    run(one, line, typo, status=2)
    assert one.files() == before


@pytest.mark.parametrize(
    "line",
    [
        "disable nowhere tool-web",
        "disable nowhere --tool web_search",
        "disable work tool-web",
        "mcp add desktp -- npx server",
        "undo nowhere",
        "explain nowhere",
        "explain dialy tool-web",
        "why wbe",
        "launch nowhere --dry-run",
        "launch --dry-run -- wbe --no-open",
        "mcp add nowhere files npx server",
        "mcp add dialy -- npx server",
        "mcp add dialy --url https://wiki.example/mcp",
        "set dialy sandbox-policy config.mode",
    ],
)
def test_an_unknown_profile_is_reported_as_one(one, line):
    before = one.files()
    assert "error[unknown-profile]" in run(one, line, status=2).stderr
    assert one.files() == before


def test_a_typo_that_is_a_row_too_is_not_switched_off(box):
    box.profile("tool", HEADLESS)
    before = box.files()
    assert 'did you mean "tool"?' in run(box, "disable tools tool-web", status=2).stderr
    assert box.files() == before
    assert "tools" in run(box, "explain tools", status=0).stdout
    assert "tool-web" in run(box, "disable tool-web --profile tool", status=0).stdout


def test_a_profile_that_is_named_last_is_not_switched_off_as_a_row(one):
    before = one.files()
    assert "which-profile" in run(one, "disable tool-todo web", status=2).stderr
    assert one.files() == before


def test_a_misspelt_row_is_reported_as_a_row(one):
    before = one.files()
    assert 'did you mean "tool-web"?' in run(one, "disable tool-wbe --force", status=2).stderr
    assert one.files() == before


@pytest.mark.parametrize("line", ["why web", "set web config.searchProvider x", "restore daily", "mcp remove desktop"])
def test_a_profiles_name_stays_the_profile(one, line):
    refused = run(one, line, status=2).stderr
    assert "is missing" in refused and "--profile" in refused


def test_with_the_option_no_argument_is_the_profile(one):
    assert "searchProvider" in run(one, "explain web --profile daily", status=0).stdout
    assert "only once" in run(one, "layers daily --profile daily", status=2).stderr
    assert "must be a number" in run(one, "undo daily --profile daily", status=2).stderr


@pytest.mark.parametrize("naming", [{}, {"DSH_PROFILE": "daily"}])
def test_edits_go_to_the_only_profile_or_that_of_the_variable(one, naming):
    if naming:
        one.profile("other", WEB)
        used(one, "other", 1000)
    patch = one.patch("daily", "[]\n")
    run(one, "checkpoint --name good", status=0, **naming)
    for line in ("disable tool-web tool-todo", "mcp add files -- npx -y server", "set tool-fs disabled true"):
        assert 'using the profile "daily"' in run(one, line, status=0, **naming).stderr
    assert all(word in patch.read_text() for word in ("tool-web", "tool-todo", "npx", "tool-fs"))
    run(one, "undo 3", status=0, **naming)
    assert "tool-fs" not in patch.read_text() and "npx" in patch.read_text()
    run(one, "restore good --yes", status=0, **naming)
    assert patch.read_text() == "[]\n"


def test_json_holds_no_note_and_suggested_commands_name_the_profile(one):
    one.patch("daily", [{"id": "tool-web", "disabled": True}])
    assert one.json("why", "web_search") == one.json("why", "daily", "web_search")
    assert "dshconf enable daily tool-web" in run(one, "why web_search", status=1).stdout


def test_the_option_is_the_new_side_of_a_diff(two):
    run(two, "snapshot daily -o old.snapshot", status=0)
    assert run(two, "diff old.snapshot --profile other").stdout == run(two, "diff old.snapshot other", status=1).stdout
    run(two, "explain old.snapshot tool-web", status=0, DSHCONF_RUNTIME="nowhere")


def test_the_variable_comes_first_and_the_option_before_it(two):
    assert '"other", which DSH_PROFILE names' in taken(two, DSH_PROFILE="other")
    assert run(two, "layers --profile daily", DSH_PROFILE="other").stdout == run(two, "layers daily").stdout
    refused = run(two, "layers", status=2, DSH_PROFILE="gone").stderr
    assert "DSH_PROFILE" in refused and "unknown-profile" in refused


def test_without_a_sign_of_use_the_choices_are_listed(box):
    assert '"web"' in run(box, "layers", status=2).stderr
    assert "dshconf explain web" in run(box, "tui", status=2).stderr
    for name in ("a", "b"):
        box.profile(name, HEADLESS)
    assert '"a" or "b"' in run(box, "layers", status=2).stderr
    for name in ("a", "b"):
        used(box, name, 1000)
    assert '"a" or "b"' in run(box, "layers", status=2).stderr


@pytest.mark.boot
def test_dsh_changes_which_profile_was_used_last_and_dshconf_does_not(box, model):
    for name in ("sdk", "headless", "sdk"):
        assert box.dsh("--profile", name, "--dump-config").returncode == 0
        assert f'"{name}"' in taken(box)
    for line in (
        "verify headless",
        "check headless --live",
        "checkpoint headless --name good",
        "disable headless tool-web",
        "restore headless good --yes",
        "undo headless",
        "launch headless --recover -- hi",
        "new copy --from headless",
        "disable sdk-minimal --tool read_image",
    ):
        run(box, line, status=0, **model.env)
        assert '"sdk"' in taken(box), line
    assert box.dsh("--profile", "headless", "hi", **model.env).returncode == 0
    assert '"headless"' in taken(box)
    run(box, "launch -- hi", status=0, **model.env)


def test_python_loads_the_profile_in_use(two, monkeypatch):
    monkeypatch.delenv("DSH_PROFILE", raising=False)
    assert dshconf.load(home=two.home, runtime=two.runtime).name == "daily"
    monkeypatch.setenv("DSH_PROFILE", "other")
    assert dshconf.load(home=two.home, runtime=two.runtime).name == "other"


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("why da", ["daily"]),
        ("why web_f", ["web_fetch"]),
        ("why --profile da", ["daily"]),
        ("explain --profile other mi", []),
        ("explain mi", ["mine"]),
        ("disable tool-web mi", ["mine"]),
        ("disable daily tool-web mi", ["mine"]),
        ("set tool-web mi", []),
    ],
)
def test_the_shell_completes_without_a_profile(two, line, offered):
    two.patch("daily", [{"insert": [{"id": "mine", "name": "a"}]}])
    words = {"COMP_WORDS": f"dshconf {line}", "COMP_CWORD": str(len(line.split()))}
    assert two.dshconf(process=True, _DSHCONF_COMPLETE="complete_bash", **words).stdout.split() == offered


def test_options_may_stand_before_the_command_as_in_dsh(box):
    box.profile("web", WEB)
    box.profile("headless", HEADLESS)
    assert box.dshconf("--profile", "headless", "check").stdout == box.dshconf("check", "headless", status=0).stdout
    box.dshconf("--profile=headless", "--home", box.home, "mcp", "add", "files", "--", "npx", "--profile", status=0)
    assert "--profile" in (box.home / "profiles/headless/cordis.patch.yml").read_text(encoding="utf-8")
    assert "doctor --profile" in box.dshconf("--profile", "web", status=2).stderr
    assert "'check'" in box.dshconf("--profile", "web", "chek", status=2).stderr
