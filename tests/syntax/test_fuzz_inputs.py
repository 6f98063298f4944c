"""Seeded damage to skills, settings, credentials, MCP lists, archives and checkpoints: an answer or a refusal."""

import gzip
import io
import json
import random
import tarfile

import pytest
from sandbox import DATA
from test_syntax_properties import mistyped

from dshconf.base.errors import DshconfError
from dshconf.boot.trial_install.archive import read_archive
from dshconf.rescue.checkpoints.store import Store

SERVERS = '// mine\n{"mcpServers": {"a": {"command": "npx", "args": ["-y", "x"], "env": {"K": "${K}"}},\n"b": {"url": "http://127.0.0.1:1/mcp"},}}\n'
SKILL = "---\nname: NAME\ndescription: >\n  Writes notes: briefly\nuser-invocable: true\n---\n# Notes\n"
HOME_FILES = {
    "settings.yaml": "agent-default-model:\n  provider: deepseek-official\n  model: deepseek-v4-pro\nx: {a: [1]}\n",
    ".credentials.yaml": "version: 1\nrefs:\n  DEEPSEEK_API_KEY: plntd-never-shown\n",
}


def damaged(rng, data):
    at = rng.randrange(len(data))
    return rng.choice([data[:at], data[:at] + data[at + 1 :], data[:at] + rng.randbytes(1) + data[at + 1 :]])


def test_a_mistyped_list_of_servers_is_imported_or_refused_at_a_line(box):
    rng, statuses = random.Random(1), []
    for _ in range(60):
        text = mistyped(rng, SERVERS)
        file = box.write("mcp.json", text.encode("utf-8", "replace"))
        result = box.dshconf("mcp", "import", "sdk-minimal", file, "--dry-run")
        statuses.append(result.returncode)
        assert "mcp-" in result.stdout if result.returncode == 0 else f"{file}:" in result.stderr, text
    assert set(statuses) == {0, 2}
    assert not list(box.home.iterdir())


def test_each_mistyped_skill_is_found_or_reported_at_one_of_its_lines(box):
    rng = random.Random(2)
    texts = [mistyped(rng, SKILL.replace("NAME", f"skill-{number}-{number}")) for number in range(300)]
    files = {str(box.write(f"home/skills/s{n}/SKILL.md", t.encode("utf-8", "replace"))): t for n, t in enumerate(texts)}
    findings = [f for f in box.json("check", "sdk", status=1)["findings"] if f["file"] in files]
    assert 30 < len(findings) < 270
    for finding in findings:
        assert finding["hint"] and 1 <= finding["line"] <= len(files[finding["file"]].splitlines()) + 1, finding


@pytest.mark.sample(1)
@pytest.mark.parametrize("name", HOME_FILES)
def test_a_mistyped_file_of_the_home_is_judged_and_shows_no_key(box, name):
    rng, statuses = random.Random(3), set()
    for _ in range(25):
        box.write(f"home/{name}", mistyped(rng, HOME_FILES[name]).encode("utf-8", "replace")).chmod(0o600)
        result = box.dshconf("check", "web")
        statuses.add(result.returncode)
        assert "never-shown" not in result.stdout + result.stderr
    assert statuses == {0, 1}


def test_a_damaged_archive_is_refused_or_has_its_name(tmp_path):
    rng, plain, file, refused = random.Random(4), io.BytesIO(), tmp_path / "a.tgz", 0
    with tarfile.open(fileobj=plain, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in (("package/中文.js", b"x"), ("package/package.json", b'{"name": "a"}')):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    whole = plain.getvalue()[:4096]
    for number in range(800):
        file.write_bytes(
            damaged(rng, gzip.compress(whole, mtime=0)) if number % 2 else gzip.compress(damaged(rng, whole))
        )
        try:
            assert read_archive(file) == "a"
        except DshconfError as error:
            assert error.findings[0].hint
            refused += 1
    assert 300 < refused < 800


def test_a_damaged_checkpoint_is_refused_or_the_same(tmp_path):
    rng, store, whole = random.Random(5), Store(tmp_path, tmp_path), DATA.joinpath("checkpoint-1.json").read_bytes()
    whole = json.dumps(json.loads(whole)).encode()
    (file := tmp_path / "0123456789ab.json").write_bytes(whole)
    original, refused = store.find("0123"), 0
    for _ in range(400):
        file.write_bytes(damaged(rng, whole))
        try:
            assert store.find("0123") == original
        except DshconfError as error:
            assert error.findings[0].rule_id in ("damaged-checkpoint", "newer-checkpoint")
            refused += 1
    assert refused > 350
