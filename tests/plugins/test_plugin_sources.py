"""What dshconf reads from the source of plugins, held against what dsh makes of them."""

import json
import os
import re
import time

import pytest
from folders import unpacked, use_folder
from plugin_sources import DOUBTFUL, PLAIN, SETTINGS, UNIMPORTABLE, UNSTARTABLE, WHOLE, after, install
from runtimes import OLDER, wheel
from sandbox import BASE
from systems import SHELL_TOOL, needs_links

FAULTY = UNIMPORTABLE | UNSTARTABLE
NO_TITLES = {"id": "session-title-llm", "disabled": True}
NO_APP = {"id": "sdk-jsonrpc-server", "disabled": True}
HEADLESS = [BASE, "@deepseek-ai/dsh-headless"]


def files_of(cases):
    return {name: files for name, (_, files) in cases.items()}


def rules_by_row(box, profile):
    """Each case is a package of its own, and its row has its name."""
    findings = box.json("check", profile)["findings"]
    return {
        finding.get("package", finding["message"]): finding["rule"]
        for finding in findings
        if finding["severity"] != "note"
    }


@pytest.mark.boot
@pytest.mark.parametrize("kind", ["wheel", "folder"])
def test_faults_and_tools_are_those_of_a_real_turn(box, model, kind):
    dsh = use_folder(box, unpacked()) if kind == "folder" else [box.runtime]
    install(box, "headless", files_of(FAULTY) | PLAIN | files_of(DOUBTFUL))
    assert rules_by_row(box, "headless") == {name: rule for name, (rule, _) in FAULTY.items()}
    answer = box.json("tools", "headless")
    assert {tool["name"] for tool in answer["tools"] if tool["source"] == "source"} == set(PLAIN)
    assert set(DOUBTFUL) <= set(re.findall(r"\w+", json.dumps(answer["unknown"])))

    booted = box.run([*dsh, "--profile", "headless", "hi"], **model.env)
    sent = model.tools() & {*FAULTY, *PLAIN, *DOUBTFUL}
    assert sent == {*PLAIN, *(name for name, (has_it, _) in DOUBTFUL.items() if has_it)}, booted.stderr


@pytest.mark.boot
@pytest.mark.parametrize("version", OLDER)
def test_an_older_dsh_refuses_the_same_imports(box, version):
    """A failed row stops 0.1.x, so one row imports them all."""
    proxied = {
        "default_of_any": after("import a from '@deepseek-ai/dsh-brand'"),
        "manifest_of_dsh": after("import a from '@deepseek-ai/dsh-tools/package.json' with { type: 'json' }"),
        "lenient_node": UNSTARTABLE["manifest_inner"][1],
        "bom": UNSTARTABLE["manifest_bom"][1],
    }
    plugins = files_of(UNIMPORTABLE) | PLAIN | proxied
    install(box.use(version), "sdk-minimal", plugins)
    found = {name for name, rule in rules_by_row(box, "sdk-minimal").items() if rule != "missing-service"}
    judge = f"""export async function apply() {{
      const failed = []
      for (const name of {json.dumps(list(plugins))}) await import(name).catch(() => failed.push(name))
      process.stdout.write(JSON.stringify(failed), () => process.exit(0))
      await new Promise(() => {{}})
    }}"""
    box.write("home/profiles/sdk-minimal/judge.mjs", judge)
    box.patch("sdk-minimal", [{"insert": [{"id": "judge", "name": "./judge.mjs"}]}, NO_APP])
    assert set(json.loads(box.dsh("--profile", "sdk-minimal").stdout)) == found == {*UNIMPORTABLE, "manifest_of_dsh"}


@pytest.mark.boot
@needs_links
def test_a_row_finds_its_package_where_dsh_does(box, model):
    """Of these, only a package above the profile, one of a bundle's own, and a linked one with its peers do load."""

    def package(folder, name, head="", **fields):
        box.write(f"{folder}/package.json", {"name": name, "version": "1.0.0", "type": "module", **fields})
        box.write(f"{folder}/index.js", f"{head}\n{WHOLE}".replace("'@'", f"'{name}'"))
        return box.root / folder

    modules, lent = "home/profiles/headless/node_modules", "import 'js-yaml'"
    package("node_modules/above", "above")
    package("node_modules/above_borrows", "above_borrows", lent)
    package("global/on_node_path", "on_node_path")
    package("user/.node_modules/of_the_user", "of_the_user")
    box.bundle("headless", "kit", "[]", dependencies={"declared": "1"})
    for name in ("declared", "undeclared"):
        package(f"{modules}/kit/node_modules/{name}", name)
    for name, fields in (("with_peers", {"peerDependencies": {"js-yaml": "*"}}), ("without_peers", {})):
        (box.root / modules / name).symlink_to(package(f"work/{name}", name, lent, **fields), target_is_directory=True)
    working = {"above", "declared", "with_peers"}
    names = working | {"above_borrows", "on_node_path", "of_the_user", "undeclared", "without_peers"}
    box.profile("headless", [*HEADLESS, "kit"])
    box.patch("headless", [{"insert": [{"id": name, "name": name} for name in sorted(names)]}])
    box.env["NODE_PATH"] = str(box.root / "global")

    assert {tool["name"] for tool in box.json("tools", "headless")["tools"]} & names == working
    findings = box.json("check", "headless", status=1)["findings"]
    assert len(findings) == len(names - working)
    assert any(str(box.root / "global") in finding["message"] for finding in findings)
    box.dsh("--profile", "headless", "hi", **model.env)
    assert model.tools() & names == working


@pytest.mark.boot
@pytest.mark.parametrize("kind", ["package", "local"])
def test_a_manifest_without_a_version_fails_every_request_of_an_older_dsh(box, model, kind):
    install(box.use(OLDER[0]), "headless", {"notes": after("") | {"package.json": '{"name": "notes"}'}})
    box.write("home/profiles/headless/p.mjs", "export function apply() {}")
    patch = [NO_TITLES, {"insert": [{"id": "notes", "name": "notes" if kind == "package" else "./p.mjs"}]}]
    box.patch("headless", patch)
    (finding,) = box.json("check", "headless", status=1)["findings"]
    assert (finding["rule"], finding["severity"]) == ("missing-version", "error")
    assert box.json("why", "headless", SHELL_TOOL)["cause"]["rule"] == "missing-version"
    assert "REQUEST_EXTENSION" in box.dsh("--profile", "headless", "hi", **model.env).stderr
    box.dshconf("check", "headless", "--runtime", wheel(), status=0)

    box.patch("headless", [*patch, {"id": "plugin-package-inventory-deepseek", "disabled": True}])
    box.dshconf("check", "headless", status=0)
    assert box.dsh("--profile", "headless", "hi", **model.env).returncode == 0


@pytest.mark.slow
def test_each_fault_is_said_of_its_row_and_alike_from_the_cache(box):
    install(box, "headless", files_of(FAULTY))
    first, again = (box.json("check", "headless")["findings"] for _ in range(2))
    messages = {finding["package"]: finding["message"] for finding in first if "package" in finding}
    assert first == again
    assert all(f'the plugin of row "{name}" ' in messages[name] for name in FAULTY)


def test_upgrade_and_why_name_the_export_that_is_gone(box):
    install(box.use(OLDER[0]), "headless", {"notes": after(f"import {{ SettingsProvider }} from {SETTINGS}")})
    assert "notes" not in rules_by_row(box, "headless")
    findings = box.json("upgrade", "headless", "--to", wheel(), status=1)["findings"]
    (finding,) = [finding for finding in findings if finding.get("package") == "notes"]
    assert (finding["rule"], finding["related"][0]["line"]) == ("missing-export", 1)
    answer = box.json("why", "headless", "notes", "--runtime", wheel(), status=1)
    assert "SettingsProvider" in answer["cause"]["message"]


@pytest.mark.slow
def test_a_second_run_loads_no_parser_and_still_sees_each_change(box):
    def run(command="check"):
        done = box.dshconf(command, "sdk", process=True, PYTHONPROFILEIMPORTTIME="1")
        return done.returncode, "tree_sitter" in done.stderr

    def rewrite(file, old, new):
        """Keep the size and the time, as unpacking a release over another does."""
        before = file.stat()
        # Windows keeps no time of change, so only a file that takes another's place can be told from it there.
        written = file.with_suffix(".new") if os.name == "nt" else file
        written.write_bytes(file.read_bytes().replace(old, new))
        written.replace(file)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    install(box, "sdk", {"notes": after("import { one } from 'lib'")})
    folder = box.home / "profiles/sdk/node_modules"
    assert [run(), run()] == [(1, True), (1, False)]
    library = box.write(folder / "lib/index.js", "export const one = 1")
    assert [run(), run()] == [(0, True), (0, False)]
    assert run("diff")[1] is False
    time.sleep(2.1)
    assert run() == (0, False)
    rewrite(library, b"one", b"two")
    assert run() == (1, True)
    box.write(folder / "notes/node_modules/lib/index.js", "export const one = 1")
    assert run() == (0, True)
    for file in (box.root / "user").rglob("plugin-sources-*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert run() == (0, True)
