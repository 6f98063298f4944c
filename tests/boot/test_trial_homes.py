"""Trial, shadow and isolated homes boot what dsh boots in the real home, which is the judge."""

import json
import os
import sys

import pytest
from runtimes import CURRENT, VERSIONS
from sandbox import BASE
from serving import shadows
from systems import WINDOWS, needs_links

from dshconf.boot.homes import sparse_copy
from dshconf.fs.folders import link_folder

HEADLESS = "@deepseek-ai/dsh-headless"
PROFILE = "home/profiles/mine"
SERVER = """
import json, sys
from greeting import NAME
for line in sys.stdin:
    call = json.loads(line)
    version = call.get("params", {}).get("protocolVersion")
    hello = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    tools = {"tools": [{"name": NAME, "inputSchema": {"type": "object"}}]}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": hello if version else tools}), flush=True)
"""


def plugin(name, before=""):
    """A plugin that registers the tool `x_NAME`, if what comes `before` works."""
    tool = {"name": f"x_{name}", "description": "d", "parameters": {"type": "object", "properties": {}}}
    return f"""
        import fs from "node:fs";
        {before}
        export const inject = ["tools"];
        export function apply(ctx) {{
          const output = {{ schema: {{ type: "string" }}, render: () => [] }};
          ctx.tools.register({{ ...{json.dumps(tool)}, output, execute: async () => "" }});
        }}
    """


def package(box, folder, source, **fields):
    box.write(f"{folder}/index.js", source)
    manifest = {"name": folder.rpartition("/")[2], "version": "1.0.0", "type": "module", "main": "index.js"}
    box.write(f"{folder}/package.json", manifest | fields)


def link(box, name, target):
    (file := box.root / name).parent.mkdir(parents=True, exist_ok=True)
    file.symlink_to(os.path.relpath(box.root / target, file.parent), (box.root / target).is_dir())


def mount(box, names, *rows):
    """Mount the rows by a bundle of the profile's own, so that every kind of boot has them."""
    rows = [*({"id": f"row-{number}", "name": name} for number, name in enumerate(names)), *rows]
    patches = [{"insert": rows}, {"id": "session-title-llm", "disabled": True}]
    box.bundle("mine", "rows", json.dumps(patches))
    box.profile("mine", [BASE, HEADLESS, "rows"])


def plain_layouts(box):
    """Lay out plugins that reach past the profile without a link. Returns the names of their rows."""
    package(box, "node_modules/above", plugin("above"))
    package(box, "node_modules/helper", "export default 1;")
    package(box, "home/node_modules/in-home", plugin("in_home", "import 'helper';"))
    package(box, "home/profiles/node_modules/for-all", plugin("for_all", "import '@deepseek-ai/dsh-tools';"))
    box.write("shared 共享/lib/one.mjs", "import '../two.cjs'; import 'helper';")
    box.write("shared 共享/two.cjs", "require('../settings');")
    box.write("settings.json", {})
    box.write("data/words.txt", "words")
    box.write("home/lib/home.mjs", "")
    box.write("home/profiles/other/common.mjs", "import '@deepseek-ai/dsh-tools';")
    locals_ = {
        "outside": "import '../../../shared 共享/lib/one.mjs';",
        "home": "import '../../lib/home.mjs'; import 'helper';",
        "sibling": "import '../other/common.mjs';",
        "reader": "import { join } from 'node:path';"
        "fs.readFileSync(join(process.env.DSH_HOME, '..', 'data', 'words.txt'));",
    }
    for name, before in locals_.items():
        box.write(f"{PROFILE}/{name}.mjs", plugin(name, before))
    return ["above", "in-home", "for-all", *(f"../../{name}.mjs" for name in locals_)]


def linked_layouts(box):
    """Lay out plugins and an MCP server that are reached through links. Returns the plugins' names, and its row."""
    package(box, "dotfiles/node_modules/dotfiles-only", "export default 1;")
    box.write("dotfiles/dsh/file.mjs", plugin("file", "import './beside.mjs'; import 'dotfiles-only';"))
    box.write("dotfiles/dsh/beside.mjs", "")
    link(box, f"{PROFILE}/file.mjs", "dotfiles/dsh/file.mjs")
    box.write("dotfiles/plugins/folder.mjs", plugin("folder", "import '../dsh/beside.mjs';"))
    link(box, "home/plugins", "dotfiles/plugins")
    box.write(f"{PROFILE}/via-home.mjs", "export * from '../../plugins/folder.mjs';")
    package(box, "checkout/linked", plugin("linked", "import 'helper';"))
    link(box, f"{PROFILE}/node_modules/linked", "checkout/linked")
    box.write(f"{PROFILE}/node_modules/server/greeting.py", "NAME = 'echo'")
    box.write(f"{PROFILE}/node_modules/server/cli", f"#!{sys.executable} -B{SERVER}").chmod(0o755)
    link(box, f"{PROFILE}/node_modules/.bin/server", f"{PROFILE}/node_modules/server/cli")
    command = {"__jsExpr": "dshHomePath('profiles/mine/node_modules/.bin/server')"}
    config = {"transport": "stdio", "serverName": "x_", "command": command}
    server = {"id": "server", "name": "@deepseek-ai/dsh-mcp-client", "config": config}
    return ["../../file.mjs", "../../via-home.mjs", "linked"], server


def ours(names):
    return {name for name in names if "x_" in name}


def sent(box, model, run, *words):
    model.requests.clear()
    result = run(*words, **model.env)
    assert result.returncode == 0, result.stderr
    return ours(model.tools())


def by_dsh(box, model):
    return sent(box, model, box.dsh, "--profile", "mine", "hi")


def by_launch(box, model, *options):
    return sent(box, model, box.dshconf, "launch", "mine", *options, "--yes", "--", "hi")


def by_trial(box):
    """Without a seal, so that the copy alone has to keep the user's files safe."""
    return ours(tool["name"] for tool in box.json("tools", "mine", "--live", "--unsealed")["tools"])


def users_files(box):
    tops = (top for top in box.root.iterdir() if top.name not in ("user", "tmp"))
    return {file: file.read_bytes() for top in tops for file in (top, *top.rglob("*")) if file.is_file()}


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_every_temporary_home_has_the_tools_of_the_real_one(box, model, version):
    names = plain_layouts(box.use(version))
    more, server = ([], None) if WINDOWS else linked_layouts(box)
    mount(box, [*names, *more], *filter(None, [server]))
    real = by_dsh(box, model)
    assert len(real) == len(names) + len(more) + bool(server)

    assert by_trial(box) == real
    assert by_launch(box, model, "--salvage" if version == CURRENT else "--recover") == real
    if version == CURRENT:
        assert by_launch(box, model, "--isolated") == real
    assert shadows(box) == []


@needs_links
@pytest.mark.boot
def test_a_home_and_a_profile_that_are_links_into_dotfiles(box, model):
    package(box, "node_modules/above", plugin("above"))
    package(box, "dotfiles/node_modules/helper", "export default 1;")
    box.write("dotfiles/lib.mjs", "")
    imports = "import '../lib.mjs'; import 'helper'; import '@deepseek-ai/dsh-tools';"
    writes = "fs.writeFileSync(new URL('made-' + (process.env.MADE ?? 'by-dsh'), import.meta.url), '');"
    box.write(f"{PROFILE}/local.mjs", plugin("local", imports + writes))
    mount(box, ["above", "../../local.mjs"])
    (box.root / PROFILE).rename(box.root / "dotfiles/mine")
    box.home.rename(box.root / "dotfiles/dsh")
    link(box, "home", "dotfiles/dsh")
    link(box, "dotfiles/dsh/profiles/mine", "dotfiles/mine")

    assert by_dsh(box, model) == {"x_above", "x_local"}
    box.env["MADE"] = "in-a-trial"
    assert by_trial(box) == {"x_above", "x_local"}
    box.env["MADE"] = "in-a-recovery"
    assert by_launch(box, model, "--recover") == {"x_above", "x_local"}
    assert {file.name for file in box.root.glob("dotfiles/mine/made-*")} == {"made-by-dsh", "made-in-a-recovery"}


@needs_links
@pytest.mark.boot
def test_a_trial_writes_to_none_of_what_it_reaches(box):
    beside = "fs.writeFileSync(new URL('state.txt', import.meta.url), 'written');"
    for folder, name in (("node_modules", "above"), (f"{PROFILE}/node_modules", "own")):
        package(box, f"{folder}/{name}", plugin(name, beside))
        box.write(f"{folder}/{name}/state.txt", "the user's")
    box.write("dotfiles/dsh/file.mjs", plugin("file", beside))
    link(box, f"{PROFILE}/file.mjs", "dotfiles/dsh/file.mjs")
    targets = ("../../../notes/a.txt", "../../../b.txt", "../../memory/c.txt", "./data/d.txt", "./e.txt")
    for name in ("notes/a.txt", "b.txt", "dotfiles/memory/c.txt", "dotfiles/data/d.txt", "dotfiles/e.txt"):
        box.write(name, "the user's")
    link(box, "home/memory", "dotfiles/memory")
    link(box, f"{PROFILE}/data", "dotfiles/data")
    link(box, f"{PROFILE}/e.txt", "dotfiles/e.txt")
    writes = f"for (const name of {json.dumps(targets)}) fs.writeFileSync(new URL(name, import.meta.url), 'x', {{ flag: 'r+' }});"  # noqa: E501
    box.write(f"{PROFILE}/writer.mjs", plugin("writer", writes))
    mount(box, ["above", "own", "../../file.mjs", "../../writer.mjs"])
    before = users_files(box)

    assert by_trial(box) == {"x_above", "x_own", "x_file", "x_writer"}
    assert users_files(box) == before


@pytest.mark.boot
def test_large_folders_lend_their_code_and_keep_their_data(box, model, monkeypatch):
    monkeypatch.setattr(sparse_copy, "MOST_FILES", 5)
    if not link_folder(box.root / "tmp/link", box.cwd):
        pytest.skip("no link can be made here")
    for folder in ("node_modules/filler", "home/big", "archive"):
        for number in range(6):
            box.write(f"{folder}/{number}.txt", "the user's")
    package(box, "node_modules/above", plugin("above"))
    box.write("home/big/lib/one.mjs", "")
    writes = "fs.writeFileSync(new URL('../../../archive/' + 'new', import.meta.url), '');"
    box.write(f"{PROFILE}/local.mjs", plugin("local", f"import '../../big/lib/one.mjs'; {writes}"))
    mount(box, ["above", "../../local.mjs"])
    before = users_files(box)

    result = box.dshconf("tools", "mine", "--live", status=0)

    assert "x_above" in result.stdout and "x_local" in result.stdout
    assert f"{box.root / 'archive'} is too large to copy" in result.stderr
    assert users_files(box) == before
    assert by_dsh(box, model) == {"x_above", "x_local"}


@pytest.mark.boot
def test_a_plugin_is_not_blamed_for_a_file_that_only_the_trial_lacks(box, model):
    above_home = "import.meta.url.split('/').slice(0, -4).join('/')"
    data = box.write("locales/zh.json", "{}")
    box.write(f"{PROFILE}/local.mjs", plugin("local", f"fs.readFileSync(new URL({above_home} + '/locales/zh.json'));"))
    mount(box, ["../../local.mjs"])
    assert by_dsh(box, model) == {"x_local"}

    said = box.dshconf("doctor", "mine", status=0).stdout
    assert f"no copy of {data}" in said and "switch off" not in said

    data.unlink()
    assert "switch off" in box.dshconf("doctor", "mine", status=1).stdout


@pytest.mark.boot
def test_an_isolated_home_lacks_the_users_data_even_if_a_plugin_names_it(box, model):
    box.write("home/AGENTS.md", "Always say ahoy.\n")
    box.write("home/sessions/old.txt", "")
    looks = "for (const name of ['../../AGENTS.md', '../../sessions/old.txt'])"
    refuses = "if (fs.existsSync(new URL(name, import.meta.url))) throw new Error(name);"
    box.write(f"{PROFILE}/local.mjs", plugin("local", f"{looks} {refuses}"))
    mount(box, ["../../local.mjs"])
    assert by_launch(box, model, "--isolated") == {"x_local"}


@pytest.mark.boot
@pytest.mark.parametrize(
    ("patch", "files"),
    [
        ("- insert: [{id: bad, name: ./index.js}]\n", {"index.js": "process.exit(7);"}),
        ("- {id: agent, disabled: true}\n", {}),
    ],
    ids=["unforeseen", "foreseen"],
)
def test_a_recovery_that_a_bundle_fails_points_past_it(box, model, patch, files):
    box.bundle("mine", "faulty", patch, files)
    box.profile("mine", [BASE, HEADLESS, "faulty"])

    failed = box.dshconf("launch", "mine", "--recover", "--", "hi", **model.env)

    assert failed.returncode and "faulty" in failed.stderr
    assert "launch mine --salvage -- hi" in failed.stderr and "launch mine --recover --stock -- hi" in failed.stderr
