"""What is said of a user's own plugin without a boot, held against what a boot makes of it."""

import json

import pytest
from runtimes import OLDER
from systems import SHELL_TOOL, needs_links

INJECT = "export const inject = ['tools']\n"
APPLY = """function apply(ctx) {
  const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
  ctx.tools.register({ name: 'greet', description: 'x', parameters: { type: 'object' }, output, execute() {} })
}
"""
WHOLE = f"{INJECT}export {APPLY}"


def mount(box, source, name="./p.mjs", **keys):
    box.write("home/profiles/headless/p.mjs", source)
    box.write("home/profiles/headless/helper.mjs", "")
    box.write("home/profiles/headless/node_modules/here/index.js", "")
    box.patch("headless", [{"insert": [{"id": "p", "name": name, **keys}]}])


def is_sent(box, model, **env):
    box.dsh("--profile", "headless", "hi", **model.env, **env)
    assert SHELL_TOOL in model.tools()
    return "greet" in model.tools()


@pytest.mark.boot
@pytest.mark.parametrize(
    ("source", "available", "sent"),
    [
        (f"import './helper.mjs'\nimport 'fs/promises'\nimport 'here'\n{WHOLE}", True, True),
        (f"const inject = ['tools']\n{APPLY}export{{apply, inject}}", True, True),
        (f"const deps = ['tools']\n{APPLY}export {{ apply, deps as inject }}", True, True),
        (f"const page = `${{1 ? `\nimport x from 'left-pad';\n` : ''}}`\n{WHOLE}", True, True),
        (f"// needs `gone`\nimport './gone.mjs'\n{WHOLE}", False, False),
        (f"import './helper'\n{WHOLE}", False, False),
        (f"import pad from 'left-pad'\n{WHOLE}", False, False),
        (f"const inject = ['tools']\nexport {APPLY}", False, False),
        (f"export {APPLY}", False, False),
        (INJECT + APPLY, False, False),
    ],
    ids=[
        "sound",
        "export-list",
        "renamed",
        "in-a-template",
        "no-file",
        "no-extension",
        "no-package",
        "private-inject",
        "no-inject",
        "no-export",
    ],
)
def test_a_plugin_that_cannot_load_is_never_said_to_work(box, model, source, available, sent):
    mount(box, source)
    assert box.json("why", "headless", "greet")["available"] is available
    assert len(box.json("check", "headless")["findings"]) == (not available)
    assert is_sent(box, model) is sent


@pytest.mark.boot
def test_the_row_may_inject_the_tools_service(box, model):
    mount(box, f"export {APPLY}", inject=["tools"])
    assert (box.json("why", "headless", "greet")["available"], is_sent(box, model)) == (True, True)


@pytest.mark.parametrize(("declared", "status"), [({"left-pad": "1"}, 2), ({}, 1)])
def test_a_draft_bundle_is_broken_only_if_it_does_not_declare_what_it_lacks(box, declared, status):
    files = {"index.js": f"import 'left-pad'\n{WHOLE}"}
    folder = box.bundle("elsewhere", "kit", "- insert: [{id: kit, name: kit}]", files, dependencies=declared)
    box.dshconf("check", "headless", "--with-bundle", folder, status=status)


@pytest.mark.boot
def test_every_built_in_module_of_the_runtime_can_be_imported(box):
    mount(box, "import m from 'module'\nconsole.log(JSON.stringify(m.builtinModules)); process.exit(0)")
    names = json.loads(box.dsh("--profile", "headless", "hi").stdout)
    assert len(names) > 50
    mount(box, "".join(f"import '{name}'\n" for name in names) + WHOLE)
    assert box.json("why", "headless", "greet")["available"] is True


@pytest.mark.boot
def test_a_url_with_a_query_loads_in_a_trial_boot_too(box, model):
    mount(box, WHOLE, f"{(box.home / 'profiles/headless/p.mjs').as_uri()}?v=2")
    assert is_sent(box, model)
    assert box.json("why", "headless", "greet", "--live")["available"] is True


@pytest.mark.boot
def test_expressions_see_the_home_that_was_named(box, model):
    mount(box, WHOLE, disabled={"__jsExpr": "!process.env.DSH_HOME"})
    assert box.json("why", "headless", "greet", "--home", box.home, DSH_HOME=None)["available"] is True
    box.dshconf("launch", "headless", "--home", box.home, "--", "hi", status=0, DSH_HOME=None, **model.env)
    assert "greet" in model.tools()


def test_a_preset_folder_holds_its_own_plugin(box):
    box.use(OLDER[0]).write("home/.agent-presets/mine/agent.cordis.yml", "- {id: p, name: ./p.mjs}\n")
    assert box.json("why", "web", "greet", "--preset", "mine")["available"] is False
    box.write("home/.agent-presets/mine/p.mjs", WHOLE)
    assert box.json("why", "web", "greet", "--preset", "mine")["available"] is True


@needs_links
def test_peer_dependencies_of_the_wrong_type_lend_nothing(box):
    box.write("pkg/package.json", {"name": "pkg", "main": "i.mjs", "engines": {"dsh": "*"}, "peerDependencies": True})
    box.write("pkg/i.mjs", f"import '@deepseek-ai/dsh-tools'\n{WHOLE}")
    mount(box, "", "pkg")
    (box.home / "profiles/headless/node_modules/pkg").symlink_to(box.root / "pkg", target_is_directory=True)
    assert "unreachable-import" in box.dshconf("check", "headless", status=1).stdout
