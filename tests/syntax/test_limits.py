"""Past a limit, a command refuses and names it. Just inside, nothing takes more than linear time."""

import json
import sys
import time

import pytest
from systems import not_on_windows

from dshconf.syntax import limits
from dshconf.syntax.damaged_patches import read_entries

pytestmark = pytest.mark.cold
PATCH, MANIFEST = "home/profiles/sdk-minimal/cordis.patch.yml", "home/profiles/sdk-minimal/package.json"
GROUP = "name: 'cordis:group', group: true, config: []"
# Several times the stated 2 s: a slow machine must pass, and what these guard against takes minutes.
SECONDS, MEGABYTES = 8, 500
# A process starts with the peak memory of its parent, so a small one stands between it and pytest.
MEASURE = """
import json, resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss]))
"""

PAST = {
    "size": (PATCH, lambda: "#" * (limits.FILE_BYTES + 1), "limit of 8 MB"),
    "values": (PATCH, lambda: "- a: [" + "1," * 3_000_000 + "]", "limit of 300,000 values"),
    "nesting": (PATCH, lambda: "[" * 1_000_000, "more than 100 levels"),
    "a large broken file": (PATCH, lambda: "- id: timer\n" * 100_000 + "- id: @x\n", "start with `@`"),
    "aliases in a key": (PATCH, lambda: f"- a: &a {'x' * 1_000_000}\n  ? [{'*a,' * 3000}]\n  : 1\n", "aliases expand"),
    "aliases built up by patches": (
        PATCH,
        lambda: (
            "- insert:\n"
            + "".join(f"  - &g{n} {{id: g{n}, {GROUP}}}\n" for n in range(40))
            + "".join(f"- {{id: g{n - 1}, insert: [*g{n}, *g{n}]}}\n" for n in range(39, 0, -1))
        ),
        "aliases expand",
    ),
    "nesting built up by patches": (
        PATCH,
        lambda: "".join(f"- {{id: {n}, insert: [{{id: {n + 1}, {GROUP}}}]}}\n" for n in range(1500)),
        "limit of 50 levels",
    ),
    "nesting in JSON": (MANIFEST, lambda: '{"a": ' + "[" * 900 + "]" * 900 + "}", "limit of 100 levels"),
    "values in JSON": (MANIFEST, lambda: json.dumps({"a": [1] * 400_000}), "limit of 300,000 values"),
}


@not_on_windows("Windows has no getrusage, which measures the memory")
@pytest.mark.slow
@pytest.mark.parametrize("case", PAST)
def test_past_a_limit(box, case):
    name, content, words = PAST[case]
    file = box.write(name, content().encode())
    result = box.run([sys.executable, "-c", MEASURE, *box.command("compose", "sdk-minimal")])
    (status, seconds, peak), said = json.loads(result.stdout), result.stderr
    assert status == 2 and words in said and str(file) in said and "next: " in said
    assert ("dsh will not start" in said) == (case == "nesting")  # the only limit that dsh has too
    assert seconds < SECONDS
    assert sys.platform != "linux" or peak < MEGABYTES * 1024


def test_a_dotenv_that_we_will_not_read_is_not_passed_over(box):
    box.write("home/.env", b"#" * limits.FILE_BYTES + b"\nPATH=stops-dsh\n")
    assert [finding["rule"] for finding in box.json("check", "sdk-minimal", status=1)["findings"]] == ["beyond-dshconf"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    ["- id: @x\n" * 50_000, "- &a0 x\n" + "".join(f"- [&a{n + 1} x, *a{n}]\n" for n in range(5000))],
    ids=["faults", "aliases"],
)
def test_salvage_gives_up_on_a_hopeless_file_and_says_from_where(text):
    document, damage = read_entries(text, None)
    assert damage[-1].error.rule_id == "beyond-dshconf"
    assert damage[-1].first_line == len(document.value) + len(damage) and damage[-1].last_line >= text.count("\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    ["/* ", "export {a}\n", "x=/[", " tools", '\\"', "const inject ", "'a'  ", "ctx.tools.register({x(){return}});\n"],
)
def test_a_large_plugin_source_is_read_in_linear_time(box, piece):
    source = "import 'first';\nfunction apply(ctx) {\nconst inject = [" + piece * (200_000 // len(piece)) + "x]"
    box.write("home/profiles/sdk-minimal/p.mjs", source)
    box.write(PATCH, "- insert: [{id: p, name: ./p.mjs}]")
    start = time.process_time()
    assert [finding["rule"] for finding in box.json("check", "sdk-minimal")["findings"]] == ["invalid-source"]
    assert time.process_time() - start < SECONDS


@pytest.mark.parametrize("end", ['"' + 'say \\"hi\\" ' * 20_000, "/* " * 70_000], ids=["text", "comment"])
def test_json_that_is_cut_off_is_refused_with_its_cause(box, end):
    box.write("home/profiles/cut/package.json", '{"name": "cut", "description": ' + end)
    assert box.json("check", "cut", status=1)["findings"][0]["rule"] == "invalid-json"


@pytest.mark.slow
def test_a_statement_with_too_many_tokens_is_left_to_a_boot(box):
    box.patch("sdk", "- insert:\n    - {id: p, name: ./p.mjs}\n")
    table = "1," * limits.SCRIPT_TOKENS
    box.write("home/profiles/sdk/p.mjs", f"export const table = [{table}]\nexport function apply() {{}}\n")
    assert [plugin["state"] for plugin in box.json("plugins", "sdk")["plugins"]] == ["unknown"]


def test_a_huge_env_file_is_named_and_not_read(box):
    box.write("home/.env", "A=" + "中" * (limits.ENV_CHARACTERS * 2))
    assert ".env is larger than dshconf's limit" in box.dshconf("check", "sdk", status=1).stdout


def test_an_env_file_in_another_encoding_is_named_with_its_line(box):
    box.write("home/.env", "A=1\nFOLDER=我的文档\n".encode("gbk"))
    findings = box.json("check", "sdk", status=1)["findings"]
    assert [(finding["rule"], finding["line"]) for finding in findings] == [("wrong-encoding", 2)]


@pytest.mark.parametrize("name", ["settings.yaml", "skills/notes/SKILL.md"])
def test_check_does_not_pass_a_file_of_the_home_that_it_could_not_read(box, name):
    box.write(f"home/{name}", "a: " + "x" * (9 << 20))
    findings = box.json("check", "headless", status=1)["findings"]
    assert [finding["rule"] for finding in findings] == ["beyond-dshconf"]
