"""Generate twenty working plugins of the size that real ones have, for the benchmark.

Each has about 400 kB of code for dsh, in one bundled file or in twenty, five tools, and a browser half of 200 kB.
"""

from __future__ import annotations

import json
from pathlib import Path

PLUGINS, PARTS, TOOLS = 20, 20, 5
_FUNCTION = """\
function summarize_{key}(entries, {{ limit = 20, kind = "kind-{key}" }} = {{}}) {{
  const found = new Map();
  for (const entry of entries.filter((each) => each.kind === kind && !each.hidden)) {{
    const name = `${{entry.folder ?? "."}}/${{entry.name.replace(/\\s+/g, "-")}}`;
    if (found.size >= limit) throw new RangeError("too many entries: " + name);
    found.set(name, {{ ...entry, size: entry.parts.reduce((sum, part) => sum + part.length, 0) }});
  }}
  return [...found.values()].sort((a, b) => b.size - a.size);
}}
"""
_TOOL = """\
  ctx.tools.register(defineTool({{
    name: "{name}",
    description: "Count the entries.",
    parameters: {{}},
    output: {{ schema: {{ type: "string" }}, render: (_, text) => [{{ type: "text", text }}] }},
    execute: async () => String(part0[0]([]).length),
  }}));
"""


def _part(number: int) -> str:
    """Write about 20 kB of functions, and a list that holds them."""
    keys = [f"{number}_{index}" for index in range(38)]
    listed = ", ".join(f"summarize_{key}" for key in keys)
    return "".join(_FUNCTION.format(key=key) for key in keys) + f"const part{number} = [{listed}];\n"


def _files(name: str, is_bundled: bool, is_gated: bool) -> dict[str, str]:
    parts = {f"part{n}.js": f"// {name}\n{_part(n)}export {{ part{n} }};\n" for n in range(PARTS)}
    imports = (f'import {{ part{n} }} from "./part{n}.js";\n' for n in range(PARTS))
    tools = "".join(_TOOL.format(name=f"{name}_{n}".replace("-", "_")) for n in range(TOOLS))
    manifest = {
        "name": name,
        "version": "1.0.0",
        "type": "module",
        "exports": {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"},
        "dsh": {"bundle": {"patch": "cordis.patch.yml"}, "client": {"platform": "web"}},
    }
    if is_gated:
        manifest["engines"] = {"dsh": "<0.2.0-0"}
    half = "".join(map(_part, range(PARTS // 2))) + 'require("react");\nreturn { inject: ["slots"], apply() {} };\n'
    return ({} if is_bundled else parts) | {
        "package.json": json.dumps(manifest),
        "cordis.patch.yml": f"- insert:\n    - id: {name}\n      name: {name}\n",
        "index.js": 'import { defineTool } from "@deepseek-ai/dsh-tools";\n'
        + "".join(map(_part, range(PARTS)) if is_bundled else imports)
        + f'export const inject = ["tools"];\nexport function apply(ctx) {{\n{tools}}}\n',
        "client.js": f'window.__ModuleLoader__.load({{ id: "{name}", factory: (require) => {{\n{half}}} }});\n',
    }


def install(home: Path, profile: str, app_bundle: str, more_files: int = 0, gated: int = 0) -> None:
    """Create a profile that lists the plugins, each with `more_files` small ones. So many are `gated`."""
    folder, names = home / "profiles" / profile, [f"large-{number}" for number in range(PLUGINS)]
    for number, name in enumerate(names):
        (package := folder / "node_modules" / name).mkdir(parents=True)
        for file, text in _files(name, is_bundled=number % 2 == 0, is_gated=number < gated).items():
            (package / file).write_text(text, encoding="utf-8")
        for index in range(more_files):
            (package / f"unused{index}.js").write_text(f"export default {index};\n", encoding="utf-8")
    manifest = {
        "name": f"dsh-profile-{profile}",
        "version": "1.0.0",
        "dependencies": dict.fromkeys(names, "1.0.0"),
        "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", app_bundle, *names]}},
    }
    (folder / "package.json").write_text(json.dumps(manifest), encoding="utf-8")
