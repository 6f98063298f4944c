"""A folder is judged as it would be installed. The judge is plain dsh, with the packed folder added."""

import json
import os
import shutil

import pytest
from folders import with_pnpm
from packages import Registry, bundle_files, library_files
from serving import tool_plugin
from systems import command_words, needs_links

TOOLS = "@deepseek-ai/dsh-tools"
KNIT = tool_plugin("knit")
OLD_TOOLS = library_files(TOOLS, "0.1.0") | {"index.js": "export const gone = 1, defineTool = tool => tool"}
WOOL = library_files("wool", "1.0.0", dependencies={"fleece": "1"}, peerDependencies={TOOLS: "*"})
WOOL["index.js"] = f"import 'fleece'; export {{ defineTool }} from '{TOOLS}'"
FLEECE = library_files("fleece", "1.0.0")
PLUGIN = library_files("needle", "1.0.0") | {"index.js": KNIT}


def knit(first_line="", **fields):
    return bundle_files("knit", source=f"{first_line}\n{KNIT}", **fields)


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def npm_layout(*libraries, at="node_modules"):
    named = (inside(f"{at}/{json.loads(files['package.json'])['name']}", files) for files in libraries)
    return {name: text for files in named for name, text in files.items()}


def pnpm_layout():
    """A tuple stands for a link."""
    store = "node_modules/.pnpm"
    files = npm_layout(WOOL, at=f"{store}/wool@1/node_modules") | npm_layout(FLEECE, at=f"{store}/f@1/node_modules")
    files |= npm_layout(OLD_TOOLS | {"index.js": "throw new Error('a development copy')"}, at=f"{store}/node_modules")
    files["node_modules/wool"] = (".pnpm/wool@1/node_modules/wool",)
    files[f"{store}/wool@1/node_modules/fleece"] = ("../../f@1/node_modules/fleece",)
    return files


USES_GONE = f"import {{ gone }} from '{TOOLS}'"
READS_FILE = "import fs from 'node:fs'; fs.readFileSync(new URL('prompt.md', import.meta.url))"
WITH_WOOL = knit("import { defineTool as same } from 'wool'", dependencies={"wool": "1"})
# The files of the folder, the rule that `check` finds without a boot, and whether the installed plugin works.
CASES = {
    "a peer that it does not declare": (knit(peerDependencies={}), None, True),
    "a development copy": (knit(USES_GONE) | npm_layout(OLD_TOOLS), "missing-export", False),
    "a monorepo's copy": (knit(USES_GONE) | npm_layout(OLD_TOOLS, at="../node_modules"), "missing-export", False),
    "a devDependency": (
        knit("import 'fleece'", devDependencies={"fleece": "1"}) | npm_layout(FLEECE),
        "missing-plugin",
        False,
    ),
    "a peer that dsh lacks": (knit("import 'fleece'", peerDependencies={"fleece": "1"}), "missing-plugin", False),
    "dependencies from npm": (WITH_WOOL | npm_layout(WOOL, FLEECE, OLD_TOOLS | {"index.js": "export {}"}), None, True),
    "dependencies from pnpm": (WITH_WOOL | pnpm_layout(), None, True),
    "a row of a dependency": (
        knit(dependencies={"needle": "1"})
        | {"cordis.patch.yml": "- insert: [{id: k, name: needle}]"}
        | npm_layout(PLUGIN),
        None,
        True,
    ),
    "a row by its path": (knit() | {"cordis.patch.yml": "- insert: [{id: k, name: ./index.js}]"}, None, True),
    "a file of the monorepo": (knit("import '../shared.js'") | {"../shared.js": ""}, "missing-plugin", False),
    "TypeScript": (knit(main="index.ts") | {"index.ts": KNIT}, "invalid-source", False),
    "a workspace": (
        knit(
            "import 'fleece'",
            main="src.ts",
            publishConfig={"main": "index.js"},
            dependencies={"fleece": "workspace:^"},
            peerDependencies={TOOLS: "catalog:"},
        )
        | inside("../fleece", FLEECE)
        | {"node_modules/fleece": ("../../fleece",), "src.ts": KNIT}
        | {"../pnpm-workspace.yaml": f"packages: ['*']\ncatalog: {{'{TOOLS}': '*'}}"},
        None,
        True,
    ),
    "an ignored build": (
        knit("import './lib/a.js'") | {"lib/a.js": "", ".gitignore": "/lib/\r\n"},
        "unpublished-file",
        False,
    ),
    "an unpublished asset": (knit(READS_FILE, files=["*.js", "*.yml"]) | {"prompt.md": ""}, None, False),
}


def write(box, files):
    folder = box.cwd / "我的 repo" / "knit"
    for name, content in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            file.symlink_to(content[0], target_is_directory=True)
        else:
            file.write_text(content, encoding="utf-8")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}


def rules(answer):
    return [finding["rule"] for finding in answer["findings"]]


def cases(*names):
    linked = {name for name, (files, *_) in CASES.items() if any(isinstance(each, tuple) for each in files.values())}
    return [pytest.param(name, marks=[needs_links] if name in linked else []) for name in names or CASES]


@pytest.fixture
def registry(box):
    with_pnpm(box)
    with Registry() as served:
        box.write("user/.npmrc", f"registry={served.url}\nupdate-notifier=false\n")
        for files in (WOOL, FLEECE, PLUGIN):
            served.publish(files)
        yield served


@pytest.mark.parametrize("case", cases())
def test_check_reads_a_folder_as_installed(box, case):
    files, rule, _ = CASES[case]
    with_pnpm(box)
    folder = write(box, files)
    before = contents(folder)
    assert rules(box.json("check", "sdk-minimal", "--with-bundle", folder)) == ([rule] if rule else [])
    assert contents(folder) == before


# Each case takes five boots. Those that only repeat what the files show are run with DSHCONF_ALL_DRAFTS=1.
BOOTED = ("a development copy", "dependencies from pnpm", "a workspace", "an unpublished asset")


@pytest.mark.boot
@pytest.mark.parametrize("case", cases() if os.environ.get("DSHCONF_ALL_DRAFTS") else cases(*BOOTED))
def test_check_and_preview_agree_with_the_installed_tarball(box, registry, model, case):
    files, rule, works = CASES[case]
    folder = write(box, files)
    before, status = contents(folder), 0 if works else 1

    checked = box.json("check", "headless", "--with-bundle", folder, "--live", "--no-turn", status=status)
    box.json("preview", "headless", folder, *([] if rule or works else ["--live", "--no-turn"]), status=status)

    assert contents(folder) == before
    assert "node_modules/knit" not in json.dumps(checked) and checked["verdict"]["basis"] == "boot"
    pnpm = shutil.which("pnpm", path=box.env["PATH"])
    box.cwd, cwd = folder, box.cwd
    assert box.run([pnpm, "pack", "--pack-destination", cwd]).returncode == 0
    assert box.dsh("plugin", "--profile", "headless", "add", cwd / "knit-1.0.0.tgz").returncode == 0
    box.dsh("--profile", "headless", "hi", **model.env)
    assert ("knit" in model.tools()) is works


@pytest.mark.parametrize("live", [[], ["--live"]])
@pytest.mark.parametrize(
    "files",
    [
        WITH_WOOL,
        WITH_WOOL | npm_layout(WOOL),
        knit("import { newer } from 'fleece'", dependencies={"fleece": "^2"}) | npm_layout(FLEECE),
        knit(dependencies={"needle": "1"}) | {"cordis.patch.yml": "- insert: [{id: k, name: needle}]"},
    ],
    ids=["none", "not its own", "outdated", "a row's"],
)
def test_dependencies_that_the_folder_lacks_are_not_judged(box, files, live):
    answer = box.json("check", "sdk-minimal", "--with-bundle", write(box, files), *live, status=2)
    assert rules(answer) == ["not-judged"]


@pytest.mark.boot
@needs_links
def test_the_command_that_ends_the_preview_of_a_workspace_installs_what_was_judged(box, registry):
    folder = write(box, CASES["a workspace"][0])
    *_, packing, step = box.dshconf("preview", "headless", folder, status=0).stdout.splitlines()
    assert "`pnpm pack`" in packing
    box.cwd = folder
    box.run([shutil.which("pnpm", path=box.env["PATH"]), "pack"])
    assert box.dsh(*command_words(step.split("`")[1])[1:]).returncode == 0
    box.dshconf("check", "headless", status=0)


def test_installing_a_dependency_changes_the_answer(box):
    folder = write(box, knit("import { absent } from 'fleece'", dependencies={"fleece": "1"}))
    box.json("check", "sdk-minimal", "--with-bundle", folder, status=2)
    write(box, npm_layout(FLEECE))
    assert rules(box.json("check", "sdk-minimal", "--with-bundle", folder, status=1)) == ["missing-export"]


def test_a_dependency_on_a_package_of_dsh_is_a_second_copy(box):
    folder = write(box, knit(dependencies={TOOLS: "0.1.0"}) | npm_layout(OLD_TOOLS))
    assert rules(box.json("check", "sdk-minimal", "--with-bundle", folder, status=1)) == ["shadowed-package"]


def test_a_plain_ignore_file_needs_no_pnpm(box):
    folder = write(box, knit() | {".gitignore": "node_modules/\n*.log\n\n# index.js\n"})
    assert rules(box.json("check", "sdk-minimal", "--with-bundle", folder, status=0, PATH=str(box.cwd))) == []


@pytest.mark.parametrize(
    ("first_line", "options", "rule"),
    [
        ("", [], None),
        (USES_GONE, [], "missing-export"),
        pytest.param("", ["--live", "--no-turn"], None, marks=pytest.mark.boot),
        pytest.param("throw new Error('no')", ["--live", "--no-turn"], "failed-at-boot", marks=pytest.mark.boot),
    ],
)
def test_the_gate_hides_no_other_fault(box, first_line, options, rule):
    words = ["check", "sdk-minimal", "--with-bundle", write(box, knit(first_line, engines={"dsh": "<0.2"}))]
    assert "incompatible-version" in rules(box.json(*words, status=1))
    assert rules(box.json(*words, *options, "--ignore", "incompatible-version")) == ([rule] if rule else [])
    assert box.files() == {}
