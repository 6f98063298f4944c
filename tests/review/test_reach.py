"""The drift gate follows what plugins and servers load, and says where it cannot."""

import json
import os
import random
import shutil
import time

import pytest
from sandbox import BASE
from systems import needs_links, needs_modes

OWN = "home/profiles/own"
MODULES = f"{OWN}/node_modules"
SITE = "cwd/.venv/lib/python3.12/site-packages"
SKILL = "---\nname: a\ndescription: A.\n---\n"
PLUGIN = "export function apply() {}\n"


def take(box):
    return box.dshconf("snapshot", "own", "-o", "a.snapshot", status=0).stderr


def drift(box):
    return [(each["subject"], each["kind"], each["name"]) for each in box.json("diff", "a.snapshot")["meaning"]]


def append(box, name):
    with open(box.root / name, "a", encoding="utf-8") as file:
        file.write("\n\n")


def package(box, name, folder=MODULES, code="", **fields):
    box.write(f"{folder}/{name}/package.json", {"name": name, "version": "1.0.0", "type": "module", **fields})
    box.write(f"{folder}/{name}/index.js", code)


def server(box, command, *arguments, **more):
    config = {"transport": "stdio", "serverName": "s", "command": command, "args": list(arguments), **more}
    box.profile("own", [BASE])
    box.patch("own", [{"insert": [{"id": "s", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}])


def plugin(box, name):
    box.profile("own", [BASE])
    box.patch("own", [{"insert": [{"id": "p", "name": name}]}])


@pytest.mark.parametrize("name", ["plug", "./mine.js"])
def test_dependencies_however_indirect(box, name):
    plugin(box, name)
    code = f"import 'direct'; import 'undeclared'\n{PLUGIN}"
    box.write(f"{OWN}/mine.js", code)
    package(box, "plug", code=code, dependencies={"direct": "*"})
    package(box, "direct", dependencies={"nested": "*", "plug": "*"})
    package(box, "nested", f"{MODULES}/direct/node_modules")
    package(box, "undeclared")
    package(box, "unused")
    assert "unnoticed" not in take(box)
    for folder in ("direct/node_modules/nested", "undeclared", "unused"):
        append(box, f"{MODULES}/{folder}/index.js")
    package(box, "direct", version="1.9.0", dependencies={"nested": "*", "plug": "*"})
    changes = [("upgraded", "direct"), ("changed", "nested"), ("changed", "undeclared")]
    assert drift(box) == [("package", *change) for change in changes]


@pytest.mark.slow
def test_a_rewrite_of_the_same_size_and_time_in_a_large_package(box):
    plugin(box, "plug")
    package(box, "plug", code=PLUGIN, dependencies={"big": "*"})
    package(box, "big")
    last = [box.write(f"{MODULES}/big/z/{number:03}.js", "1") for number in range(150)][-1]
    time.sleep(2.1)  # newer files are never cached
    take(box)
    before = last.stat()
    last.write_text("2")
    os.utime(last, ns=(before.st_atime_ns, before.st_mtime_ns))
    if os.name != "nt":  # there, no time tells of it
        time.sleep(2.1)
        assert drift(box) == [("package", "changed", "big")]


def test_a_package_for_one_platform_may_be_absent(box):
    plugin(box, "plug")
    package(box, "plug", code=PLUGIN, optionalDependencies={"for-mac": "*", "for-linux": "*"})
    package(box, "for-mac", os=["darwin"])
    take(box)
    append(box, f"{MODULES}/for-mac/index.js")
    assert drift(box) == [("package", "changed", "for-mac")]
    (box.root / MODULES / "for-mac").rename(box.root / MODULES / "for-linux")
    assert "not compared: for-linux and for-mac" in box.dshconf("diff", "a.snapshot", status=0).stderr


@needs_links
def test_a_linked_package_that_imports_from_beside_it(box):
    plugin(box, "plug")
    package(box, "plug", "repo", f"import '../common.js'\n{PLUGIN}")
    box.write("repo/common.js", "")
    (box.root / MODULES).mkdir(exist_ok=True)
    (box.root / MODULES / "plug").symlink_to(box.root / "repo/plug")
    take(box)
    append(box, "repo/common.js")
    assert drift(box) == [("file", "changed", "index.js: ../common.js")]


@pytest.mark.slow
def test_a_local_plugin_with_many_helpers_and_its_type(box):
    plugin(box, "./my/p.js")
    box.write(f"{OWN}/my/package.json", {"type": "module"})
    box.write(f"{OWN}/my/p.js", f"import './0.js'\n{PLUGIN}")
    for number in range(250):
        box.write(f"{OWN}/my/{number}.js", f"import './{(number + 1) % 250}.js'")
    take(box)
    append(box, f"{OWN}/my/249.js")
    box.write(f"{OWN}/my/package.json", {"type": "commonjs"})
    folder = "$DSH_HOME/profiles/own/my"
    files = [name for subject, _, name in drift(box) if subject == "file"]
    assert files == [f"{folder}/249.js", f"type and imports in {folder}/package.json"]


PROJECT = {
    "srv/__init__.py": "",
    "srv/__main__.py": "import os, srv.one\nfrom . import two\n",
    "srv/one.py": "def late():\n    from .deep import (a,\n        b)\n",
    "srv/two.py": "",
    "srv/deep/b.py": "",
}
SERVERS = {
    "python -m": (["python3", "-u", "-m", "srv"], {}, "cwd"),
    "a cwd": (["py", "-3", "-msrv"], {"cwd": "app"}, "cwd/app"),
    "PYTHONPATH": (["python", "-m", "srv"], {"env": {"PYTHONPATH": "lib"}}, "cwd/lib"),
    "a shell": (["bash", "-lc", "cd 'my app' && X=1 exec python -m srv"], {}, "cwd/my app"),
    "cmd": (["cmd", "/c", "python.exe", "-m", "srv"], {}, "cwd"),
    "uv, a script": (["uv", "--directory", "app", "run", "serve"], {}, "cwd/app/src"),
    "uv, a module": (["uv", "run", "--project=app", "python", "-m", "srv"], {}, "cwd/app"),
    "uv, a member": (["uv", "run", "--project=app", "-m", "srv"], {}, "cwd/app/member/src"),
    "an editable install": ([".venv/bin/serve"], {}, "cwd/edited"),
}


def environment(box):
    box.write("cwd/.venv/pyvenv.cfg", "")
    for program in ("python", "serve"):
        box.write(f"cwd/.venv/bin/{program}", "")
    box.write(f"{SITE}/mine.pth", f"{box.cwd / 'edited'}\n")
    box.write(f"{SITE}/mine-1.0.dist-info/entry_points.txt", "[console_scripts]\nserve = srv.__main__:main\n")
    for name, requires in {"tool": "Helper_Lib[fast]>=1", "helper_lib": "speed; extra == 'fast'", "speed": ""}.items():
        box.write(f"{SITE}/{name}/__init__.py", "")
        box.write(f"{SITE}/{name}-1.0.dist-info/RECORD", f"{name}/__init__.py,,\n")
        box.write(f"{SITE}/{name}-1.0.dist-info/METADATA", f"Requires-Dist: {requires}\n")


@pytest.mark.sample(2)
@pytest.mark.parametrize(("words", "more", "folder"), SERVERS.values(), ids=SERVERS)
def test_the_modules_of_a_python_server(box, words, more, folder):
    server(box, *words, **more)
    environment(box)
    box.write("cwd/app/pyproject.toml", '[project.scripts]\nserve = "srv.__main__:main"\n')
    box.write("cwd/app/uv.lock", 'source = { editable = "member" }\n')
    for name, text in {**PROJECT, "srv/unused.py": ""}.items():
        box.write(f"{folder}/{name}", text)
    assert "unnoticed" not in take(box)
    for name in (*PROJECT, "srv/unused.py"):
        append(box, f"{folder}/{name}")
    assert drift(box) == [("file", "changed", f".{folder[3:]}/{name}") for name in sorted(PROJECT)]


def test_the_packages_of_a_virtual_environment(box):
    server(box, ".venv/bin/python", "-m", "tool")
    environment(box)
    take(box)
    append(box, f"{SITE}/speed/__init__.py")
    assert drift(box) == [("package", "changed", "speed (Python)")]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "words",
    [
        ["node", "app"],
        ["node", "--import", "./app/main.js", "-e", "1"],
        ["npm", "--prefix", "app", "run", "serve"],
        ["npx", "./app"],
    ],
    ids=" ".join,
)
def test_the_modules_of_a_node_server(box, words):
    server(box, *words)
    box.write("cwd/app/package.json", {"main": "main.js", "bin": "main.js", "scripts": {"serve": "node main"}})
    box.write("cwd/app/main.js", "require('./part'); require('dep')")
    box.write("cwd/app/part.js", "")
    package(box, "dep", "cwd/node_modules")
    take(box)
    append(box, "cwd/app/part.js")
    append(box, "cwd/node_modules/dep/index.js")
    assert drift(box) == [("package", "changed", "dep"), ("file", "changed", "./app/part.js")]


FROM_URL = "process.getBuiltinModule('node:url').fileURLToPath(new URL('{}', baseUrl))"


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("config", "folder"),
    [
        (f'customSkillDirs: [!!js "{FROM_URL.format("my skills/")}"]', f"{OWN}/my skills"),
        (f'customSkillDirs: !!js "[{FROM_URL.format("../../shared")}]"', "home/shared"),
        ("customSkillDirs: [!!js process.env.HOME + '/mine']", "user/mine"),
        ("bundledSkillDir: !!js dshHomePath('bundled')", "home/bundled"),
        ("agentsHome: agents", "cwd/agents/skills"),
    ],
)
def test_skills_in_a_folder_that_the_row_names(box, config, folder):
    box.profile("own", [BASE])
    box.patch("own", f"- id: skill-filesystem\n  config:\n    {config}\n")
    box.write(f"{folder}/a/SKILL.md", SKILL)
    assert "unnoticed" not in take(box)
    append(box, f"{folder}/a/SKILL.md")
    box.write(f"{folder}/b.md", SKILL)
    assert [(subject, kind) for subject, kind, _ in drift(box)] == [("file", "changed"), ("file", "added")]


def test_a_script_that_an_expression_names(box):
    server(box, "node", {"__jsExpr": FROM_URL.format("s.js")})
    box.write(f"{OWN}/s.js", "")
    take(box)
    append(box, f"{OWN}/s.js")
    assert drift(box) == [("file", "changed", "$DSH_HOME/profiles/own/s.js")]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["npx", "-y", "some-server"], "npx fetches or chooses the code as it starts"),
        (["some-server"], "the program some-server is whichever the machine has"),
        (["python", "-m", "absent"], "the Python module absent lies in no folder that the row names"),
        (["node", "computes.js"], "computes.js imports a module whose name it computes"),
        (["python", "broken.py"], "broken.py cannot be parsed in full"),
        (["node", {"__jsExpr": "process.env.SCRIPT"}], "its args comes from an expression"),
    ],
)
def test_what_it_cannot_see_it_says(box, words, cause):
    server(box, *words)
    box.write("cwd/computes.js", "import(process.argv[2])")
    box.write("cwd/broken.py", "def (")
    for said in (take(box), box.dshconf("diff", "a.snapshot", status=0).stderr):
        assert f'row "s" loads can go unnoticed: {cause}' in " ".join(said.split())
    assert "can go unnoticed: s" in box.dshconf("diff", "a.snapshot", "a.snapshot", status=0).stderr
    assert box.dshconf("diff", "a.snapshot", status=0).stdout == "no differences in what could be compared\n"


@pytest.mark.parametrize("words", [["bash", "app/run.sh"], ["app/run.sh"]], ids=" ".join)
def test_the_plain_commands_of_a_shell_script(box, words):
    server(box, *words)
    box.write("cwd/app/run.sh", 'set -e\ncd "$(dirname "$0")"\n# python -m old\n./run.sh\nexec python -m srv "$@"\n')
    for name in ("srv", "old"):
        box.write(f"cwd/app/{name}.py", "")
    assert "run.sh is neither JavaScript nor Python" in take(box)
    for name in ("srv", "old"):
        append(box, f"cwd/app/{name}.py")
    assert drift(box) == [("file", "changed", "./app/srv.py")]


def test_the_runner_of_the_sandbox(box):
    box.profile("own", [BASE])
    box.patch("own", [{"id": "sandbox", "config": {"runnerCommand": ["node", "runner.js"]}}])
    box.write("cwd/runner.js", "")
    take(box)
    append(box, "cwd/runner.js")
    assert drift(box) == [("file", "changed", "./runner.js")]


@pytest.mark.slow
@pytest.mark.parametrize("count", [15, 150])
def test_odd_command_lines_get_an_answer(box, count):
    programs = ["sh", "cmd", "env", "python", "node", "uv", "npm", "npx", "./a.sh", "A=1", ""]
    words = [*programs, "-c", "/c", "-m", "-e", "-r", "run", "--directory", "..", "/", "'", "\0", "x" * 5000, "cd", ";"]
    chance = random.Random(27)
    rows = []
    for number in range(count):
        config = {"command": chance.choice(programs), "args": chance.choices(words, k=chance.randrange(6))}
        rows.append({"id": f"s{number}", "name": "@deepseek-ai/dsh-mcp-client", "config": config})
    box.profile("own", [])
    box.patch("own", [{"insert": [*rows, {"id": "p", "name": "plug"}]}])
    box.write("cwd/package.json", {"scripts": {"run": "npm run run", "cd": "sh -c 'npm run cd'"}})
    box.write("cwd/a.sh", "sh a.sh '")
    package(box, "plug", code=PLUGIN, dependencies={"../../..": "*", "/": "*", "": "*"})
    take(box)
    assert "dependencies: []" in (box.cwd / "a.snapshot").read_text(encoding="utf-8")
    assert drift(box) == []


def test_another_program_is_a_new_risk(box):
    server(box, "npx", "-y", "one")
    take(box)
    server(box, "npx", "-y", "one", env={"LEVEL": "2"})
    assert [each for each in drift(box) if each[2] == "starts-program"] == []
    for words in (["npx", "-y", "other"], ["uvx", "one"]):
        server(box, *words)
        assert drift(box).count(("risk", "added", "starts-program")) == 1


def test_the_rows_of_an_included_list(box):
    box.profile("own", [BASE])
    box.patch("own", [{"insert": [{"id": "more", "name": "cordis:include", "config": {"path": "./more.yml"}}]}])
    config = {"command": "python", "args": ["-m", "srv"]}
    box.write(
        f"{OWN}/more.yml", json.dumps([{"name": "plug"}, {"name": "@deepseek-ai/dsh-mcp-client", "config": config}])
    )
    package(box, "plug", code=PLUGIN)
    box.write("cwd/srv.py", "")
    take(box)
    append(box, f"{MODULES}/plug/index.js")
    append(box, "cwd/srv.py")
    assert drift(box) == [("package", "changed", "plug"), ("file", "changed", "./srv.py")]


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("command", "arguments", "said"),
    [
        ("node", ["${ROOT}/s.js"], "its script comes from an expression"),
        ("python3", ["${ROOT}/s.py"], "its script comes from an expression"),
        ("node", ["dist/s.js"], "the script s.js is not where"),
        ("sh", ["-c", "API_TOKEN=Zx81kLq0Pw7Rt5Yv3Nb9 node s.js"], "its shell command comes from an expression"),
    ],
)
def test_an_imported_server_whose_script_is_out_of_sight_is_named(box, command, arguments, said):
    box.profile("own", [BASE])
    file = box.write("cwd/mcp.json", {"s": {"command": command, "args": arguments}})
    box.dshconf("mcp", "import", "own", file, status=0)
    notes = take(box)
    assert said in notes
    assert "DSHCONF_" not in notes


def test_an_imported_server_is_followed_along_its_own_search_path(box):
    box.profile("own", [BASE])
    box.write("cwd/src/v2/python3/app.py", "")
    fields = {"command": "Python.EXE", "args": ["-m", "app"], "env": {"PYTHONPATH": "src/v2/python3"}}
    box.dshconf("mcp", "import", "own", box.write("cwd/mcp.json", {"s": fields}), status=0)
    take(box)
    append(box, "cwd/src/v2/python3/app.py")
    assert drift(box) == [("file", "changed", "./src/v2/python3/app.py")]


@pytest.mark.slow
@needs_modes
@pytest.mark.parametrize("file", ["cwd/helper.js", f"{MODULES}/plug/data.txt", "home/skills/a/notes.txt"])
def test_a_file_that_cannot_be_read_is_named(box, file):
    box.write("cwd/s.js", "require('./helper.js')")
    box.write("home/skills/a/SKILL.md", SKILL)
    package(box, "plug", code=PLUGIN)
    server(box, "node", "s.js")
    box.write("home/cordis.patch.yml", [{"insert": [{"id": "p", "name": "plug"}]}])
    box.write(file, "").chmod(0)
    humble = []
    if os.geteuid() == 0:
        setpriv = shutil.which("setpriv") or pytest.skip("root reads everything")
        humble = [setpriv, "--bounding-set=-dac_override,-dac_read_search"]
    notes = box.run([*humble, *box.command("snapshot", "own", "-o", "a.snapshot")]).stderr
    assert f"{file.rpartition('/')[2]} cannot be read" in notes
