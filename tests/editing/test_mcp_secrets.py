"""After an import the real dsh gives each server its own values, and its secrets to nobody else."""

import json
import os
import random
import subprocess
import sys

import pytest
from editing_rig import dumped
from folders import node_folder, npm_install
from loopback import LoopbackServer, QuietHandler
from runtimes import CURRENT, OLDER

SECRET = "Zx81kLq0Pw7Rt5Yv3Nb9"
RECORDER = "import json, os, sys\njson.dump([sys.argv[2:], dict(os.environ)], open(sys.argv[1], 'w'))\n"
LATIN = [*"'\"`\\#=&;:,@%!*?|<>(){}[]~ ", "$", "\\n", "$&", "''", "//", ": ", " #", "é", "3.10", "null", "baseUrl"]
ANY = [*LATIN, "\n", "\r\n", "\r", "\t", "文档", "😀", "\u2028", "\x85", "\ufeff", "\x1b", "\nA=b\n"]


@pytest.fixture
def remote():
    """A loopback server that records the address and the headers of each request."""

    class Handler(QuietHandler):
        def do_POST(self):
            server.seen[self.path] = self.headers
            self.send_error(404)

    with LoopbackServer(Handler) as server:
        server.seen = {}
        yield server


def add(box, profile, secret, *options, status=0):
    words = ("mcp", "add", profile, "a", "--env", f"API_KEY={secret}", *options, "--", "serve")
    return box.dshconf(*words, status=status)


def secret_of(box, profile):
    return box.json("compose", profile, "--effective", "--show-secrets")["entries"][-1]["config"]["env"]["API_KEY"]


@pytest.mark.boot
@pytest.mark.parametrize(("seed", "version"), list(enumerate([CURRENT, *OLDER])))
def test_random_values_arrive_exactly(box, model, remote, seed, version):
    rng, marks = random.Random(seed), {}

    def text(alphabet=ANY):
        return "".join(rng.choices([*alphabet, *"abc" * 5], k=rng.randrange(7))).replace("${", "$ {")

    def secret(owner, alphabet=ANY):
        """Both ends are marked, so that a secret that was cut in two shows."""
        ends = [f"zq{rng.randrange(10**9)}w" for _ in range(2)]
        marks.update(dict.fromkeys(ends, owner))
        return text(alphabet).join(ends)

    recorder, servers = box.write("recorder.py", RECORDER), {}
    for name in "abcdef":
        args = [text(), "--token", secret(name), f"--password={secret(name)}", text(), f"{text()} ${{SET}}{text()}"]
        env = {"PLAIN": text(), "API_KEY": secret(name), "DEEPSEEK_API_KEY": secret(name), "DB_PASSWORD": secret(name)}
        servers[name] = {"command": sys.executable, "args": [str(recorder), f"{name}.json", *args], "env": env}
    for name in "xyz":
        path = f"/{name}/mcp?api_key={secret(name, '-_.~')}&read_only=true"
        headers = {"Authorization": f"Bearer {secret(name, LATIN)}", "X-Plain": f"a{text(LATIN)}z"}
        servers[name] = {"url": f"http://127.0.0.1:{remote.port}{path}", "headers": headers}
    box.use(version).write("home/.env", "SET=set\r\nAPI_KEY=not meant")
    patch = box.patch("headless", "- {id: session-title-llm, disabled: true}\n")
    file = box.write("cwd/mcp.json", {"mcpServers": servers})
    results = [box.dshconf("mcp", "import", "headless", file, "--dry-run", "--format", "json", status=0)]
    results.append(box.dshconf("mcp", "import", "headless", file, status=0))

    box.dsh("--profile", "headless", "hi", **model.env)
    for name in "abcdef":
        recorded = (box.cwd / f"{name}.json").read_text()
        args, env = json.loads(recorded)
        assert args == [word.replace("${SET}", "set") for word in servers[name]["args"][2:]]
        assert {key: env.get(key) for key in servers[name]["env"]} == servers[name]["env"]
        assert {owner for mark, owner in marks.items() if mark in recorded} == {name}
    for name in "xyz":
        headers = remote.seen[servers[name]["url"].partition(str(remote.port))[2]]
        assert {key: headers[key] for key in servers[name]["headers"]} == servers[name]["headers"]

    shown = patch.read_text(encoding="utf-8")
    for words in ("compose headless --effective", "check headless", "mcp remove headless a", "undo headless"):
        results.append(box.dshconf(*words.split()))
    results.append(box.dshconf("undo", "headless", status=0))
    shown += "".join(result.stdout + result.stderr for result in results)
    assert [mark for mark in marks if mark in shown] == []
    assert (box.home / ".env").read_bytes() == b"SET=set\r\nAPI_KEY=not meant"


@pytest.mark.boot
def test_the_tools_of_an_imported_server_reach_the_model(box, model):
    script = npm_install("@modelcontextprotocol/server-everything", "2026.8.31")
    script /= "@modelcontextprotocol/server-everything/dist/index.js"
    server = {"command": str(node_folder() / "node"), "args": [str(script)], "env": {"DEMO_TOKEN": SECRET}}
    box.dshconf("mcp", "import", "headless", box.write("cwd/mcp.json", {"mcpServers": {"all": server}}), status=0)
    replies = [("mcp__all__get-env", {})]
    model.reply = lambda request: replies.pop() if replies and request.get("tools") else "ok"
    box.dsh("--profile", "headless", "hi", **model.env)
    assert "mcp__all__echo" in model.tools()
    assert SECRET in json.dumps(model.requests)


@pytest.mark.boot
def test_an_older_dsh_starts_without_the_variables(box, model):
    server = {"command": "true", "args": ["--token", SECRET, "--password", "it's", "${ROOT}/"], "env": {"A": "${A}"}}
    servers = {"a": server, "b": {"url": "${BASE}/mcp", "headers": {"Authorization": f"Bearer {SECRET}"}}}
    box.use(OLDER[0]).patch("headless", "- {id: session-title-llm, disabled: true}\n")
    box.dshconf("mcp", "import", "headless", box.write("cwd/mcp.json", servers), status=0)
    (box.home / ".env").unlink()
    result = box.dsh("--profile", "headless", "hi", **model.env)
    assert result.returncode == 0, result.stderr


def test_a_secret_stays_while_any_profile_reads_it(box):
    add(box, "sdk", SECRET)
    add(box, "headless", "another")
    box.dshconf("new", "copy", "--from", "sdk", status=0)
    box.dshconf("mcp", "remove", "sdk", "a", "--delete-secrets", status=0)
    assert (secret_of(box, "copy"), secret_of(box, "headless")) == (SECRET, "another")
    box.dshconf("mcp", "remove", "copy", "a", "--delete-secrets", status=0)
    assert SECRET not in (box.home / ".env").read_text()
    box.dshconf("mcp", "remove", "headless", "a", "--delete-secrets", status=0)
    assert not (box.home / ".env").exists()


@pytest.mark.parametrize("place", ["cwd/more.yml", "home/overlays/more.yaml", "far/more.yml"])
def test_a_secret_stays_while_an_overlay_that_was_not_given_reads_it(box, place):
    add(box, "sdk", SECRET)
    overlay = box.write(place, (box.home / "profiles/sdk/cordis.patch.yml").read_bytes())
    if place.startswith("far"):
        box.dshconf("disable", "headless", "session-title-llm", "--layer", overlay, status=0)
    assert overlay.name in box.dshconf("mcp", "remove", "sdk", "a", "--delete-secrets", status=0).stderr
    assert SECRET in (box.home / ".env").read_text()
    box.dshconf("mcp", "remove", "sdk", "a", "--delete-secrets", "--layer", overlay, status=0)
    assert not (box.home / ".env").exists()


def test_a_removal_keeps_the_secret_for_an_overlay_that_dshconf_cannot_know_of(box):
    add(box, "sdk", SECRET)
    overlay = box.write("far/more.yml", (box.home / "profiles/sdk/cordis.patch.yml").read_bytes())
    before = (box.home / ".env").read_bytes()
    said = box.dshconf("mcp", "remove", "sdk", "a", status=0).stderr
    assert "--delete-secrets" in said and SECRET not in said
    add(box, "sdk", SECRET)
    box.dshconf("undo", "sdk", status=0)
    assert (box.home / ".env").read_bytes() == before
    add(box, "sdk", "another")
    assert secret_of(box, "sdk") == "another"
    rows = box.json("compose", "headless", "--patch", overlay, "--effective", "--show-secrets")["entries"]
    assert rows[-1]["config"]["env"]["API_KEY"] == SECRET


def test_another_secret_does_not_pass_for_the_same_server(box):
    add(box, "sdk", SECRET)
    assert "nothing to change" in add(box, "sdk", SECRET).stdout
    assert "mcp remove sdk a" in add(box, "sdk", "another", status=2).stderr
    (box.home / ".env").unlink()
    add(box, "sdk", SECRET)
    assert secret_of(box, "sdk") == SECRET


def test_the_first_server_of_a_new_home_gets_its_secret(box):
    box.home.rmdir()
    add(box, "sdk", SECRET)
    assert secret_of(box, "sdk") == SECRET


@pytest.mark.slow
def test_plain_values_are_written_as_they_are(box):
    env = {"MODEL_NAME": "gpt-4o-mini", "PROJECT": "my-project-123", "CHANNEL": "1234567890123456789"}
    box.dshconf("mcp", "import", "sdk", box.write("cwd/mcp.json", {"a": {"command": "x", "env": env}}), status=0)
    assert dumped(box, "sdk")["mcp-a"]["config"]["env"] == env
    assert not (box.home / ".env").exists()


@pytest.mark.slow
def test_a_secret_beside_a_placeholder_is_kept_too(box):
    server = {"url": f"https://${{HOST}}/mcp?api_key={SECRET}&a=b", "headers": {"A": f"${{API_KEY:-{SECRET}}}"}}
    box.dshconf("mcp", "import", "sdk", box.write("cwd/mcp.json", {"a": server}), status=0)
    assert SECRET not in (box.home / "profiles/sdk/cordis.patch.yml").read_text()
    config = box.json("compose", "sdk", "--effective", "--show-secrets", HOST="h.example")["entries"][-1]["config"]
    assert (config["url"], config["headers"]) == (f"https://h.example/mcp?api_key={SECRET}&a=b", {"A": SECRET})
    assert "literal-secret" not in box.dshconf("audit", "sdk").stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_an_open_env_file_becomes_private_until_the_undo(box):
    file = box.write("home/.env", "A=b\n")
    file.chmod(0o644)
    add(box, "sdk", SECRET)
    assert file.stat().st_mode & 0o777 == 0o600
    box.dshconf("undo", "sdk", status=0)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("A=b\n", 0o644)


@pytest.mark.parametrize(("content", "said"), [(b"A='open\n", "quote"), ("A=b\n".encode("utf-16"), "UTF-16")])
def test_an_env_file_that_would_lose_the_secret_is_refused(box, content, said):
    file = box.write("home/.env", content)
    assert said in add(box, "sdk", SECRET, status=2).stderr
    assert box.files() == {file: content}


@pytest.mark.parametrize("options", [(), ("--force",)])
def test_an_undo_takes_only_its_own_secret(box, options):
    add(box, "sdk", SECRET)
    add(box, "headless", "another")
    file = box.home / ".env"
    file.write_text(f"{file.read_text()}DEEPSEEK_API_KEY=mine\n")
    box.dshconf("undo", "sdk", *options, status=0)
    assert SECRET not in file.read_text()
    assert "DEEPSEEK_API_KEY=mine" in file.read_text()
    box.dshconf("undo", "sdk", "2", status=0)
    assert (secret_of(box, "sdk"), secret_of(box, "headless")) == (SECRET, "another")


def test_an_undo_leaves_the_secret_that_a_copy_reads(box):
    add(box, "sdk", SECRET)
    box.dshconf("new", "copy", "--from", "sdk", status=0)
    box.dshconf("undo", "sdk", status=0)
    assert secret_of(box, "copy") == SECRET


def test_an_undo_asks_before_it_drops_a_secret_that_was_renewed(box):
    add(box, "sdk", SECRET)
    file = box.home / ".env"
    file.write_text(file.read_text().replace(SECRET, "renewed"))
    assert "edited-since" in box.dshconf("undo", "sdk", status=2).stderr


@pytest.mark.slow
def test_a_server_that_comes_back_never_gets_the_secret_of_its_successor(box):
    add(box, "sdk", SECRET)
    box.dshconf("checkpoint", "sdk", "--name", "first", status=0)
    box.dshconf("mcp", "remove", "sdk", "a", "--delete-secrets", status=0)
    add(box, "headless", "another")
    box.dshconf("restore", "sdk", "first", "--yes", status=0)
    assert secret_of(box, "sdk") != "another"
    box.dshconf("undo", "sdk", status=0)
    box.dshconf("undo", "sdk", status=0)
    assert (secret_of(box, "sdk"), secret_of(box, "headless")) == (SECRET, "another")


def test_a_secret_that_git_would_commit_is_named(box):
    subprocess.run(["git", "init", "-q", box.home], check=True)
    assert ".gitignore" in add(box, "sdk", SECRET).stderr
    box.write("home/.gitignore", ".env\n")
    assert ".gitignore" not in add(box, "headless", SECRET).stderr


@pytest.mark.slow
def test_the_import_and_the_audit_agree_on_what_is_secret(box):
    commit = "3f786850e387550fdab836ed7e6dc881de23001b"
    plain = {"MODEL_NAME": "gpt-4o-mini", "MODEL": "Qwen/Qwen2.5-72B-Instruct", "PYTHONPATH": "src/v2/python3"}
    plain |= {"NODE_OPTIONS": "--max-old-space-size=4096", "JIRA_USERNAME": "me2@corp.example", "BYPASS": "yes"}
    args = ["--rev", commit, "-u", "1000", "-p", "8080:80"]
    servers = {
        "a": {"command": "x", "args": args, "env": plain},
        "b": {"command": "x", "args": ["-u", "me", "-p", "daisy"], "env": {"MYSQL_PWD": "rose", "DBPASS": "tulip"}},
        "c": {"command": "x", "args": [commit[::-1]], "env": {"MODEL": f"sk-{SECRET}{SECRET}"}},
        "d": {"url": "http://127.0.0.1:9/1a2b3c4d5e6f47/mcp"},
    }
    box.dshconf("mcp", "import", "sdk", box.write("cwd/mcp.json", servers), status=0)
    config = dumped(box, "sdk")["mcp-a"]["config"]
    assert (config["args"], config["env"]) == (args, plain)
    patch = (box.home / "profiles/sdk/cordis.patch.yml").read_text()
    assert [word for word in ("daisy", "rose", "tulip", commit[::-1], SECRET, "1a2b3c") if word in patch] == []
    assert "http://127.0.0.1:9/" in patch
    assert "literal-secret" not in box.dshconf("audit", "sdk").stdout


@pytest.mark.slow
def test_a_server_that_would_get_a_placeholder_is_named(box):
    def said(*words):
        result = box.dshconf(*words)
        return "unset-variable" in result.stdout + result.stderr

    words = ("mcp", "add", "sdk", "a", "--env", f"API_KEY={SECRET}", "--", sys.executable)
    box.dshconf(*words, status=0)
    assert not said("check", "sdk")
    box.dshconf("checkpoint", "sdk", "--name", "first", status=0)
    assert not said("launch", "sdk", "--at", "first", "--dry-run")
    box.dshconf("mcp", "remove", "sdk", "a", "--delete-secrets", status=0)
    assert said("launch", "sdk", "--at", "first", "--dry-run")
    assert said("restore", "sdk", "first", "--yes")
    assert said("check", "sdk")
    box.dshconf(*words, status=0)
    assert not said("check", "sdk")
    assert secret_of(box, "sdk") == SECRET
    add(box, "headless", SECRET, "--layer", "more.yml")
    assert said("launch", "headless", "--isolated", "--patch", "more.yml", "--dry-run")


@pytest.mark.boot
def test_the_stand_in_for_a_secret_with_a_quote_fails_no_server(box):
    script = npm_install("@modelcontextprotocol/server-everything", "2026.8.31")
    script /= "@modelcontextprotocol/server-everything/dist/index.js"
    words = ("--env", f"API_KEY=it's {SECRET}", "--", node_folder() / "node", script)
    box.dshconf("mcp", "add", "sdk-minimal", "all", *words, status=0)
    assert "mcp__all__echo" in box.dshconf("tools", "sdk-minimal", "--live", DSHCONF_SEAL="guards").stdout
