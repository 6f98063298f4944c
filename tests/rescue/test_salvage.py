"""`launch --salvage`: what survives takes effect in the request, and the home stays as it was."""

import json

import pytest
from breakages import BEFORE, BREAKAGES, MINIMAL, PATIENCE, PERSONA, PROFILE, break_profile, leftovers, rows
from runtimes import CURRENT, OLDER
from sandbox import BASE
from serving import Launch, plugin, tool_plugin, uploads


def salvaged(box, model, *options, profile=PROFILE):
    """The request of a salvaged boot as text, and what was said on stderr."""
    before = box.files()
    with Launch(box, profile, "--salvage", *options, **model.env) as launch:
        request = launch.ready().prompt(model, "hello")
        assert launch.finish() == 0
        said = launch.stderr
    after = box.files()
    assert {file: after.get(file) for file in before} == before
    assert not [file for file in after.keys() - before.keys() if file.is_relative_to(box.home / "profiles")]
    assert len([each for each in model.requests if each.get("tools")]) == 1
    assert not uploads(request) and leftovers(box) == []
    return json.dumps(request), said


def plan(box, *options, profile=PROFILE):
    return box.json("launch", profile, "--salvage", "--dry-run", *options, status=0)


def left_out(answer):
    return [(note["line"], note["message"]) for note in answer["notices"] if note["rule"] == "left-out"]


@pytest.mark.boot
@pytest.mark.parametrize("kind", BREAKAGES)
def test_boots_with_the_entries_before_and_after_the_fault(box, model, kind):
    middle, blamed = BREAKAGES[kind]
    file = break_profile(box, middle)
    request, said = salvaged(box, model, *(PATIENCE if kind == "hang" else ()))
    assert PERSONA in request and "my_tool" in model.tools()
    assert said.count("note[left-out]") == 1 and f"{file}:{blamed[-1]}" in said


@pytest.mark.boot
@pytest.mark.parametrize("version", [CURRENT, *OLDER])
def test_paths_mean_what_they_mean_in_an_ordinary_boot(box, model, version):
    persona = "['<', baseUrl, dshHomePath('a', 'b'), dshHomePath(), globalThis.shared, '>'].join(' ')"
    patch = f"""
        - insert: [{{id: mine, name: ./mine.mjs}}, {{id: shared, name: ../../plugins/shared.mjs}}]
        - id: system-prompt
          inject: [shared]
          config: {{persona: !!js "{persona}", personaPrefix: !!js "{persona}"}}
        """
    box.use(version).profile(PROFILE, [MINIMAL])
    box.write(f"home/profiles/{PROFILE}/mine.mjs", tool_plugin("my_tool"))
    box.write("home/plugins/shared.mjs", plugin("globalThis.shared = import.meta.url; ctx.provide('shared', {});"))
    file = box.patch(PROFILE, patch)
    with Launch(box, PROFILE, **model.env) as launch:
        ordinary = json.dumps(launch.ready().prompt(model, "first", "other"))
        assert launch.finish() == 0
    paths = ordinary[ordinary.index("< file:") :].partition(">")[0]
    assert json.dumps(str(box.home / "a" / "b"))[1:-1] in paths and "shared.mjs" in paths
    model.requests.clear()
    file.write_bytes(b"[]" + file.read_bytes())

    request, said = salvaged(box, model)

    assert paths in request and "my_tool" in model.tools()
    assert "note[mended]" in said and "left-out" not in said


@pytest.mark.boot
def test_reads_past_boms_and_utf16_and_leaves_out_only_the_fatal_bundle(box, model):
    good = box.bundle("mine", "good", "- insert: [{id: good, name: ./index.js}]\n", {"index.js": tool_plugin("good")})
    box.bundle("mine", "bad", "- {id: llm, disabled: true}\n")
    for manifest in (box.profile("mine", [MINIMAL, "bad", "good"]), good / "package.json"):
        manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes())
    box.write("home/cordis.patch.yml", BEFORE.encode("utf-16"))
    box.write("home/.env", "DSH_SYSTEM_PROMPT=refused\nKEPT=1\n")
    request, said = salvaged(box, model, profile="mine")
    assert PERSONA in request and "good" in model.tools()
    assert said.count("used a mended copy") == 3 and 'left out bundle "bad"' in said and "DSH_SYSTEM_PROMPT" in said


@pytest.mark.boot
def test_keeps_the_order_of_layers_and_salvages_overlays(box, model):
    break_profile(box, "")
    box.write("home/cordis.patch.yml", BEFORE.replace("parrot", "crow") + "- {id: mine, disabled: true}\n")
    overlay = box.write("extra.yml", "- id: [\n- {id: mine, disabled: false}\n")
    request, said = salvaged(box, model, "--patch", overlay)
    assert "crow" in request and "my_tool" in model.tools() and f"{overlay}:1" in said


@pytest.mark.boot
def test_headless_keeps_the_users_endpoint_and_key(box, model):
    box.patch(
        "headless", f"- id: tool-web\n\tdisabled: true\n- {{id: llm-deepseek, config: {{baseURL: '{model.url}'}}}}\n"
    )
    box.write("home/.env", "DEEPSEEK_API_KEY=key-from-the-home\n")
    result = box.dshconf("launch", "headless", "--salvage", "--", "hi", status=0)
    assert result.stdout.strip() == "ok" and "key-from-the-home" in json.dumps(model.headers)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "entry",
    [
        "- id: sandbox-policy\n  config:\n    mode: readonly\n",
        "- id: sandbox-policy\n  config:\n    mode: [\n",
        "- id: sandbox-policy\n  config:\n    mode: read-only\n   workspaceRoot: /\n",
        "- id: llm-deepseek\n  config:\n    baseURL: http://127.0.0.1:7\n   maxTokens: 1\n",
        "- id: approval\n  config: {policy: never\n",
    ],
)
def test_asks_before_it_boots_without_a_protection(box, entry):
    box.patch("sdk", BEFORE + entry)
    assert plan(box, profile="sdk")["widenings"]


def test_an_entry_whose_last_line_slipped_out_is_not_kept_in_half(box):
    box.patch(PROFILE, "- id: terminal-bash\n  config:\n    shellArgs:\n    - --norc\n- --restricted\n" + BEFORE)
    answer = plan(box)
    assert [entry["line"] for entry in answer["kept"]] == [6] and "lines 1-5" in left_out(answer)[0][1]


@pytest.mark.boot
def test_without_a_terminal_the_answer_is_no(box):
    box.patch(PROFILE, "- id: sandbox-policy\n  config: {mode: read-only\n")
    assert "--yes" in box.dshconf("launch", PROFILE, "--salvage", status=2).stderr


def test_asks_nothing_about_protections_that_are_kept(box):
    kept = "- {id: sandbox-policy, config: {mode: read-only, workspaceRoot: /}}\n"
    box.patch(PROFILE, kept + "- {id: llm-deepseek, config: {baseURL: 'http://127.0.0.1:7'}}\n- id: [\n")
    answer = plan(box)
    assert (answer["widenings"], [entry["line"] for entry in answer["kept"]]) == ([], [1, 2])


def test_a_dry_run_runs_no_plugin_and_writes_nothing(box):
    break_profile(box, BREAKAGES["config"][0] + rows("exit"))
    box.env["XDG_CACHE_HOME"] = str(box.root / "cache")

    def files():
        return sorted(file for file in box.root.rglob("*") if not file.is_relative_to(box.root / "cache"))

    before = files()
    answer = plan(box)
    assert [line for line, _ in left_out(answer)] == [4]
    assert [entry["line"] for entry in answer["kept"]] == [1, 7, 9]
    assert files() == before


@pytest.mark.parametrize(
    ("manifest", "rule"),
    [
        (
            f'{{"dsh": {{"profile": {{"bundles": [\n"{BASE}", // first\n"@deepseek-ai/dsh-sdk-app", "extra",]}}}}}}',
            "mended",
        ),
        (f'{{"dsh": {{"profile": {{"bundles": ["{BASE}", "@deepseek-ai/dsh-sdk-app" "extra"', "manifest-fallback"),
    ],
)
def test_keeps_added_bundles_of_a_broken_manifest(box, manifest, rule):
    box.bundle("mine", "extra", "[]")
    box.write("home/profiles/mine/package.json", manifest)
    answer = plan(box, profile="mine")
    assert answer["layers"] == [BASE, "@deepseek-ai/dsh-sdk-app", "extra"]
    assert answer["notices"][0]["rule"] == rule


@pytest.mark.boot
def test_says_so_if_nothing_can_be_salvaged(box):
    box.profile("mine", [])
    assert "nothing can be salvaged" in box.dshconf("launch", "mine", "--salvage", status=2).stderr


@pytest.mark.sample(1)
@pytest.mark.parametrize("options", [["--salvage", "--recover"], ["--timeout", "5"], ["--salvage", "--patch", "none"]])
def test_refuses_options_that_make_no_sense(box, options):
    assert "trial" not in box.dshconf("launch", PROFILE, *options, status=2).stderr.replace("trial boots", "")
