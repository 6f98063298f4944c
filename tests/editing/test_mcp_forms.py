"""Each client's list of MCP servers is read as that client reads it."""

import json
import shutil

import pytest
from editing_rig import dumped
from sandbox import DATA

SECRET = "Zx81kLq0Pw7Rt5Yv3Nb9"
URL = "http://127.0.0.1:9/mcp"


def edit(box, *words, status=0, **env):
    result = box.dshconf(*words, "--format", "json", status=status, **env)
    return json.loads(result.stdout) if status == 0 else result.stderr


def imported(box, file, *options, **env):
    """Each server's values with the expressions decided, and the words of the warnings."""
    answer = edit(box, "mcp", "import", "sdk", file, *options, **env)
    servers = {}
    for row in box.json("compose", "sdk", "--effective", "--show-secrets", **env)["entries"]:
        if row["name"].endswith("mcp-client"):
            config = {key: value for key, value in row["config"].items() if key not in ("serverName", "transport")}
            servers[row["config"]["serverName"]] = config | ({"off": True} if row.get("disabled") else {})
    return servers, "\n".join(n["message"] for n in answer["notices"] if n["severity"] == "warning")


def local(command, *args, **more):
    return {"command": command, **({"args": list(args)} if args else {}), **more}


def samples(cwd):
    """For each file in data/mcp: its servers, and what has to be named."""
    token = "GITHUB_PERSONAL_ACCESS_TOKEN"
    remote = ("npx", "mcp-remote", "http://127.0.0.1:9/sse", "--header")
    header = {"AUTH_HEADER": "Bearer abcdEFGH1234567890zzzz"}
    image = "ghcr.io/github/github-mcp-server"
    python = {"API_KEY": "my token", "DB_URL": "my database", "WIN": "%MY_VAR%"}
    folders = (f"{cwd}/srv.js", f"{cwd}/data", "--name", "cwd", "${workspaceFolder:api}/x", "8080", cwd)
    root = {"D": "${CLAUDE_PLUGIN_ROOT}/x", "E": "my programs"}
    return {
        "claudejson.json": ({"u": local("node"), "local": local("node", "x.js", off=True)}, ["/home/me/p"]),
        "claudejson2.json": ({"local": local("node", "x.js", off=True)}, ["/home/me/p"]),
        "cline.json": ({"a": local("node", "a.js", toolCallTimeoutMs=600_000)}, ['"s" uses SSE']),
        "codex.toml": ({"context7": local("npx", "-y", "@upstash/context7-mcp")}, []),
        "cursor.json": (
            {
                "Playwright": local("npx", "@playwright/mcp@latest"),
                "w": {"url": URL, "off": True},
                "cherry": {"url": URL, "off": True},
            },
            ["disabledTools"],
        ),
        "desk.json": (
            {
                "gh": local("docker", "run", "-i", "--rm", "-e", token, image, env={token: "my github"}),
                "rem": local(*remote, "Authorization:${AUTH_HEADER}", env=header),
                "rem2": local(*remote, "X-Region:${REGION}", env={"REGION": "eu-west"}),
                "sh": local("bash", "-c", "for f in a b; do echo ${f}; done; exec node s.js"),
            },
            [],
        ),
        "fsroot.json": (
            {"fs": local("npx", "-y", "@modelcontextprotocol/server-filesystem", f"{cwd}/", env=root, off=True)},
            ["${CLAUDE_PLUGIN_ROOT}"],
        ),
        "gemini.json": (
            {
                "py": local("python3", "-m", "srv", env=python, toolCallTimeoutMs=30_000, off=True),
                "experimental": local("python3", "x.py", off=True),
                "h": {"url": URL, "headers": {"Authorization": "Bearer my bearer"}},
            },
            ["excludeTools", '"legacy" uses SSE'],
        ),
        "mixed.json": ({"ok": local("node")}, ['"old" uses SSE']),
        "opencode.json": (
            {"a": local("npx", "-y", "x", env={"K": "my foo", "API_KEY": SECRET}, off=True), "r": {"url": URL}},
            ["oauth"],
        ),
        "opencode2.json": ({"a": local("npx", "-y", "x")}, ["jira"]),
        "server.json": ({"context7": local("npx", "-y", "@upstash/context7-mcp@1.0.0")}, []),
        "vscode.json": (
            {"a": local("node", *folders, "${config:foo.bar}", env={"FROM_FILE": "yes"}, off=True)},
            ["${workspaceFolder:api}", "${config:foo.bar}"],
        ),
        "zed.json": ({"z": local("node", "a.js")}, []),
    }


VARIABLES = {
    "GITHUB_PERSONAL_ACCESS_TOKEN": "my github",
    "MY_API_TOKEN": "my token",
    "DB_CONNECTION_STRING": "my database",
    "TOKEN": "my bearer",
    "FOO": "my foo",
    "ProgramFiles(x86)": "my programs",
    **dict.fromkeys(("REGION", "AUTH_HEADER", "f", "PORT", "MY_VAR"), "not meant"),
}


@pytest.mark.sample(3)
@pytest.mark.parametrize("name", sorted(file.name for file in (DATA / "mcp").iterdir()))
def test_each_client_is_read_by_its_own_rules(box, name):
    box.write("user/.secrets/key", f"{SECRET}\n")
    box.write("cwd/.env", "FROM_FILE=yes\n")
    file = shutil.copy(DATA / "mcp" / name, box.cwd)
    expected, named = samples(str(box.cwd))[name]
    servers, warnings = imported(box, file, **VARIABLES)
    assert servers == expected
    assert [word for word in named if word not in warnings] == []
    assert edit(box, "mcp", "import", "sdk", file, **VARIABLES)["changed"] is False


def test_an_unset_variable_is_never_an_empty_text(box):
    server = {"command": "x", "args": ["${ROOT}/", "${env:ROOT}", "${PORT:-80}"], "env": {"A": "${ROOT}", "B": "b"}}
    servers, warnings = imported(box, box.write("cwd/mcp.json", {"a": server}))
    assert servers == {"a": local("x", "${ROOT}/", "${ROOT}", "80", env={"A": "${ROOT}", "B": "b"})}
    assert "ROOT, which is not set" in warnings


def test_numbers_stay_as_typed_and_a_repeated_name_is_named(box):
    text = """{"mcpServers": {"a": {"command": "old"},
        "a": {"command": "x", "args": [3.10, 1234567890123456789, 1e3, true], "disabled": "true",
              "toolCallTimeoutMs": 5000}}}"""
    servers, warnings = imported(box, box.write("cwd/mcp.json", text))
    assert servers == {"a": local("x", "3.10", "1234567890123456789", "1e3", "true", toolCallTimeoutMs=5000, off=True)}
    assert '"a" is given twice' in warnings


def test_a_file_of_a_project_keeps_to_that_project(box):
    server = {"command": "x", "args": ["${workspaceFolder}/a", "${input:pat}"]}
    servers, warnings = imported(box, box.write("app/.vscode/mcp.json", {"servers": {"a": server}}), PAT="not meant")
    assert servers == {"a": local("x", f"{box.root / 'app'}/a", "${unset}", cwd=str(box.root / "app"))}
    assert "DSHCONF_A_PAT_SECRET" in warnings


def test_claude_codes_settings_for_this_project_count(box):
    project = {"mcpServers": {"a": {"command": "local"}}, "disabledMcpServers": ["b"]}
    settings = {"mcpServers": {"a": {"command": "user"}, "b": {"command": "b"}}, "projects": {str(box.cwd): project}}
    servers, _ = imported(box, box.write("user/.claude.json", settings))
    assert servers == {"a": local("local"), "b": local("b", off=True)}


def test_codex_names_its_variables_and_fills_in_nothing(box):
    text = f"""
        [mcp_servers.a]
        command = "x"
        args = ["${{FOO}}"]
        env_vars = ["MY_API_TOKEN"]
        tool_timeout_sec = 1.5
        [mcp_servers.b]
        url = "{URL}"
        enabled = false
        bearer_token_env_var = "TOKEN"
        http_headers = {{ A = "a" }}
        env_http_headers = {{ B = "FOO" }}
    """
    servers, _ = imported(box, box.write("cwd/config.toml", text), **VARIABLES)
    assert servers == {
        "a": local("x", "${FOO}", env={"MY_API_TOKEN": "my token"}, toolCallTimeoutMs=1500),
        "b": {"url": URL, "headers": {"A": "a", "B": "my foo", "Authorization": "Bearer my bearer"}, "off": True},
    }


def test_a_container_of_the_registry_gets_its_arguments_and_variables(box):
    mount = {"type": "named", "name": "--mount", "value": "dst={to}", "variables": {"to": {"default": "/project"}}}
    package = {
        "registryType": "oci",
        "identifier": "example/files:1.0",
        "runtimeArguments": [mount],
        "packageArguments": [{"type": "named", "name": "--port"}, {"type": "positional", "value": "serve"}],
        "environmentVariables": [{"name": "LEVEL", "default": "info"}, {"name": "TOKEN", "isRequired": True}],
    }
    file = box.write("cwd/server.json", {"name": "io.example/files", "packages": [package]})
    servers, _ = imported(box, file, TOKEN="not meant", DSHCONF_FILES_TOKEN_SECRET="another server's")
    words = "run -i --rm --mount dst=/project -e LEVEL -e TOKEN example/files:1.0 serve"
    assert servers == {"files": local("docker", *words.split(" "), env={"LEVEL": "info", "TOKEN": "${unset}"})}


def test_the_client_can_be_named_and_a_limit_overruled(box):
    file = box.write("cwd/mcp.json", {"a": {"command": "x", "env": {"A": "$FOO"}, "disabledTools": ["t"]}})
    assert "--client gemini" in box.dshconf("mcp", "import", "sdk", file, "--dry-run", status=0).stderr
    servers, warnings = imported(box, file, "--client", "gemini", "--force", **VARIABLES)
    assert servers == {"a": local("x", env={"A": "my foo"})}
    assert "disabledTools" in warnings


def test_a_faulty_server_blocks_no_other(box):
    listed = {
        "a": {"command": "x", "toolCallTimeoutMs": "soon"},
        "b": {"command": "x", "env": {"API_KEY": "********"}},
        "c": {"command": "x", "args": "-y"},
        "d": {"command": "x"},
    }
    servers, warnings = imported(box, box.write("cwd/mcp.json", listed))
    assert servers == {"d": local("x")}
    assert warnings.count("it is left out") == 3


def test_a_typed_script_is_left_to_its_shell(box):
    script = 'd=/srv; exec server "${d}/public" ${HOME}'
    box.dshconf("mcp", "add", "sdk", "a", "--env", "A= a ", "--", "sh", "-c", script, status=0)
    config = dumped(box, "sdk")["mcp-a"]["config"]
    assert (config["args"], config["env"]) == (["-c", script], {"A": " a "})


SERVERS = '"文档 docs": {"type": "http", "url": "https://docs.example/mcp", "alwaysAllow": ["a"]}'


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {%s}}',
        "{%s}",
        "%s,",
        '"mcpServers": {%s}',
        '```json\r\n{"mcpServers": {%s}}\r\n```\r\n',
        '\ufeff{\r\n  // VS Code\r\n  "inputs": [],\r\n  "servers": { /* one */ %s, },\r\n}',
    ],
)
def test_the_json_is_read_as_people_copy_it(box, text):
    file = box.write("cwd/my servers.json", (text % SERVERS).encode())
    answer = edit(box, "mcp", "import", "sdk", file)
    assert [n["rule"] for n in answer["notices"]] == ["mcp-name", "ignored-field"]
    config = {"serverName": "docs", "transport": "streamable-http", "url": "https://docs.example/mcp"}
    assert dumped(box, "sdk")["mcp-docs"]["config"] == config
    assert edit(box, "mcp", "import", "sdk", file)["changed"] is False


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"mcpServers": {\n\n"b": {"type": "sse", "url": "http://b"}}}', "mcp.json:3"),
        ('{"mcpServers": {\n"a": {"command": "x",\n"args": "-y"}}}', "mcp.json:3"),
        ('{"mcpServers": {\n"a": {"comand": "x"}}}', 'did you mean "command"'),
        ('{"mcpServers": {\n"a": {"command": "x"}\n"b": {}}}', "comma is missing"),
        ('{"mcpServers": {"a": {"command": "x", "env": {"A": []}}}}', "env.A"),
        ('{"command": "x"}', "without its name"),
        ("[]", "no MCP server"),
        ("", "empty"),
        ('{"mcpServers": {"a": {"command": {"__jsExpr": "1"}}}}', "no text in command"),
        ('{"mcpServers": {"a": {"command": "x", "env": {"__jsExpr": "1"}}}}', "no names and values"),
        ('{"mcpServers": {"a": {"command": "x", "args": ["\\u0000"]}}}', "NUL"),
        ('{"mcpServers": {"a": {"url": "http://u:p@127.0.0.1:9"}}}', "Authorization header"),
        ('{"mcpServers": {"a": {"url": "http://127.0.0.1:9", "headers": {"A": "文"}}}}', "header cannot carry"),
        ('{"mcpServers": {"a": {"command": "文档"}}}'.encode("gbk"), "not UTF-8"),
        ('{"mcpServers": {"a": {"command": "x"}}}'.encode("utf-16"), "UTF-16"),
        ("[mcp_servers.a]\ncommand = x", "mcp.json:2"),
        ('{"name": "a/b", "remotes": [{"type": "sse", "url": "http://127.0.0.1:9"}]}', "streamable HTTP"),
        (json.dumps({f"s{n}": {"command": "x"} for n in range(201)}), "limit of 200"),
    ],
    ids=range(18),
)
def test_a_bad_file_writes_nothing(box, text, said):
    assert said in edit(box, "mcp", "import", "sdk", box.write("cwd/mcp.json", text), status=2)
    assert box.files() == {}


@pytest.mark.slow
def test_a_server_is_added_by_its_command_and_removed_with_its_patches(box):
    box.dshconf("mcp", "add", "sdk", "files", "--env", "LEVEL=debug", "--", "serve", "-y", "a b", status=0)
    config = dumped(box, "sdk")["mcp-files"]["config"]
    assert (config["command"], config["args"], config["env"]) == ("serve", ["-y", "a b"], {"LEVEL": "debug"})
    assert "mcp remove sdk files" in edit(box, "mcp", "add", "sdk", "files", "--url", "http://127.0.0.1:9", status=2)
    patch = box.home / "profiles/sdk/cordis.patch.yml"
    patch.write_text(patch.read_text() + "- {id: mcp-files, disabled: true}\n")
    edit(box, "mcp", "remove", "sdk", "files")
    assert patch.read_text().endswith("\n[]\n")


def test_a_variable_that_is_null_is_not_given(box):
    file = box.write("cwd/mcp.json", {"servers": {"a": {"command": "node", "env": {"A": None, "B": 1}}}})
    servers, warnings = imported(box, file)
    assert servers == {"a": local("node", env={"B": "1"})}
    assert "env.A" in warnings


@pytest.mark.parametrize(
    ("listed", "other", "settings"),
    [
        ("cwd/.gemini/settings.json", "me/.gemini/mcp-server-enablement.json", {"wiki": {"enabled": False}}),
        ("cwd/.gemini/settings.json", "me/.gemini/settings.json", {"mcp": {"excluded": ["Wiki"]}}),
        ("cwd/.mcp.json", "cwd/.claude/settings.local.json", {"disabledMcpjsonServers": ["Wiki"]}),
        ("cwd/.mcp.json", "me/.claude.json", None),
        ("cwd/.mcp.json", "me/settings.json", "{ broken"),
    ],
)
def test_a_server_that_another_file_of_its_client_switches_off_stays_off(box, listed, other, settings):
    box.write(other, settings or {"projects": {str(box.cwd): {"disabledMcpServers": ["Wiki"]}}})
    file = box.write(listed, {"mcpServers": {"Wiki": local("node"), "docs": local("node")}})
    servers, _ = imported(box, file, GEMINI_CLI_HOME=str(box.root / "me"), CLAUDE_CONFIG_DIR=str(box.root / "me"))
    assert servers["Wiki"].get("off") is True
    assert servers["docs"].get("off", False) is (settings == "{ broken")
