"""A file that dsh refuses gets its line, its cause and a next step. No output leaks a secret or steers a terminal."""

import os
import subprocess

import pytest
from judge import check_parity
from systems import needs_terminal

PATCH, MANIFEST = "home/profiles/sdk-minimal/cordis.patch.yml", "home/profiles/sdk-minimal/package.json"
REFUSED = [
    (PATCH, "# a\n# b\n# c\n[]\n- id: x\n", 4, "`[]` on line 4 already ends the list"),
    (PATCH, "# nothing yet\n", 1, "only comments"),
    (PATCH, "", 1, "is empty"),
    (PATCH, "id: x\ndisabled: true\n", 1, "needs a list"),
    (PATCH, "- id: x\n\tdisabled: true\n", 2, "tab"),
    (PATCH, "- id: x\n  name: @scope/p\n", 2, "cannot start with `@`"),
    (PATCH, "- id: x\n  disabled：true\n- id: y\n", 2, "full-width"),
    (PATCH, "- id: x\n  config: {}\n  config: {}\n", 3, "appears twice"),
    (PATCH, "- id: 'x\n- id: y\n- id: z\n", 1, "not closed"),
    (PATCH, '- id: x\n  path: "C:\\Users\\me"\n', 2, "backslash"),
    (PATCH, "- id: x\n  disabled: !js true\n", 2, "`!js`"),
    (PATCH, "- id: x\n---\n- id: y\n", 2, "second YAML document"),
    (PATCH, "- insert:\n    id: x\n", 1, "insert"),
    (PATCH, "- id: x\n".encode("utf-16"), 1, "UTF-16"),
    (MANIFEST, b"\xef\xbb\xbf{}", 1, "this package.json starts with a BOM"),
    (MANIFEST, '{\n  "a": 1,\n}\n', 2, "comma"),
    (MANIFEST, '{\n  // mine\n  "a": 1\n}\n', 2, "no comments"),
    (MANIFEST, "```json\n{}\n```\n", 1, "code fence"),
]


@pytest.mark.sample(1)
@pytest.mark.parametrize(("name", "content", "line", "cause"), REFUSED, ids=[case[3] for case in REFUSED])
def test_what_dsh_refuses(box, name, content, line, cause):
    file = box.write(name, content)
    result = check_parity(box, "sdk-minimal")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and f"{file}:{line}\n" in result.stderr and "next: " in result.stderr


@pytest.mark.parametrize("command", ["explain", "diff"])
def test_explain_and_diff_refuse_too_with_an_excerpt(box, command):
    box.write(PATCH, "- id: x\n  name: @scope/p\n")
    assert "2 |   name: @scope/p" in box.dshconf(command, "sdk-minimal", status=2).stderr


def test_paths_that_are_no_files(box):
    assert "does not exist" in box.dshconf("compose", "web", "--patch", "missing.yml", status=2).stderr
    assert "a folder" in box.dshconf("compose", "web", "--patch", box.cwd, status=2).stderr
    assert "cannot be the name" in box.dshconf("compose", "../web", status=2).stderr


def test_aliases_that_explode_are_refused_at_once(box):
    levels = "".join(f"    l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(12))
    box.write(PATCH, f"- id: timer\n  config:\n    l0: &l0 [x]\n{levels}")
    assert "aliases expand" in box.dshconf("compose", "sdk-minimal", status=2, process=True, timeout=60).stderr


SECRETS = """\
- id: llm-deepseek
  config:
    apiKey: HUSH-1-plain
    apiKeyEnv: MY_KEY_NAME
    maxTokens: 8192
    baseURL: https://me:HUSH-2-url@gateway.example/v1?token=HUSH-3-query
    headers:
      X-Tenant: HUSH-4-header
    fallback: !!js process.env.MY_API_KEY ?? 'HUSH-5-code'
    fromEnv: !!js process.env.MY_API_KEY
    password: |
      HUSH-6-block
      HUSH-7-block
    note: the key is sk-HUSH8aaaaaaaaaaaaaaaa
- insert:
    - id: mcp
      name: p
      config:
        args: [--token, HUSH-9-argument, --api-key=HUSH-10-option]
        env: {ANYTHING: HUSH-11-env}
- id: llm-deepseek
  name: HUSH-1-plain
"""


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize(
    "command", ["compose", "explain", "explain llm-deepseek", "explain mcp", "diff", "launch --recover --dry-run"]
)
def test_secrets_are_masked_in_every_answer(box, command, format):
    box.write(PATCH, SECRETS)
    box.write("home/.env", "MY_API_KEY=HUSH-12-dotenv\n")
    verb, *rest = command.split()
    result = box.dshconf(verb, "sdk-minimal", *rest, "--format", format)
    assert result.stdout and "HUSH" not in result.stdout + result.stderr


def test_masking_spares_what_is_no_secret_and_can_be_lifted(box):
    box.write(PATCH, SECRETS)
    masked = box.dshconf("compose", "sdk-minimal").stdout
    assert all(text in masked for text in ("MY_KEY_NAME", "8192", "gateway.example"))
    assert box.dshconf("compose", "sdk-minimal", "--show-secrets").stdout.count("HUSH") == 11


@pytest.mark.slow
def test_secrets_are_masked_in_the_excerpt_of_any_broken_line(box):
    lines = SECRETS.split("\n")[:20]
    slips = [lambda s: "\t" + s, lambda s: s.replace(": ", ": @", 1), lambda s: s.replace(": ", ': "', 1)]
    slips += [lambda s: s.replace(": ", "：", 1), lambda s: s.replace(": ", " ", 1), lambda s: s[1:]]
    options = []
    for number in range(2, len(lines)):
        for slip in slips:
            text = "\n".join([*lines[:number], slip(lines[number]), *lines[number + 1 :]])
            # Each file has secrets of its own, or one that parses would teach us those of the rest.
            options += ["--patch", box.write(f"{len(options)}.yml", text.replace("HUSH", f"HUSH{len(options)}x"))]
    for format in ("text", "json"):
        shown = box.dshconf("layers", "sdk-minimal", *options, "--format", format, status=0).stdout
        assert shown.count("dsh will not start") > 50
        assert [line for line in shown.split("\n") if "HUSH" in line] == []


@pytest.mark.parametrize("command", ["compose", "explain", "diff", "layers"])
def test_escape_codes_in_a_file_are_shown_not_sent(box, command):
    box.write(
        PATCH, '- insert: [{id: "a\\e[2J", name: "\\u202e", config: {"k\\e": "\\e]0;x\\a\\n\\x9b"}}]\n- id: "\\e"\n'
    )
    options = ["--patch", box.write("raw.yml", "- id: \x1b[31m\n")] if command == "layers" else []
    result = box.dshconf(command, "sdk-minimal", *options)
    assert result.stdout and not set(result.stdout + result.stderr) & set("\x1b\x07\x9b\u202e")


@needs_terminal
@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_unless_declined(box, env, coloured):
    ours, theirs = os.openpty()
    subprocess.run(box.command("diff", "sdk-minimal"), env=box.env | env, cwd=box.cwd, stdout=theirs, timeout=60)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"no differences" in shown and (b"\x1b[" in shown) == coloured
