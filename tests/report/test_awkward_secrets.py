"""Secrets in the awkward places of an MCP row are masked and reported, and what is no secret stays readable."""

import base64
import random
import string
import uuid

import pytest
from sandbox import Sandbox

from dshconf.secrets.randomness import random_spans

# WEAK stands for a password that only its place gives away, and KEY for a random one under no telling name.
PLACES = r"""
args: ['postgresql://app:WEAK/x@db.example:5432/app']
args: ['postgresql://app:x@WEAK@db.example/app']
args: ['postgres://app:correct WEAK horse@db.example/app']
args: ['mongodb+srv://app:a#b?WEAK@cluster.example/app?retryWrites=true']
args: ['redis://:12/WEAK@cache:6379/0']
url: 'https://me@corp.example:WEAK/1@mcp.example/sse'
args: ['app:WEAK@db.example:3306/app']
args: ['--db=root:x/WEAK@tcp(127.0.0.1:3306)/app']
args: ['scott/WEAK@db.example:1521/orcl']
args: ['jdbc:oracle:thin:scott/WEAK@//db.example:1521/orcl']
args: ['Server=db;User Id=sa;Password=my WEAK, too;Encrypt=true']
args: ['Driver={SQL Server};Uid=sa;Pwd={a;WEAK};']
args: ["host=db user=app password='a WEAK'"]
args: ['jdbc:mysql://db/app?user=app&password=WEAK']
env: {DATABASE_URL: 'mysql://root:a/WEAK@db/app'}
env: {HTTPS_PROXY: 'me:WEAK@proxy.example:8080'}
url: https://mcp.example/api/s/KEY/mcp
url: https://mcp.example/KEY
url: https://mcp.example/sse?k=KEY&format=json
url: https://mcp.example/sse?ak=KEY
url: 'https://mcp.example/sse#KEY'
url: https://KEY@mcp.example/sse
args: [-k, KEY]
args: [-x, KEY]
args: [-p, WEAK]
args: [-pWEAK]
args: [-u, 'me:WEAK']
args: [serve, KEY]
args: [--client=KEY]
args: [-c, 'exec server -k KEY']
args: [-c, 'mysql -u root -p WEAK app']
args: [-c, 'export SERVICE=KEY; server']
args: [-c, "curl -u me:WEAK https://a.example"]
args: [-c, "proxy -H 'X-Api-Key: WEAK' https://a.example"]
args: [-c, 'proxy --header "Authorization: Token WEAK"']
args: [-c, 'DB_PASSWORD=\"a WEAK\" server']
args: [--config, '{\"apiKey\":\"WEAK\"}']
args: [--config, '"{\\\"password\\\": \\\"WEAK\\\"}"']
args: [--config, "{'token': 'WEAK'}"]
args: [--config, '{"account":"KEY"}']
args: [--config, '{"args":["--token","WEAK"]}']
cwd: !!js "'KEY'"
url: !!js "'https://mcp.example/' + 'KEY' + '/sse'"
url: !!js "`https://mcp.example/${process.env.TEAM}/KEY`"
url: !!js "process.env.DB ?? 'postgres://app:a/WEAK@db.example/app'"
args: !!js "['--token', 'WEAK']"
args: !!js "process.platform === 'win32' ? ['KEY'] : []"
env: !!js "({SERVICE: 'KEY'})"
env: {API_KEY:WEAK}
env: {SERVICE:WEAK}
env: {API_KEY=WEAK}
env: {API_KEY：WEAK}
env: API_KEY：WEAK
env: SERVICE=WEAK
env: [SERVICE=WEAK]
env: ['SERVICE: WEAK']
env: [{SERVICE: WEAK}]
headers: ['X-Team: WEAK']
headers: {Authorization:Bearer WEAK}
other: {apiKey:WEAK}
other: apiKey：WEAK
other: {KEY: admin}
description: use KEY until May
""".strip().splitlines()
READABLE = r"""
args: [-y, '@modelcontextprotocol/server-filesystem@2025.8.21', 'C:\Users\Li Wei\AppData\Local\Temp\tmp8f3kq2zx']
args: [/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/, ~/projects/e2e-k8s-v1beta1, ./dist/index-B2zsQ1Dz.js]
args: [-p, '8080:80', -p, 'typescript@5', -p, python3.12, -u, '1000:1000', -t, stdio, -w, /app, -a, all]
args: ['git+https://github.com/a/b.git@4e393baa6302cdc7c38b11e783047c0b3bc600cd', 'github:a/b#4e393baa6302']
args: ['ghcr.io/github/github-mcp-server:v0.20.1@sha256:4e393baa6302cdc7c38b11e783047c0b3bc600cd29091703a6302cdc']
args: ['npm:left-pad@1.3.0', 'git@github.com:a/b.git', 'me@corp.example', 'mailto:me@corp.example', 'a/b@main']
args: [-e, GITHUB_TOKEN, --token-file, /run/secrets/token, '--api-key=${API_KEY}', 'postgres://u:${PW}@db/app']
args: [Qwen/Qwen3-235B-A22B-Instruct-2507-FP8, 'hf.co/bartowski/Llama-3.2-1B-Instruct-GGUF:Q4_K_M', mixtral-8x7b-32768]
args: [x86_64-unknown-linux-gnu, '2025-06-18T09:30:00Z', '^[a-zA-Z0-9_-]{1,64}$', zhongwenfenci-xiangqing]
model: ep-20250204153012-x7k9q
url: http://localhost:3000/@scope/name?email=me@corp.example&sort=created_at
url: https://qzkxwvbnmhgfdsap.supabase.example/functions/v1/mcp?q=%E4%BD%A0%E5%A5%BD%E4%B8%96%E7%95%8C
description: 'Never reveal a password: say no. The token: a unit of text. Key: value.'
cwd: !!js "process.getBuiltinModule('node:url').fileURLToPath(new URL('skills/', baseUrl))"
url: !!js "`https://mcp.example/sse?token=${encodeURIComponent(process.env.MCP_TOKEN)}`"
""".strip().splitlines()
ROW = "- insert:\n  - id: r{0}\n    name: '@deepseek-ai/dsh-mcp-client'\n    config:\n      {1}\n"
ALNUM = string.ascii_letters + string.digits
KEYS = {
    "base62": lambda chance: "".join(chance.choices(ALNUM, k=24)),
    "base36": lambda chance: "".join(chance.choices(string.ascii_lowercase + string.digits, k=32)),
    "hex": lambda chance: chance.randbytes(16).hex(),
    "uuid": lambda chance: str(uuid.UUID(bytes=chance.randbytes(16), version=4)),
    "base64url": lambda chance: base64.urlsafe_b64encode(chance.randbytes(30)).decode(),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    box, chance = Sandbox(tmp_path_factory.mktemp("awkward")), random.Random(18)
    box.profile("own", [])
    box.patch("own", "[]")
    box.dshconf("snapshot", "own", "-o", "empty.snapshot", status=0)
    secrets = [
        f"hunter{n:02}" if "WEAK" in line else chance.choice([*KEYS.values()])(chance) for n, line in enumerate(PLACES)
    ]
    lines = (
        line.replace("WEAK", s).replace("API_KEY", "\0").replace("KEY", s)
        for line, s in zip(PLACES, secrets, strict=True)
    )
    box.patch("own", "".join(ROW.format(n, line.replace("\0", "API_KEY")) for n, line in enumerate(lines)).encode())
    return box, secrets


def leaked(secrets, text):
    """Any eight characters of a key count."""
    pieces = ([secret[at : at + 8] for at in range(max(1, len(secret) - 7))] for secret in secrets)
    return [place for place, some in zip(PLACES, pieces, strict=True) if any(piece in text for piece in some)]


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "arguments",
    [
        ("compose", "own"),
        ("compose", "own", "--effective"),
        ("explain", "own", "--format", "json"),
        ("snapshot", "own"),
        ("diff", "empty.snapshot", "own", "--format", "markdown"),
        ("diff", "own", "--format", "json"),
        ("audit", "own"),
        ("check", "own"),
    ],
    ids=" ".join,
)
def test_none_is_shown(planted, arguments):
    box, secrets = planted
    result = box.dshconf(*arguments)
    assert result.stdout and leaked(secrets, result.stdout + result.stderr) == []


def test_the_search_would_find_them(planted):
    box, secrets = planted
    assert leaked(secrets, box.dshconf("compose", "own", "--show-secrets").stdout) == PLACES


def test_each_is_reported(planted):
    findings = planted[0].json("audit", "own")["findings"]
    rows = {(finding["line"] - 1) // 5 for finding in findings if finding["rule"] == "literal-secret"}
    assert [place for number, place in enumerate(PLACES) if number not in rows] == []


def test_none_is_shown_from_a_file_that_does_not_parse(planted, box):
    lines = (planted[0].home / "profiles/own/cordis.patch.yml").read_text(encoding="utf-8").splitlines()[4::5]
    box.profile("own", [])
    for line in lines[::3]:
        box.patch("own", ROW.format(0, line.strip()).replace("config:", "config: 1").encode())
        shown = box.dshconf("check", "own", status=1).stdout
        assert "   5 |" in shown and leaked(planted[1], shown) == []


def test_what_is_no_secret_stays_readable(box):
    box.profile("own", [])
    box.patch("own", "".join(ROW.format(n, line) for n, line in enumerate(READABLE)).encode())
    assert box.json("compose", "own")["entries"] == box.json("compose", "own", "--show-secrets")["entries"]
    assert "literal-secret" not in {finding["rule"] for finding in box.json("audit", "own")["findings"]}


def test_a_secret_that_dsh_never_uses_is_reported(box):
    row = "- id: {}\n  config:\n    apiKey: {}\n"
    box.patch("sdk", row.format("no-such-row", "one") + row.format("web", "two") + "- {id: web, config: {}}")
    assert [f["line"] for f in box.json("audit", "sdk")["findings"] if f["rule"] == "literal-secret"] == [3, 6]


@pytest.mark.parametrize("kind", KEYS)
def test_nearly_every_random_key_is_masked_whole(kind):
    chance = random.Random(kind)
    keys = [KEYS[kind](chance) for _ in range(500)]
    whole = sum(
        any(a <= 20 and b >= 20 + len(k) for a, b in random_spans(f"https://a.example/s/{k}/sse")) for k in keys
    )
    assert whole >= 495
