"""Errors of a real boot whose words mislead, and the small repairs that mend them."""

import re
import shlex

import pytest

pytestmark = pytest.mark.boot

ROW = "- insert:\n    - {id: notes, name: ./notes.mjs}\n"
HANDLE = "ctx.connection.rpc.handle('/notes', async () => ({ ok: true }), { authority: 'loopback' })"


def fault(box, profile, source):
    box.write(f"home/profiles/{profile}/notes.mjs", source)
    box.patch(profile, ROW)
    (finding,) = [f for f in box.json("check", profile, "--live", status=1)["findings"] if f["severity"] != "note"]
    return finding


@pytest.mark.parametrize(
    ("profile", "source", "repair"),
    [
        ("web", f"export function apply(top) {{ top.inject(['connection'], (ctx) => {HANDLE}) }}", "connection inject"),
        ("sdk-minimal", "export function apply(ctx) { ctx.systemPrompt.variable('a', () => 'b') }", "notes inject"),
        ("sdk-minimal", "export function apply(ctx, o) { if (o.folder) return }", "notes config"),
        ("sdk-minimal", "export function apply(ctx, { folder }) {}", "notes config"),
        ("sdk-minimal", "export default class { constructor(_, o) { this.o = o; this.o['dir'] } }", "notes config"),
    ],
)
def test_the_first_remedy_is_a_repair_that_works(box, profile, source, repair):
    commands = re.findall(r"`dshconf (.*?)`", fault(box, profile, source)["hint"])
    first = next(command for command in commands if "VALUE" not in command)
    assert first.startswith(f"set {profile} {repair} ")
    box.json(*shlex.split(first), status=0)
    box.json("check", profile, "--live", status=0)


def test_no_config_is_offered_for_another_absent_value(box):
    source = "export function apply(ctx, config) { const state = {}; state.saved.folder }"
    assert "dshconf set" not in fault(box, "sdk-minimal", source)["hint"]


def test_a_required_path_that_begins_like_a_builtin_is_named(box):
    modules = "home/profiles/sdk-minimal/node_modules"
    for name, code in {"events": "", "words": "require('events/')"}.items():
        box.write(f"{modules}/{name}/package.json", f'{{"name": "{name}", "version": "1.0.0"}}')
        box.write(f"{modules}/{name}/index.js", code)
    finding = fault(box, "sdk-minimal", "import 'words'\nexport function apply() {}")
    assert 'words requires "events/"' in finding["message"]
