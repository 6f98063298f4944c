"""`audit`. Configs that name other machines are only read; those that are booted stay on loopback."""

import json

import pytest
from runtimes import OLDER, VERSIONS
from sandbox import BASE
from systems import SHELL_TOOL

FS_LOCAL = "- insert:\n    - {id: my-fs, name: '@deepseek-ai/dsh-fs-local'}\n"
FULL_BY_PRESET = "- id: permission\n  config:\n    defaultPreset: danger-full-access\n"


def audit(box, profile, patch=None, *arguments, **options):
    if patch is not None:
        box.patch(profile, patch)
    return box.json("audit", profile, *arguments, **options)


def alarms(answer):
    return sorted((f["rule"], f["line"]) for f in answer["findings"] if f["severity"] != "note")


def rules(answer):
    return {finding["rule"] for finding in answer["findings"]}


def boot(box, model, *arguments):
    result = box.dsh("--profile", "headless", *arguments, "hi", **model.env)
    assert model.requests, result.stderr
    return result


def tries_to_write(box, model):
    """Whether a real boot lets the model write outside the workspace. Temporary folders are always writable."""
    target = box.root / "user" / "escaped.txt"
    call = ("write", {"file_path": str(target), "content": "x"})
    model.reply = lambda request: call if request.get("tools") and "tool_result" not in json.dumps(request) else "ok"
    box.env["DSH_PERMISSION_MODE"] = "read-only"
    boot(box, model)
    assert "tool_result" in json.dumps(model.requests)
    return target.exists()


def test_stock_web_raises_no_alarm_and_tells_what_it_sends(box):
    answer = audit(box, "web", status=0, DSH_TELEMETRY_DISABLED=None, DEEPSEEK_BASE_URL=None)
    summary = answer["summary"]
    assert summary["sandbox"][0].startswith("workspace-write")
    assert summary["approvals"][0].startswith("ask")
    assert summary["endpoints"][0] == "https://api.deepseek.com (model, search)"
    assert summary["listens"][0].startswith("127.0.0.1:3080, for this machine only")
    assert f"minimal: {SHELL_TOOL} (persistent)" in summary["shell"]
    assert rules(answer) == {
        "mode-from-environment",
        "full-access-offered",
        "self-extending",
        "session-upload",
        "package-upload",
        "telemetry",
    }
    assert all(finding["file"] and finding["line"] for finding in answer["findings"])
    assert box.files() == {}


@pytest.mark.parametrize("version", VERSIONS)
def test_sdk_minimal_plainly_has_full_access(box, version):
    lines = box.use(version).dshconf("audit", "sdk-minimal", status=1).stdout.splitlines()
    assert "FULL ACCESS" in lines[2]
    assert f"shell tools  {SHELL_TOOL} (persistent)" in lines
    assert any(line.startswith("error[full-access]") for line in lines)


def test_platform_and_env_decide(box):
    answer = audit(box, "sdk", None, "--platform", "win32", "--env", "DSH_PERMISSION_MODE=danger-full-access", status=1)
    assert answer["summary"]["shell"] == ["pwsh"]
    assert answer["findings"][0]["rule"] == "full-access"
    assert answer["findings"][0]["hint"] == "unset DSH_PERMISSION_MODE"
    assert "never-asks" in rules(answer)


@pytest.mark.boot
@pytest.mark.parametrize("switched_off", [False, True])
def test_uploads_are_what_the_request_holds(box, model, switched_off):
    off = "- {id: session-log-deepseek, config: {enabled: false}}\n"
    off += "- {id: plugin-package-inventory-deepseek, disabled: true}"
    claimed = rules(audit(box, "headless", off if switched_off else "[]"))
    boot(box, model)
    sent = {key for request in model.requests for key in request}
    assert ("session-upload" in claimed) == ("dsh_session_log" in sent) != switched_off
    assert ("package-upload" in claimed) == ("dsh_plugin_packages" in sent) != switched_off


@pytest.mark.boot
def test_the_older_runtime_uploads_no_session_log(box, model):
    claimed = rules(audit(box.use(OLDER[0]), "headless", "- {id: session-title-llm, disabled: true}"))
    boot(box, model)
    sent = {key for request in model.requests for key in request}
    assert ("session-upload" in claimed, "package-upload" in claimed) == (False, True)
    assert ("dsh_session_log" in sent, "dsh_plugin_packages" in sent) == (False, True)


@pytest.mark.boot
@pytest.mark.parametrize(
    ("patch", "expected"),
    [("[]", []), (FS_LOCAL, [("unsandboxed-files", 2)]), (FULL_BY_PRESET, [("full-access", 3)])],
    ids=["stock", "displaced", "default-preset"],
)
def test_the_sandbox_holds_exactly_when_no_alarm_is_raised(box, model, patch, expected):
    assert alarms(audit(box, "headless", patch, "--env", "DSH_PERMISSION_MODE=read-only")) == expected
    assert tries_to_write(box, model) == bool(expected)


@pytest.mark.boot
def test_never_asking_inside_the_sandbox_fails_the_permission_row(box, model):
    answer = audit(box, "headless", "- id: approval\n  config:\n    policy: never\n", status=1)
    assert alarms(answer) == [("permission-fails", 3)]
    assert "match no preset" in boot(box, model).stderr


@pytest.mark.boot
def test_base_url_outranks_the_variable(box, model):
    answer = audit(box, "headless", f"- id: llm-deepseek\n  config:\n    baseURL: {model.url}\n", status=0)
    assert f"{model.url} (model)" in answer["summary"]["endpoints"]
    assert "local-endpoint" in rules(answer)
    box.dsh("--profile", "headless", "hi", DEEPSEEK_API_KEY="dummy")
    assert model.requests


@pytest.mark.boot
def test_saved_settings_outrank_the_rows_on_the_older_runtime(box, model):
    box.use(OLDER[0]).patch("headless", "- {id: session-title-llm, disabled: true}")
    box.write(
        "home/settings.yaml",
        f"llm-deepseek:\n  baseURL: {model.url}\npermission:\n  defaultPreset: danger-full-access\n",
    )
    answer = audit(box, "headless", status=1)
    assert f"{model.url} (model)" in answer["summary"]["endpoints"]
    assert alarms(answer) == [("full-access", 4)]
    box.dsh("--profile", "headless", "hi", DEEPSEEK_API_KEY="dummy")
    assert "policy: danger-full-access" in json.dumps(model.requests)


def test_endpoints_and_listeners(box):
    patch = """\
        - id: llm-deepseek
          config: {baseURL: 'http://gateway.example:8000/v1'}
        - id: llm-pi-ai
          config: {providers: {own: {baseURL: 'https://models.example/v1'}}}
        - id: webserver
          config: {host: 192.0.2.7, port: 80}
        - id: connection
          config: {trustedHosts: !!js "['dsh.example', ...ctx.webStartup.trustedHosts]"}
        - insert:
            - {id: a, name: '@deepseek-ai/dsh-mcp-client', config: {transport: streamable-http, serverName: a, url: 'http://a.example'}}
            - {id: b, name: '@deepseek-ai/dsh-mcp-client', config: {transport: streamable-http, serverName: b, url: 'http://[::1]:1/'}}
            - {id: c, name: '@deepseek-ai/dsh-web-search-exa', config: {baseURL: 'http://127.0.0.1.example'}}
            - {id: d, name: '@deepseek-ai/dsh-web-search-perplexity', config: {baseURL: !!js ctx.get('somewhere')}}
        """
    assert alarms(audit(box, "web", patch, status=1)) == [
        *(("custom-endpoint", line) for line in (2, 4, 10, 12)),
        *(("key-over-http", line) for line in (2, 12)),
        ("listener-without-tls", 6),
        ("plain-http", 10),
        ("trusted-hosts", 8),
        ("undecided", 13),
    ]
    by_variable = audit(box, "sdk", None, "--env", "DEEPSEEK_BASE_URL=http://gateway.example", status=1)
    assert [rule for rule, _ in alarms(by_variable)] == ["custom-endpoint", "key-over-http"]


def test_code_that_is_not_dshs_own(box):
    box.profile("own", [BASE, "extra", "absent"])
    plugin = {"index.js": "export function apply() {}"}
    box.bundle("own", "extra", "- insert: [{id: extra, name: extra}]", plugin, main="index.js", engines={"dsh": "<0.1"})
    box.write("home/profiles/own/compatibility.json", {"extra@1.0.0": ["0.2.1-rc.2"]})
    box.write("home/profiles/own/mine.js", "export function apply() {}")
    patch = """\
        - insert:
            - {id: mine, name: ./mine.js}
            - {id: asleep, name: ./mine.js, disabled: true}
            - id: server
              name: '@deepseek-ai/dsh-mcp-client'
              config:
                transport: stdio
                serverName: s
                command: npx
                env: {RETRIES: '3', DATA: /srv/data/2, SERVICE_TOKEN: abc123, OTHER_TOKEN: !!js process.env.OTHER_TOKEN}
        """
    answer = audit(box, "own", patch, status=1)
    assert [rule for rule, _ in alarms(answer)] == [
        *("literal-secret", "local-code", "starts-program", "third-party-code", "undecided", "waived-version-gate")
    ]
    assert {"bundle extra", "package extra", "file mine.js", "program npx (server)"} < set(answer["summary"]["code"])


HARMLESS = [
    "process.env.HOME ?? 'fetch the require(fs)'",
    "process.platform === 'win32' ? `${process.cwd()} process` : dshHomePath('x')",
    "process.getBuiltinModule('node:url').fileURLToPath(new URL('skills/', baseUrl))",
    "process.getBuiltinModule('node:module').createRequire(baseUrl).resolve('x/package.json')",
    "[...ctx.loader.entries()].some(entry => entry.options.id === 'web')",
    "({fetch: true, url: process.env['A']}).fetch",
]
REACHING = {
    "process.getBuiltinModule('node:fs').readFileSync('notes.txt', 'utf8')": "files",
    "process.env.NEVER_SET ? process.getBuiltinModule('child_process').execSync('date') : 1": "processes",
    "process.getBuiltinModule('f' + 's')": "files",
    "`${fetch('http://127.0.0.1:9')}`": "the network",
    "import('node:https')": "the network",
    "ctx.get('subprocess')": "processes",
    "process.env.NEVER_SET && process['binding']('x')": "code that cannot be followed",
    "process.getBuiltinModule('module').createRequire(baseUrl)('./other.cjs')": "code that cannot be followed",
}


def test_only_expressions_that_reach_out_are_alarms(box):
    config = {f"k{number}": {"__jsExpr": source} for number, source in enumerate([*HARMLESS, *REACHING])}
    box.patch("sdk", [{"id": "timer", "config": config}])
    found = [f["message"] for f in audit(box, "sdk")["findings"] if f["rule"] == "reaching-expression"]
    assert len(found) == len(REACHING)
    for number, (message, kind) in enumerate(zip(found, REACHING.values(), strict=True), len(HARMLESS)):
        assert f'config.k{number} of row "timer" reaches for {kind}' in message


def test_a_broken_profile_is_not_audited(box):
    box.patch("web", "- id: [\n")
    assert "cordis.patch.yml:" in box.dshconf("audit", "web", status=2).stderr


def test_the_name_of_a_scheme_is_no_secret(box):
    def secrets(config):
        answer = audit(box, "sdk", [{"insert": [{"id": "mine", "name": "absent", "config": config}]}])
        return [finding for finding in answer["findings"] if finding["rule"] == "literal-secret"]

    modes = {"auth": "oauth", "proxyAuth": "aws-sigv4", "credentials": "none", "args": ["--auth", "OAuth2"]}
    assert secrets(modes) == []
    assert len(secrets({"auth": "hunter", "password": "password"})) == 2
