"""Node.js judges which file a package's `exports`, `imports` and `main` lead to."""

import itertools
import json
import os
import subprocess
from pathlib import Path

from folders import node_folder

from dshconf.plugins.entry_points import InvalidMapError, exported_file, imported_target, url_join

FILES = ("index.js", "a.js", "b.js", "lib/index.js", "lib/x.js", "lib/deep/x.js", "a b.js", "node_modules/x.js")
TARGETS = [
    *("./a.js", "a.js", "./gone.js", "./a", "./lib", "../a.js", "/a.js", "./lib/../a.js", "./a%20b.js", "./a.js?v=1"),
    *("./node_modules/x.js", "./lib/*.js", "./lib/*", "./lib//x.js", "", None, False, 1, [], {}),
    *(["a.js", "./b.js"], ["./gone.js", "./b.js"], [None, "./b.js"], [{"browser": "./a.js"}, "./b.js"], ["a.js"]),
    *({name: "./a.js", "default": "./b.js"} for name in ("import", "require", "node", "browser", "module-sync", "0")),
    {"default": "./b.js", "import": "./a.js"},
    {"import": None, "default": "./b.js"},
    {"import": [], "default": "./b.js"},
    {"import": "a.js", "default": "./b.js"},
    {"node": {"require": "./a.js"}, "default": "./b.js"},
    {"types": "./a.js"},
]
MANIFESTS = [
    {},
    *({"main": main} for main in ("a.js", "a", "./lib", "lib/", "gone.js", "", 1, None, "a b.js", "lib/x")),
    *({"exports": target, "main": "b.js"} for target in TARGETS),
    *({"exports": {key: target}} for key in (".", "./x", "./*", "./*.js", "./deep/") for target in TARGETS),
    {"exports": {".": "./a.js", "import": "./b.js"}},
    {"exports": {"./*": "./lib/*.js", "./deep/*": None, "./x": "./a.js"}},
    {"exports": {"./*": "./b.js", "./*.js": "./lib/*.js", "./*/*": "./a.js", "./x*": "./a.js"}},
]
SUBPATHS = (".", "./x", "./x.js", "./deep/x", "./a.js", "./a", "./../a")
JUDGE = """
import { readFileSync } from 'node:fs'
const loaded = []
for (const name of JSON.parse(readFileSync(0, 'utf8'))) loaded.push(await import(name).then(m => m.default, () => null))
console.log(JSON.stringify(loaded))
"""


def loaded_by_node(folder, specifiers):
    """Import each, and return the name that its file exports, or None."""
    (folder / "judge.mjs").write_text(JUDGE)
    node = node_folder() / ("node.exe" if os.name == "nt" else "node")
    done = subprocess.run([node, folder / "judge.mjs"], input=json.dumps(specifiers).encode(), capture_output=True)
    return json.loads(done.stdout)


def package(folder, manifest):
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"export default {json.dumps(name)}")
    (folder / "package.json").write_text(json.dumps(manifest | {"type": "module"}))
    return folder


def name_in(folder, file):
    return Path(file).relative_to(folder).as_posix() if file and os.path.isfile(file) else None


def test_exports_and_main_lead_where_node_goes(tmp_path):
    folders = [package(tmp_path / f"node_modules/p{number}", manifest) for number, manifest in enumerate(MANIFESTS)]
    cases = list(itertools.product(zip(folders, MANIFESTS, strict=True), SUBPATHS))
    truth = loaded_by_node(tmp_path, [folder.name + subpath[1:] for (folder, _), subpath in cases])
    assert set(truth) >= {None, *FILES[:-1]}
    for ((folder, manifest), subpath), expected in zip(cases, truth, strict=True):
        try:
            found = exported_file(folder, manifest, subpath)
        except InvalidMapError:
            found = None
        assert name_in(folder, found) == expected, (manifest, subpath)


def test_imports_lead_where_node_goes(tmp_path):
    imports = {f"#{number}/*": target for number, target in enumerate(TARGETS)}
    folder, specifiers = package(tmp_path, {"imports": imports}), [f"{key[:-1]}x" for key in (*imports, "#none/*")]
    for specifier, expected in zip(specifiers, loaded_by_node(folder, specifiers), strict=True):
        try:
            target = imported_target({"imports": imports}, specifier)
        except InvalidMapError:
            target = None
        file = url_join(folder, target) if target and target.startswith("./") else None
        assert name_in(folder, file) == expected, specifier
