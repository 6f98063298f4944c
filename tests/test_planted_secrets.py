"""Secrets are planted everywhere, and every command's output is searched for them in every format."""

import pytest
import typer
from runtimes import OLDER, wheel
from sandbox import Sandbox

from dshconf.cli.app import build_app
from dshconf.cli.commands import COMMANDS

# Each holds MARK, and none has the shape of a vendor's token, so only its place gives it away.
MARK = "plntd"
PATCH = """\
- id: web-search-deepseek
  config:
    apiKey: plntd-overridden-1
- id: web-search-deepseek
  config:
    apiKey: plntd-config-2
    baseURL: http://user:plntd-password-3@127.0.0.1:9/v1?api_key=plntd-query-4
    maxUses: !!js process.env.COUNT_TOKEN
- id: web-deepseek-api
  config:
    apiKey: !!js process.env.UNSET_API_KEY ?? 'plntd-fallback-5'
    apiKeyEnv: !!js process.env.HOME_API_KEY
- id: no-such-row
  config: {token: plntd-dead-6}
- id: code-runtime
  config: {password: plntd-dying-7}
- insert:
    - id: remote
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        transport: streamable-http
        serverName: remote
        url: http://127.0.0.1:9/mcp?token=plntd-url-8
        headers: {Authorization: Bearer plntd-header-9, X-Team: plntd-header-10}
    - id: local
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        transport: stdio
        serverName: local
        command: no-such-program
        args: [--token, plntd-argument-11, --api-key=plntd-argument-12, !!js process.env.SHELL_TOKEN]
        env:
          SERVICE: plntd-env-13
          FROM_PROJECT: !!js process.env.PROJECT_SECRET
          GIVEN: !!js process.env.GIVEN_TOKEN
"""
POLICY = """\
values:
  - {row: web-search-deepseek, key: config.apiKey, set: false}
  - {row: web-search-deepseek, key: config.baseURL, equals: x}
  - {row: web-deepseek-api, key: config.apiKeyEnv, equals: x}
  - {row: web-deepseek-api, key: config.apiKey, equals: x}
  - {row: local, key: config.args.1, equals: x}
  - {row: local, key: config, equals: x}
  - {row: remote, key: config.headers.X-Team, equals: x}
"""
P, GIVEN = "headless", ("--env", "GIVEN_TOKEN=plntd-given-14")
RUNS = {
    "why": [(P, "web_search")],
    "check": [(P, "--patch", "broken.yml"), (P, "--fix", "--unsafe-fixes", "--dry-run")],
    "tools": [(P,)],
    "services": [(P,)],
    "explain": [(P, "local", *GIVEN), (P, "web-search-deepseek"), (P, "web-deepseek-api"), ("a.snapshot", "local")],
    "layers": [(P, "--patch", "broken.yml")],
    "catalog": [()],
    "compose": [(P,), (P, "--effective", *GIVEN)],
    "diff": [(P,), ("a.snapshot", P, "--patch", "rotated.yml")],
    "snapshot": [(P, *GIVEN)],
    "audit": [(P, "--policy", "policy.yml", *GIVEN)],
    "upgrade": [(P, "--rows", "--runtime", "OLDER", "--to", "CURRENT")],
    "launch": [(P, "--recover", "--dry-run"), (P, "--salvage", "--dry-run", "--patch", "broken.yml")],
    "bisect": [("sdk-minimal", "--patch", "broken.yml")],
    "set": [(P, "local", "config.env.OTHER", "plntd-set-15", "--dry-run")],
    "unset": [(P, "web-search-deepseek", "config.apiKey", "--dry-run")],
    "enable": [(P, "web-deepseek-api", "--dry-run")],
    "disable": [(P, "remote", "--dry-run")],
    "history": [(P,)],
    "undo": [(P, "--dry-run")],
    "profiles": [()],
    "new": [("copy", "--from", P, "--dry-run")],
    "bundle": [("add", P, "@deepseek-ai/dsh-experimental-ralph-bundle", "--dry-run")],
}
# It needs a terminal, and test_tui.py searches its screens.
INTERACTIVE = {"tui"}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("secrets"))
    box.patch(P, PATCH)
    box.write("home/.env", "HOME_API_KEY=plntd-home-16\nCOUNT_TOKEN=plntd-count-17\n")
    box.write("cwd/.env", "PROJECT_SECRET=plntd-project-18\n")
    box.write("cwd/policy.yml", POLICY)
    box.write("cwd/rotated.yml", "- {id: web-search-deepseek, config: {apiKey: plntd-rotated-19}}\n")
    box.write("cwd/broken.yml", "- id: web\n  config:\n    apiKey: 'plntd-broken-20\n   token: plntd-broken-21\n")
    box.env["SHELL_TOKEN"] = "plntd-shell-22"
    box.dshconf("set", P, "remote", "config.headers.X-Team", "plntd-edited-23", status=0)
    box.dshconf("snapshot", P, "-o", "a.snapshot", "--show-secrets", *GIVEN, status=0)
    return box


def formats(name):
    command = typer.main.get_command(build_app(name)).commands[name]
    command = getattr(command, "commands", {}).get(RUNS[name][0][0] if RUNS[name][0] else "", command)
    return next(option.type.choices for option in command.params if "--format" in option.opts)


def test_every_command_is_searched():
    assert set(COMMANDS) - INTERACTIVE == set(RUNS)


@pytest.mark.parametrize("name", RUNS)
def test_no_format_shows_a_secret(planted, name):
    runtimes = {"OLDER": wheel(OLDER[0]), "CURRENT": planted.runtime}
    for arguments in RUNS[name]:
        for format in formats(name):
            result = planted.dshconf(name, *(runtimes.get(word, word) for word in arguments), "--format", format)
            assert result.stdout and result.returncode in (0, 1), result.stderr
            assert [line for line in (result.stdout + result.stderr).splitlines() if MARK in line] == []


def test_nor_does_a_snapshot_or_a_live_check(planted):
    assert MARK not in (planted.cwd / "a.snapshot").read_text(encoding="utf-8")
    result = planted.dshconf("check", P, "--live", status=1)
    assert MARK not in result.stdout + result.stderr


def test_nor_do_the_preset_folders_of_older_runtimes(box):
    rows = PATCH[PATCH.index("    - id: remote") :]
    box.use(OLDER[0]).write("home/.agent-presets/own/agent.cordis.yml", rows)
    for arguments in (("explain", "web", "local"), ("snapshot", "web"), ("audit", "web"), ("diff", "sdk", "web")):
        result = box.dshconf(*arguments)
        assert "local" in result.stdout
        assert [line for line in (result.stdout + result.stderr).splitlines() if MARK in line] == []


def test_the_search_would_find_them(planted):
    shown = planted.dshconf("compose", P, "--effective", "--show-secrets", *GIVEN, status=0).stdout
    assert all(f"{MARK}-{place}" in shown for place in ("config", "fallback", "home", "project", "given", "shell"))
