"""Secrets are planted everywhere, and every command's output is searched for them in every format."""

import pytest
import typer
from folders import with_pnpm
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
    "plugins": [(P,), (P, "--on", "OLDER", "--on", "CURRENT", "--patch", "broken.yml")],
    "preview": [(P, "./draft")],
    "explain": [(P, "local", *GIVEN), (P, "web-search-deepseek"), (P, "web-deepseek-api"), ("a.snapshot", "local")],
    "layers": [(P, "--patch", "broken.yml")],
    "catalog": [()],
    "rule": [("literal-secret",)],
    "compose": [(P,), (P, "--effective", *GIVEN)],
    "verify": [(P,), (P, "--patch", "broken.yml")],
    "diff": [(P,), (P, "--since", "before"), ("a.snapshot", P, "--patch", "rotated.yml")],
    "snapshot": [(P, *GIVEN)],
    "audit": [(P, "--policy", "policy.yml", *GIVEN)],
    "upgrade": [(P, "--rows", "--runtime", "OLDER", "--to", "CURRENT")],
    "launch": [
        (P, "--recover", "--dry-run"),
        (P, "--at", "before", "--dry-run"),
        (P, "--salvage", "--dry-run", "--patch", "broken.yml"),
    ],
    "doctor": [(P, "--no-boot", "--patch", "broken.yml"), (P, "--no-boot", "--fix", "--dry-run")],
    "bisect": [("sdk-minimal", "--patch", "broken.yml")],
    "set": [(P, "local", "config.env.OTHER", "plntd-set-15", "--dry-run")],
    "unset": [(P, "web-search-deepseek", "config.apiKey", "--dry-run")],
    "enable": [(P, "web-deepseek-api", "--dry-run")],
    "disable": [(P, "remote", "--dry-run")],
    "preset": [("copy", "web", "standard", "mine", "--dry-run")],
    "mcp": [("import", P, "mcp.json", "--dry-run"), ("remove", P, "remote", "--dry-run")],
    "migrate": [(P, "--dry-run")],
    "checkpoint": [(P,)],
    "checkpoints": [(P,)],
    "restore": [(P, "before", "--dry-run")],
    "report": [(P, "--patch", "broken.yml")],
    "history": [(P,)],
    "undo": [(P, "--dry-run")],
    "profiles": [()],
    "runtimes": [()],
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
    draft = {"name": "draft", "version": "1.0.0", "dsh": {"bundle": {"patch": "cordis.patch.yml"}}}
    box.write("cwd/draft/package.json", draft)
    box.write("cwd/draft/cordis.patch.yml", "- {id: llm-deepseek, config: {apiKey: plntd-previewed-24}}\n")
    box.write("cwd/mcp.json", {"imported": {"command": "x", "env": {"TOKEN": "plntd-imported-25"}}})
    box.write("home/settings.yaml.imported", {"llm-pi-ai": {"providers": {"openai": {"headers": {"k": "plntd-26"}}}}})
    with_pnpm(box)
    box.env["SHELL_TOKEN"] = "plntd-shell-22"
    box.dshconf("checkpoint", P, "--name", "before", status=0)
    box.dshconf("set", P, "remote", "config.headers.X-Team", "plntd-edited-23", status=0)
    box.dshconf("snapshot", P, "-o", "a.snapshot", "--show-secrets", *GIVEN, status=0)
    return box


def format_options(name):
    command = typer.main.get_command(build_app(name)).commands[name]
    command = getattr(command, "commands", {}).get(RUNS[name][0][0] if RUNS[name][0] else "", command)
    choices = next((option.type.choices for option in command.params if "--format" in option.opts), ())
    return [("--format", choice) for choice in choices] or [()]


def test_every_command_is_searched():
    assert set(COMMANDS) - INTERACTIVE == set(RUNS)


@pytest.mark.sample(2)
@pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.boot) if n == "bisect" else n for n in RUNS])
def test_no_format_shows_a_secret(planted, name):
    runtimes = {"OLDER": wheel(OLDER[0]), "CURRENT": planted.runtime}
    for arguments in RUNS[name]:
        for format in format_options(name):
            result = planted.dshconf(name, *(runtimes.get(word, word) for word in arguments), *format)
            assert result.stdout and result.returncode in (0, 1), result.stderr
            assert [line for line in (result.stdout + result.stderr).splitlines() if MARK in line] == []


@pytest.mark.boot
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


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "config",
    [
        {"apiKeys": {"openai": "plntd-1"}},
        {"tokens": {"github": {"work": "plntd-2"}}},
        {"authHeader": "Token plntd-3"},
        {"apiKeyHeader": "Token plntd-4-long"},
        {"args": ["--header", "X-Api-Key:plntd-5"]},
        {"args": ["--header=X-Api-Key: plntd-6"]},
        {"args": ["DB_PASSWORD=ab#plntd-7", "--env=DB_PASSWORD=a;b plntd-8", "--password=a&plntd-9"]},
        {"command": "DB_PASSWORD=ab#plntd-10 API_TOKEN='a plntd-11' run"},
    ],
    ids=lambda config: next(iter(config)),
)
def test_less_usual_places(box, config):
    box.profile("own", [])
    box.patch("own", [{"insert": [{"id": "mine", "name": "absent", "config": config}]}])
    assert MARK in box.dshconf("explain", "own", "mine", "--show-secrets").stdout
    for arguments in (("explain", "own", "mine"), ("snapshot", "own")):
        assert MARK not in box.dshconf(*arguments, status=0).stdout


def test_their_harmless_neighbours_stay_legible(box):
    config = {
        "tokens": {"max": 4096, "input": 2000, "encoding": "cl100k_base", "warnAt": 100000},
        "authHeader": "Authorization",
        "apiKey": {"from": "DEEPSEEK_API_KEY"},
        "run": ["gmail-credentials:/data", "auth:read_write", "my-auth:1.2.3"],
        "apiKeys": {"file": "keys.json"},
        "apiKeyHeader": "X-Api-Key",
        "args": ["token:read", "Accept:text/plain", "--header=X-Api-Key:${KEY}", "COLOUR=#fff"],
    }
    box.profile("own", [])
    box.patch("own", [{"insert": [{"id": "mine", "name": "absent", "config": config}]}])
    assert box.json("compose", "own")["entries"][0]["config"] == config


def test_a_dropped_value_is_not_cut_inside_its_secret(box):
    config = {"url": f"postgresql://user:{MARK}-{'x' * 80}@host/db", "args": ["--token", MARK]}
    box.bundle("own", "db", [{"insert": [{"id": "db", "name": "db", "config": config}]}], {"index.js": ""})
    box.profile("own", ["db"])
    box.patch("own", "- {id: db, config: {other: 1}}")
    shown = box.dshconf("check", "own", status=1).stdout
    assert "url: " in shown and "args.1" in shown
    assert MARK not in shown


@pytest.mark.boot
@pytest.mark.parametrize("padding", [250, 550])
def test_nor_is_a_long_error(box, padding):
    url, folder = f"postgresql://user:{MARK}-{'x' * 80}@host/db", "home/profiles/sdk-minimal"
    box.write(f"{folder}/bad.js", f"export function apply(_, c) {{ throw new Error('.'.repeat({padding}) + c.url) }}")
    thrower = {"__jsExpr": f"(() => {{ throw new Error('.'.repeat({padding}) + '{url}') }})()"}
    rows = [{"id": name, "name": "./bad.js", "config": {"url": value}} for name, value in (("a", url), ("b", thrower))]
    box.patch("sdk-minimal", [{"insert": rows}])
    findings = box.json("check", "sdk-minimal", "--live", status=1)["findings"]
    assert {finding["rule"] for finding in findings} == {"failed-at-boot", "expression-throws"}
    assert MARK not in str(findings)
