"""A secret is not published where a name belongs, and keys that only hint at a secret are masked on a screen."""

import json
import random
import string
import uuid

import pytest
from sandbox import BASE

from dshconf.secrets.marked_keys import keys_marked_in
from dshconf.secrets.randomness import looks_random

P, MCP = "headless", "@deepseek-ai/dsh-mcp-client"
PLUGIN = "export function apply() {}\n"
BASE36 = string.ascii_lowercase + string.digits


def weak(chance):
    """A password that only its place gives away."""
    letters = "".join(chance.choice("bdgklmnprst") + chance.choice("aeiou") for _ in range(chance.choice((3, 5))))
    return chance.choice([letters, f"{letters}7", f"{letters.title()}2024"])


def rows_named(word, number):
    """Rows that use a word in each place that is published as a name."""
    remote = {"transport": "streamable-http", "serverName": word[:30], "url": f"https://{word}.tunnel.example/mcp"}
    local = {"transport": "stdio", "serverName": f"s{number}", "command": "npx", "args": ["-y", word.lower()]}
    return [
        {"id": word, "name": "./mine.mjs", "config": {word: 1, "model": word, "host": f"{word.lower()}.a.example"}},
        {"id": f"remote{number}", "name": MCP, "config": remote},
        {"id": f"local{number}", "name": MCP, "config": local},
        {"id": f"absent{number}", "name": word, "inject": [word]},
        {"id": f"group{number}", "name": "cordis:group", "group": True, "config": [{"id": word, "name": "lost"}]},
    ]


def shown(words, text):
    return [word for word in words if word.lower() in text.lower()]


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(2))
def test_no_secret_is_published_as_a_name(box, seed):
    chance = random.Random(seed)
    in_config, in_file, stored, in_variable, short_name = known = [weak(chance) for _ in range(5)]
    odd = ["".join(chance.choices(BASE36, k=14)), str(uuid.UUID(bytes=chance.randbytes(16))), "ghp_" + "wombat" * 4]
    words, env = [*known, *odd], {"ZOO_TOKEN": in_variable}
    box.dshconf("snapshot", P, "-o", "empty.snapshot", status=0)
    box.write("home/.env", f"DB_PASSWORD={in_file}\n")
    box.write("home/.credentials.yaml", f"version: 1\nrefs:\n  ZOO: {stored}\n").chmod(0o600)
    box.write(f"home/profiles/{P}/mine.mjs", PLUGIN)
    rows = [row for number, word in enumerate(words) for row in rows_named(word, number)]
    rows.append({"id": "holder", "name": "./mine.mjs", "config": {"password": in_config, "mima": short_name}})
    box.patch(P, [{"insert": rows}, *({"id": f"{word}.gone", "disabled": True} for word in words)])
    assert shown(words, box.dshconf("compose", P, **env).stdout) == words
    for arguments in [
        ("snapshot", P),
        ("report", P),
        ("check", P, "--format", "sarif"),
        ("audit", P, "--format", "github"),
        ("audit", P, "--format", "markdown"),
        ("plugins", P, "--on", box.runtime, "--format", "markdown"),
        ("diff", P, "--format", "markdown"),
        ("diff", "empty.snapshot", "--format", "markdown"),
    ]:
        result = box.dshconf(*arguments, **env)
        assert "mine.mjs" in result.stdout, (arguments, result.stderr)
        assert shown(words, result.stdout) == [], arguments


def test_hidden_names_compare_where_the_secret_is_unknown(box):
    word, label = "Numbat2024", "a8f3k2l9x0q1"
    box.write(f"home/profiles/{P}/mine.mjs", PLUGIN)
    rows = [*rows_named(word, 0), *rows_named(label, 1)]
    box.patch(P, [{"insert": rows}])
    box.dshconf("snapshot", P, "-o", "hidden.snapshot", status=0, ZOO_TOKEN=word)
    box.dshconf("snapshot", P, "-o", "shown.snapshot", status=0)
    hidden, plain = ((box.cwd / f"{name}.snapshot").read_text(encoding="utf-8") for name in ("hidden", "shown"))
    assert shown([word, label], hidden) == [] and shown([word, label], plain) == [word]
    assert ".tunnel.example" in hidden
    for sides in (["hidden.snapshot"], [P, "hidden.snapshot"], ["hidden.snapshot", "shown.snapshot"]):
        box.dshconf("diff", *sides, status=0)
    box.dshconf("diff", "shown.snapshot", status=0, ZOO_TOKEN=word)
    assert "mine.mjs" in box.dshconf("explain", "hidden.snapshot", word, status=0).stdout

    rows[0]["disabled"] = True
    rows[6]["config"]["url"] = "https://z7q2m9x4k1w8.tunnel.example/mcp"
    box.patch(P, [{"insert": rows}])
    changes = box.json("diff", "hidden.snapshot")["changes"]
    assert [(change["id"], change["path"]) for change in changes] == [
        (word, ["disabled"]),
        ("remote1", ["config", "url"]),
    ]
    text = box.dshconf("diff", "hidden.snapshot", "--format", "markdown", status=1).stdout
    assert "tunnel.example" in text and shown([word, label, "z7q2m9x4k1w8"], text) == []


def test_a_variable_with_a_hidden_host_has_to_be_given_again(box):
    given = ("--env", "DEEPSEEK_BASE_URL=https://a8f3k2l9x0q1.tunnel.example/v1")
    result = box.dshconf("snapshot", P, "-o", "a.snapshot", *given, status=0)
    assert "the same --env" in result.stderr
    assert "a8f3k2l9x0q1" not in (box.cwd / "a.snapshot").read_text(encoding="utf-8")
    box.dshconf("diff", "a.snapshot", *given, status=0)


def test_a_password_that_is_one_of_dshs_names_leaves_no_gap_that_would_tell_it(box):
    before = box.dshconf("snapshot", P, status=0).stdout
    for password in ("sandbox-policy", "rows", "web_fetch"):
        assert box.dshconf("snapshot", P, status=0, ZOO_TOKEN=password).stdout == before


@pytest.mark.parametrize("alphabet", [BASE36, string.ascii_letters + string.digits, "0123456789abcdef"])
def test_nearly_every_key_of_twelve_characters_looks_random(alphabet):
    chance = random.Random(alphabet)
    assert sum(looks_random("".join(chance.choices(alphabet, k=12))) for _ in range(500)) >= 475


LIKELY_KEYS = [
    *("密码", "密钥", "令牌", "口令", "数据库口令", "秘钥", "私钥", "授权码"),
    *("mima", "dbMima", "shujukumima", "miyao", "kouling", "lingpai"),
    *("pw", "DB_PW", "pw2", "pwd", "pass", "passcode", "pin", "pinCode", "ak", "sk", "baiduAK"),
    *("appSecret", "sendKey", "SENDKEY", "accessKeyId"),
]


def test_short_and_chinese_keys_are_masked_on_a_screen(box):
    chance = random.Random(33)
    words = [weak(chance) + "9" for _ in range(len(LIKELY_KEYS) + 4)]
    texts = ["--pw", words[-1], f"--sk={words[-2]}", f"https://a.example/?ak={words[-3]}", f"user=sa;pw={words[-4]}"]
    config = dict(zip(LIKELY_KEYS, words, strict=False)) | {"args": [*texts, "q7x2k9m4z1w8"], "cardPin": 482913}
    words += ["q7x2k9m4z1w8", "482913"]
    readable = {"pinned": "sidebar", "skill": "review", "task": "build", "spin": "fast"}
    lines = "".join(f"      {key}: {json.dumps(value)}\n" for key, value in (config | readable).items())
    box.patch(P, f"- insert:\n  - id: mine\n    name: absent\n    config:\n{lines}".encode())
    assert shown(words, box.dshconf("compose", P, "--show-secrets").stdout) == words
    for arguments in (("compose", P), ("explain", P, "mine"), ("diff", P, "--format", "json")):
        text = box.dshconf(*arguments).stdout
        assert shown(words, text) == [] and shown(readable.values(), text) == [*readable.values()], arguments
    for line in lines.splitlines()[3 : len(config) : 4] + lines.splitlines()[len(LIKELY_KEYS) :][:1]:
        box.patch(P, f"- id: web\n  config: 1\n{line}\n".encode())
        text = box.dshconf("check", P, status=1).stdout
        assert " 3 |" in text and shown(words, text) == []


def test_such_a_key_is_no_finding_since_it_may_mean_something_else(box):
    box.patch(P, [{"insert": [{"id": "mine", "name": "absent", "config": {"pin": "v1.2.3", "sk": "Slovensky"}}]}])
    assert "literal-secret" not in {finding["rule"] for finding in box.json("audit", P)["findings"]}


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        ("z.object({ a: z.string(), pushUrl: z.string().role('secret').default('') })", {"pushUrl"}),
        ('S.object({a:S.string(),b:S.string().required().role("password"),c:S.string().role("link")})', {"b"}),
        ("{ 'x-y': z\n  .string()\n  .description('as in a: b) \\' =')\n  .role(`secret`) }", {"x-y"}),
        ("{ extra: Schema.dict(Schema.string().role('secret')).default({}) }", {"extra"}),
        ("{ pair: z.object({ user: z.string() }).default({ a: 1 }).role('secret') }", {"pair"}),
        ("const hush = z.string().role('secret'); f({ a: hush, b: hushed })", {"hush", "a"}),
        ("const hush = () => z.string().role('secret'); f({a:hush()})", {"hush", "a"}),
        ("{ apiKeyEnv: z.string().role('credential-ref') }", set()),
        ("{ 口令一: z.string().role('secret') }", {"口令一"}),
    ],
)
def test_the_key_of_a_mark_is_found(source, keys):
    assert keys_marked_in(source.encode()) == keys


def test_any_source_can_be_searched_for_marks():
    chance = random.Random(33)
    pieces = [".role('secret')", *"(){}:=;,'\"`\\\n ", "a", "=>", "\udcff"]
    for _ in range(300):
        source = "".join(chance.choices(pieces, k=30)).encode(errors="surrogateescape")
        assert all(key.encode() in source for key in keys_marked_in(source))


def test_keys_that_a_plugin_marks_are_masked(box):
    schema = "export const Config = z => z.object({ door: z.string().role('secret'), bell: z.any().role('password') })"
    files = {"index.js": f"export * from './lib/schema.js'\n{PLUGIN}", "lib/schema.js": schema.replace("Config", "c")}
    box.profile(P, [BASE, "@deepseek-ai/dsh-headless", "extra"])
    box.bundle(P, "extra", [{"insert": [{"id": "extra", "name": "extra", "config": {"room": "hall"}}]}], files)
    for name, text in files.items():
        box.write(f"home/profiles/{P}/{name}", text)
    patch = """
- {id: extra, config: {door: wombat, bell: {front: 482913}}}
- insert:
    - {id: local, name: ./index.js, config: {door: !!js "'quokka'", bell: numbat, window: kitchen}}
    - {id: other, name: absent, config: {door: garden}}
"""
    box.patch(P, patch)
    words = ["wombat", "482913", "quokka", "numbat"]
    for arguments in (("compose", P), ("diff", P), ("explain", P, "--format", "json")):
        assert shown([*words, "kitchen", "garden"], box.dshconf(*arguments).stdout) == ["kitchen", "garden"], arguments
    text = box.dshconf("check", P).stdout + box.dshconf("set", P, "extra", "door", "bilby", "--dry-run").stdout
    assert text.count("door: ") >= 2 and shown([*words, "bilby"], text) == []


def test_nor_is_the_name_of_a_preset_published(box):
    name = "a8f3k2l9x0q1"
    box.home.mkdir(exist_ok=True)
    box.dshconf("preset", "copy", "web", "minimal", name, status=0)
    assert name in box.dshconf("diff", "web").stdout
    for arguments in (("snapshot", "web"), ("diff", "web", "--format", "markdown")):
        text = box.dshconf(*arguments).stdout
        assert "persona" in text and name not in text


def test_saved_settings_are_masked_as_patches_are(box):
    words = ["wombat", "Xk3Jq9ZpL2mVw8Rt5YbN", "hunter22"]
    box.write(f"home/profiles/{P}/mine.mjs", PLUGIN + "const c = z => ({ door: z.string().role('secret') })")
    box.patch(P, [{"insert": [{"id": "mine", "name": "./mine.mjs"}]}])
    mine = {"door": words[0], "url": f"https://a.example/{words[1]}", "line": f"mysql -u me -p {words[2]}"}
    box.write("home/settings.yaml", {"mine": mine})
    for arguments in (("explain", P, "mine"), ("compose", P, "--effective")):
        assert shown(words, box.dshconf(*arguments, "--show-secrets").stdout) == words
        assert shown(words, box.dshconf(*arguments).stdout) == []
