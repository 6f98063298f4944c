"""A moved preset finds its files in their new place, and all its other values stay as typed."""

import json

import pytest
from editing_rig import dumped

BASE = "new URL('presets/m/', baseUrl).href"
UNCHANGED = [
    "`--baseUrl=${process.env.MY_API}`",
    "({ baseUrl: 'http://127.0.0.1:1' })",
    "'baseUrl' + \"baseUrl\" /* baseUrl */",
    "/baseUrl/.test(process.env?.baseUrl)",
    "['a'].map(baseUrl => baseUrl + '/')",
    "[{}].map(({ baseUrl = 1 }) => baseUrl)",
    "(() => { const baseUrl = 1; return { baseUrl } })()",
]
CHANGED = {
    "new URL('技能/', baseUrl).href": f"new URL('技能/', {BASE}).href",
    "`--baseUrl=${baseUrl}`": f"`--baseUrl=${{{BASE}}}`",
    "({ baseUrl })": f"({{ baseUrl: {BASE} }})",
    "[...baseUrl]": f"[...{BASE}]",
    "(baseUrl => baseUrl)(baseUrl)": f"(baseUrl => baseUrl)({BASE})",
    "((a = baseUrl) => a)()": f"((a = {BASE}) => a)()",
}


@pytest.mark.slow
@pytest.mark.parametrize("in_group", [False, True])
def test_only_the_variable_and_the_names_of_rows_change(box, in_group):
    box.write("home/.agent-presets/m/x.mjs", "export function apply() {}\n")
    codes = ", ".join(f"!!js {json.dumps(code, ensure_ascii=False)}" for code in [*UNCHANGED, *CHANGED])
    row = f"{{id: x, name: ./x.mjs, config: {{codes: [{codes}], out: {{name: ./out.txt}}, text: baseUrl}}}}"
    if in_group:
        row = f"{{id: g, name: 'cordis:group', group: true, config: [{row}]}}"
    box.write("home/.agent-presets/m/agent.cordis.yml", f"- {row}\n")
    box.dshconf("migrate", "web")
    moved = dumped(box, "web")["m:x"]
    assert moved["name"] == "./presets/m/x.mjs"
    assert [next(iter(code.values())) for code in moved["config"].pop("codes")] == [*UNCHANGED, *CHANGED.values()]
    assert moved["config"] == {"out": {"name": "./out.txt"}, "text": "baseUrl"}
