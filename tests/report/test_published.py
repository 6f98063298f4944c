"""What is published holds nothing that the user or a plugin wrote, unless it is of a harmless kind."""

import json
import random
import re
import sys

import pytest
from runtimes import OLDER, wheel
from sandbox import BASE, Sandbox

P, MCP = "headless", "@deepseek-ai/dsh-mcp-client"
# Each @@ becomes a word of its own.
TEXTS = [
    "@@",
    "two @@ words",
    "first line\n@@\n",
    "--pw=@@",
    "-p@@",
    "MYSQL_PW=@@",
    "user=sa;pw=@@",
    "https://a.example/@@/mcp?ak=@@#@@",
    "https://@@:@@@a.example/v1",
    "https://me:@@/@@@a.example",
    "/srv/@@/@@",
    "/srv/@@ @@/run.js",
    "~/@@/notes",
    "C:\\Users\\@@\\@@.txt",
    "../@@/@@",
    '{"code": "@@"}',
    "sh -c 'run @@'",
]
SOURCES = [
    "'@@'",
    "process.env.UNSET ?? '@@'",
    "`@@ ${process.env.UNSET} @@`",
    "1 /* @@ */ // @@",
    "x@@",
    "/@@/.test('')",
    "process.env.UNSET === '@@'",
    "(() => { throw new Error('@@') })()",
    "['@@', '@@'].join('')",
    "dshHomePath('@@')",
]


class Planter:
    def __init__(self, seed):
        self.chance, self.words = random.Random(seed), []

    def word(self):
        chance = self.chance
        letters = "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4))
        digits = "".join(chance.choices("123456789", k=7))
        forms = [letters, letters, f"{letters.title()}{digits[:4]}x", f"{letters}.99", digits, f"口令{letters}"]
        self.words.append(digits if (word := chance.choice(forms)) == digits else letters)
        return word

    def fill(self, text):
        return re.sub("@@", lambda _: self.word(), text)

    def text(self):
        return self.fill(self.chance.choice(TEXTS))

    def value(self, depth=0):
        kind = self.chance.choice(["text"] * 4 + ["js"] * 2 + ["number", "key"] + ["list", "mapping"] * (depth < 2))
        if kind == "js":
            return {"__jsExpr": self.fill(self.chance.choice(SOURCES))}
        if kind == "number":
            self.words.append("".join(self.chance.choices("123456789", k=8)))
            return int(self.words[-1])
        if kind == "key":
            return {self.fill(self.chance.choice(["@@@mail.example", "/srv/@@", "KEY=@@", "@@ @@"])): 1}
        if kind == "list":
            return [self.value(depth + 1) for _ in range(2)]
        if kind == "mapping":
            return {key: self.value(depth + 1) for key in self.chance.sample(["name", "id", "code", "value"], 2)}
        return self.text()

    def config(self):
        keys = ["passcode", "mode", "url", "name", "path", "level", "options", "note", "apiKeyEnv"]
        return {key: self.value() for key in self.chance.sample(keys, 3)}

    def patches(self):
        stdio = {"transport": "stdio", "serverName": "a", "command": self.fill("/opt/@@/absent"), "cwd": self.text()}
        stdio |= {"args": ["-y", "--pw", self.word(), self.text(), self.value(2)], "env": {"LOG_LEVEL": self.text()}}
        remote = {"transport": "streamable-http", "serverName": "b", "url": self.fill("http://127.0.0.1:9/@@?a=@@")}
        rows = [
            {"id": "a", "name": MCP, "config": stdio},
            {"id": "b", "name": MCP, "config": remote | {"headers": {"Accept": self.text()}}},
            {"id": "c", "name": MCP, "config": stdio | {"serverName": "c", "command": self.fill("absent @@ -p @@")}},
            {"id": "d", "name": MCP, "config": remote | {"transport": self.word(), "toolCallTimeoutMs": self.text()}},
            {"id": "mine", "name": "./mine.mjs", "config": self.config(), "remark": self.value()},
            {"id": "away", "name": self.fill("/srv/@@/away.mjs"), "disabled": self.value()},
            {"id": "g", "name": "cordis:group", "group": True, "config": [{"id": "in", "config": self.config()}]},
        ]
        return [
            {"insert": rows},
            {"id": "mine", "config": self.config()},
            {"id": "extra", "config": self.config()},
            {"id": "g", "config": [{"id": "in", "name": "./mine.mjs", "config": self.config()}]},
            {"id": "no-such-row", "config": self.config()},
            {"id": "no-such-group", "insert": [{"id": "lost", "name": "lost", "config": self.config()}]},
            {"id": "sandbox-policy", "config": {"mode": self.word(), "workspaceRoot": self.text()}},
            {"id": "tool-web", "config": {"fetch": self.value(), "maxResults": self.text()}},
            {"id": "web-search-deepseek", "config": {"baseURL": self.text(), "apiKeyEnv": self.word()}},
        ]

    def found_in(self, text):
        return [line for line in text.splitlines() if any(word in line.lower() for word in self.words)]


def mark_last_good(box):
    box.dshconf("checkpoint", P, "--name", "good", status=0)
    (named,) = (box.root / "user").glob("**/named-good")
    named.with_name("named-last-good").write_bytes(named.read_bytes())


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(4))
def test_no_planted_word_is_published(box, seed):
    plant = Planter(seed)
    box.profile(P, [BASE, "@deepseek-ai/dsh-headless", "extra"])
    extra = [{"insert": [{"id": "extra", "name": "extra", "config": plant.config()}]}]
    box.bundle(P, "extra", extra, {"index.js": "export function apply() {}"})
    box.write(f"home/profiles/{P}/mine.mjs", "export function apply() {}")
    box.patch(P, plant.patches())
    box.dshconf("snapshot", P, "-o", "a.snapshot", status=0)
    mark_last_good(box)
    box.patch(P, plant.fill("# @@\n") + json.dumps(plant.patches(), indent=1) + plant.fill(" # @@\n"))
    box.write("home/settings.yaml", {"mine": plant.config(), "llm-deepseek": {"baseURL": plant.text()}})
    box.write("home/.env", plant.fill("DEEPSEEK_SEARCH_BASE_URL_2=@@\n@@ @@\n"))
    demands = [{"row": "mine", "key": f"config.{key}", "equals": plant.text()} for key in ("mode", "url", "passcode")]
    box.write("cwd/policy.yml", {"values": [*demands, {"row": "a", "key": "config", "one-of": [plant.word()]}]})
    broken = plant.chance.choice(
        ["a: *@@", "a: !@@ b", "a: '@@\n   b: @@", "a: @@: @@", "a: |@@", "a: {b: c,@@, c: [}"]
    )
    overlay = box.write(plant.fill("user/@@/broken.yml"), plant.fill(f"- id: web\n  config:\n    {broken}\n"))
    given = ("--env", plant.fill("STAGE=@@"))
    runs = [
        ("snapshot", P, *given),
        ("report", P, *given),
        ("report", P, "--patch", overlay),
        ("check", P, "--format", "sarif", *given),
        ("check", P, "--format", "github", "--patch", overlay),
        ("check", P, "--format", "github", "--fix", "--unsafe-fixes", "--dry-run"),
        *(("audit", P, "--policy", "policy.yml", "--format", form, *given) for form in ("markdown", "sarif", "github")),
        *(("diff", *sides, "--format", "markdown") for sides in ([P], ["a.snapshot"], [P, "a.snapshot"])),
        ("diff", P, "--since", "good", "--format", "markdown"),
        ("plugins", P, "--on", wheel(OLDER[0]), "--on", box.runtime, "--format", "markdown"),
        ("upgrade", P, "--runtime", wheel(OLDER[0]), "--to", box.runtime, "--format", "markdown"),
    ]
    assert plant.found_in((box.cwd / "a.snapshot").read_text(encoding="utf-8")) == []
    assert len(plant.found_in(box.dshconf("compose", P).stdout)) > 10
    for arguments in runs:
        result = box.dshconf(*arguments)
        assert result.stdout, result.stderr
        published = result.stdout + (result.stderr if "--format" in arguments else "")
        assert plant.found_in(published) == [], arguments
        assert str(box.root) not in published, arguments
    box.patch(P, plant.fill("- id: web # @@\n  config: {@@\n"))
    assert plant.found_in(box.dshconf("diff", P, "--since", "good", "--format", "markdown", status=1).stdout) == []


def test_nor_is_a_password_that_is_one_of_dshconfs_own_words(box):
    box.patch(P, "- {id: sandbox-policy, config: {mode: shadow}}\n- {id: tool-web, disabled: !!js checkpoint}")
    for arguments in (("snapshot", P), ("check", P, "--format", "github"), ("audit", P, "--format", "markdown")):
        words = re.findall(r"[\w-]+", box.dshconf(*arguments).stdout)
        assert "sandbox-policy" in words and "shadow" not in words and "checkpoint" not in words


@pytest.mark.boot
def test_nor_is_what_a_plugin_or_a_server_says(box):
    plant = Planter(0)
    said = plant.fill("login refused for @@ with @@ at /srv/@@, code @@ (@@)")
    box.write(f"home/profiles/{P}/bad.mjs", f"export function apply() {{ throw new Error({json.dumps(said)}) }}")
    script = box.write("home/server.py", f"import sys; sys.exit({said!a})")
    server = {"transport": "stdio", "serverName": "s", "command": sys.executable, "args": [str(script)]}
    box.patch(P, [{"insert": [{"id": "bad", "name": "./bad.mjs"}, {"id": "s", "name": MCP, "config": server}]}])
    for arguments in (("report", P), ("check", P, "--format", "sarif")):
        text = box.dshconf(*arguments, "--live").stdout
        assert text.count("login refused for") >= 2 and plant.found_in(text) == []


def test_it_stays_plain_what_a_change_does(box):
    def server(name, command, *args):
        config = {"transport": "stdio", "serverName": name, "command": command, "args": list(args)}
        return {"id": name, "name": MCP, "config": config}

    box.dshconf("snapshot", P, "-o", "a.snapshot", status=0)
    rows = [
        server("files", "npx", "-y", "@acme/files@1.2.3", "/"),
        server("fetch", "uvx", "quokka-fetch", "--read-only"),
        server("image", "docker", "run", "-i", "--rm", "-e", "GH_TOKEN", "ghcr.io/quokka/server"),
        server("root", "docker", "run", "--privileged", "quokka/root@sha256:" + "0123456789abcdef" * 4),
    ]
    patches = [
        {"insert": rows},
        {"id": "sandbox-policy", "config": {"mode": "danger-full-access"}},
        {"id": "system-prompt", "config": {"personaPrefix": "You are a quokka. 请用中文。"}},
        {"id": "agent-default-model", "config": {"provider": "moonshot", "model": "kimi-k2"}},
        {"id": "web-search-deepseek", "config": {"baseURL": "https://relay.example/v1", "maxUses": 12345}},
        {"id": "tool-web", "disabled": {"__jsExpr": "process.platform === 'win32' || !process.env.WEB_ON"}},
    ]
    box.patch(P, patches)
    box.dshconf("snapshot", P, "-o", "b.snapshot", status=0)
    texts = [(box.cwd / "b.snapshot").read_text(encoding="utf-8")]
    for sides in ([P], ["a.snapshot"], ["a.snapshot", "b.snapshot"]):
        texts.append(box.dshconf("diff", *sides, "--format", "markdown", status=1).stdout)
    for text in texts:
        assert "<secret-" not in text and "****" not in text
        assert all(part in text for part in ("quokka-fetch", "请用中文", "kimi-k2", "relay.example/v1", "WEB_ON"))


def test_on_a_screen_ids_and_the_keys_of_a_policy_are_not_masked(box):
    row = "3f2b8c1e-9a47-4d05-b6e3-71c0d5a8e942"
    box.patch(P, f"- insert:\n    - id: {row}\n      name: absent\n      config: {{apiKey: hunter2}}\n")
    flow, block = "{row: gone, key: config.apiKey, set: false}", "row: lost\n    key: config.token\n    set: true"
    box.write("cwd/policy.yml", f"values:\n  - {flow}\n  - {block}\n  - {{row: {row}, key: config.a, set: true}}\n")
    for arguments in (("compose", P), ("explain", P, row), ("check", P)):
        text = box.dshconf(*arguments).stdout
        assert row in text and "hunter2" not in text
    text = box.dshconf("snapshot", P, "-o", "a.snapshot", status=0).stdout + (box.cwd / "a.snapshot").read_text("utf-8")
    assert row not in text and "hunter2" not in text
    assert row in box.dshconf("explain", "a.snapshot", row, status=0).stdout
    text = box.dshconf("audit", P, "--policy", "policy.yml", status=1).stdout
    assert flow in text and "key: config.token" in text and f'of row "{row}"' in text and "hunter2" not in text


@pytest.mark.slow
def test_no_text_of_the_user_becomes_a_command_in_a_ci_log(tmp_path):
    box, forged = Sandbox(tmp_path), "x\n::error::forged\r::error::forged ##[error]forged ##vso[task.complete]"
    config = {"serverName": "m", "transport": "stdio", "command": forged, forged: forged}
    rows = [{"id": name, "name": MCP, "config": config} for name in ("m", forged, "::error::forged")]
    rows += [{"name": "::error::forged"}, {"id": "js", "name": forged, "disabled": {"__jsExpr": f"throw `{forged}`"}}]
    persona = {"id": "system-prompt", "config": {"personaPrefix": "x\n::error::forged\n"}}
    box.patch(P, [{"insert": rows}, persona, {"id": forged + "!", "disabled": True}])
    runs = [(name, P) for name in ("check", "tools", "plugins", "services", "layers", "explain", "compose", "audit")]
    runs += [("diff", P), ("snapshot", P), ("report", P), ("why", P, forged), ("explain", P, "system-prompt")]
    runs += [("explain", P, "m"), ("disable", P, "m", "--dry-run"), ("check", P, "--format", "json")]
    runs += [("diff", P, "--format", "markdown"), ("check", P, "--format", "github"), ("check", P, "--format", "sarif")]
    seen = ""
    for arguments in runs:
        result = box.dshconf(*arguments)
        seen += (text := f"{result.stdout}\n{result.stderr}")
        assert re.findall(r"(?m)(?:^|\r)\s*::error::.*|##(?:vso)?\[.*", text) == [], arguments
    assert "forged" in seen


def test_sarif_describes_its_rules_and_names_files_from_the_root_of_the_repository(box):
    (box.root / ".git").mkdir()
    box.patch(P, "- {id: no-such-row, disabled: true}")
    for command in ("check", "audit"):
        [run] = json.loads(box.dshconf(command, P, "--format", "sarif").stdout)["runs"]
        assert run["results"]
        for result in run["results"]:
            rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
            assert rule["id"] == result["ruleId"]
            assert all(len(rule[field]["text"]) > 10 for field in ("shortDescription", "fullDescription", "help"))
            uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
            assert uri == f"home/profiles/{P}/cordis.patch.yml"


def test_the_user_of_a_container_is_not_taken_for_its_image(box):
    config = {"transport": "stdio", "serverName": "s", "command": "docker", "args": ["run", "-u", "wombat", "quokka/s"]}
    box.patch(P, [{"insert": [{"id": "s", "name": MCP, "config": config}]}])
    text = box.dshconf("snapshot", P, status=0).stdout
    assert "quokka/s" in text and "wombat" not in text


def test_a_skipped_patch_is_one_piece_of_code_in_markdown(box):
    box.dshconf("snapshot", P, "-o", "a.snapshot", status=0)
    box.patch(P, [{"id": "no-such-row", "config": {"size": 3, "passcode": "wombat"}}])
    text = box.dshconf("diff", "a.snapshot", "--format", "markdown", status=1).stdout
    assert "added: `{id: no-such-row, config: {size: 3, passcode: ********}}`" in text
