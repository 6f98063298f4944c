"""Small plugins, each of which tries to register one tool. `@` in a source stands for the name of that tool."""

import json

DEFINITION = (
    "{ name: '@', description: 'x', parameters: { type: 'object' }, execute() {},"
    " output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] } }"
)
REGISTER = f"ctx.tools.register({DEFINITION})"
INJECT = "export const inject = ['tools']\n"
APPLY = f"function apply(ctx, config) {{ {REGISTER} }}\n"
WHOLE = f"{INJECT}export {APPLY}"
COMMONJS = f"exports.inject = ['tools']\nexports.apply = {APPLY}"
SETTINGS, CORDIS = "'@deepseek-ai/dsh-settings'", "'@deepseek-ai/cordis'"
MANIFEST = '{"name": "x", "version": "1.0.0", "type": "module"'
FILLER = "".join(f"const text{n} = `\nimport 'gone'\n${{[{n}].map(x => x / 2)}}` /* ; */\n" for n in range(6000))


def after(head, **files):
    """A sound plugin below some imports."""
    return {"index.js": f"{head}\n{WHOLE}", **files}


def body(text, head=""):
    return {"index.js": f"{head}\n{INJECT}export function apply(ctx, config) {{\n{text}\n}}"}


def with_library(head, source, **manifest):
    library = {"name": "lib", "version": "2.0.0", "type": "module", **manifest}
    return after(head) | {"node_modules/lib/package.json": library, "node_modules/lib/index.js": source}


# Node refuses to import these, on every version.
UNIMPORTABLE = {
    "no_such_name": ("missing-export", after(f"import {{ neverExported }} from {SETTINGS}")),
    "passed_on": ("missing-export", after("import './a.js'") | {"a.js": f"export {{ nope as x }} from {SETTINGS}"}),
    "through_star": ("missing-export", after("import { nope } from './a.js'") | {"a.js": f"export * from {CORDIS}"}),
    "star_has_no_default": (
        "missing-export",
        after("import a from './a.js'") | {"a.js": "export * from './b.js'", "b.js": "export default 1"},
    ),
    "of_a_library": ("missing-export", with_library("import { b } from 'lib'", "export const a = 1")),
    "in_a_library": ("missing-export", with_library("import 'lib'", f"import {{ nope }} from {SETTINGS}")),
    "of_commonjs": ("missing-export", with_library("import { nope } from 'lib'", "exports.a = 1", type="commonjs")),
    "far_down": ("missing-export", after(f"{FILLER}import {{ nope }} from {SETTINGS}")),
    "no_such_part": ("missing-plugin", after("import '@deepseek-ai/dsh-never-made'")),
    "no_such_subpath": ("missing-plugin", after("import '@deepseek-ai/dsh-settings/nope'")),
    "no_package": ("missing-plugin", after("import pad from 'left-pad'")),
    "on_node_path": ("missing-plugin", after("import 'only-global'")),
    "library_lacks_one": ("missing-plugin", with_library("import 'lib'", "import 'left-pad'")),
    "closed_subpath": ("missing-plugin", with_library("import 'lib/index.js'", "", exports="./index.js")),
    "library_manifest": ("missing-plugin", with_library("import 'lib'", "") | {"node_modules/lib/package.json": "{"}),
    "no_extension": ("missing-plugin", after("import './a'") | {"a.js": ""}),
    "a_folder": ("missing-plugin", after("import './a'") | {"a/index.js": ""}),
    "no_private_import": ("missing-plugin", after("import '#a'")),
    "other_runtime": ("missing-plugin", after("import 'bun:sqlite'")),
    "not_built": ("missing-plugin", {"package.json": MANIFEST + ', "main": "lib/index.js"}'}),
    "bad_exports": ("missing-plugin", after("") | {"package.json": MANIFEST + ', "exports": "index.js"}'}),
    "requires_none": ("missing-plugin", {"package.json": {}, "index.js": f"const a = require('left-pad')\n{COMMONJS}"}),
    "cut_short": ("invalid-source", {"index.js": WHOLE[:-9]}),
    "typed": ("invalid-source", after("import './a.js'") | {"a.js": "export const a: string = ''"}),
    "wrong_type": ("invalid-source", after("") | {"package.json": {"type": "commonjs"}}),
    "commonjs_as_module": ("invalid-source", {"index.js": COMMONJS}),
    "typescript": ("invalid-source", {"package.json": MANIFEST + ', "main": "index.ts"}', "index.ts": WHOLE}),
    "a_style_sheet": ("invalid-source", after("import './a.css'") | {"a.css": ""}),
    "plain_json": ("invalid-source", after("import a from './package.json'")),
    "manifest_comma": ("unreadable-manifest", after("") | {"package.json": MANIFEST + ",}"}),
    "manifest_empty": ("unreadable-manifest", after("") | {"package.json": ""}),
    "manifest_type": ("unreadable-manifest", after("") | {"package.json": {"type": 1}}),
}
# Node imports these, and dsh 0.2.1 does not start them.
UNSTARTABLE = {
    "manifest_bom": ("unreadable-manifest", after("") | {"package.json": "\ufeff" + MANIFEST + "}"}),
    "manifest_inner": ("unreadable-manifest", after("") | {"package.json": MANIFEST + ', "scripts": {"a": "b",}}'}),
    "no_apply": ("not-a-plugin", {"index.js": INJECT + APPLY}),
    "old_inject": ("misread-inject", {"index.js": f"export const inject = {{ required: ['tools'] }}\nexport {APPLY}"}),
    "text_inject": ("misread-inject", {"index.js": f"export const inject = 'tools'\nexport {APPLY}"}),
    "no_inject": ("missing-inject", {"index.js": f"export {APPLY}"}),
    "ignored_inject": ("missing-inject", {"index.js": f"{INJECT}export default {APPLY}"}),
}
# These work, and their source shows the tool.
PLAIN = {
    "typeless": after("") | {"package.json": {}},
    "large": after(FILLER),
    "lent": after(f"import {{ Service, Context }} from {CORDIS}\nimport z from '@deepseek-ai/schemastery'"),
    "lent_library": after("import { load } from 'js-yaml'"),
    "late_import": after("const later = () => import('left-pad')"),
    "json": after("import a from './package.json' with { type: 'json' }"),
    "circle": after("import { a } from './a.js'") | {"a.js": "import './index.js'\nexport const { a } = { a: 1 }"},
    "odd_names": after("import { 'a b' as a, \\u540d } from './a.js'")
    | {"a.js": "const 名 = 1; export { 名, 名 as 'a b' }"},
    "self_and_private": after("import 'x/a'\nimport '#a'")
    | {
        "a.js": "",
        "package.json": MANIFEST + ', "exports": {".": "./index.js", "./a": "./a.js"}, "imports": {"#a": "./a.js"}}',
    },
    "commonjs_library": with_library("import all, { a } from 'lib'", "exports.a = 1", type="commonjs"),
    "own_require": after("import m from 'module'\nconst require = m.createRequire(import.meta.url)\nrequire('fs')"),
    "commonjs": {"package.json": {}, "index.js": f"try {{ require('left-pad') }} catch {{}}\n{COMMONJS}"},
    "requires_global": {"package.json": {}, "index.js": f"require('only-global')\n{COMMONJS}"},
    "commonjs_object": {"package.json": {}, "index.js": f"{APPLY}module.exports = {{ inject: ['tools'], apply }}"},
    "shim": {"index.js": "export * from './a.js'", "a.js": WHOLE},
    "minified": {"index.js": f"var a=['tools'],b=ctx=>{{0,{REGISTER}}};export{{a as inject,b as apply}}"},
    "default_object": {"index.js": f"{APPLY}export default {{ inject: ['tools'], apply }}"},
    "default_function": {"index.js": f"{APPLY}apply.inject = ['tools']\nexport default apply"},
    "inject_as_map": {"index.js": f"export const inject = {{ tools: null }}\nexport {APPLY}"},
    "service": {
        "index.js": f"import {{ Service }} from {CORDIS}\nexport default class extends Service {{\n"
        f"static inject = ['tools']\nconstructor(ctx) {{ super(ctx, 'notes'); {REGISTER} }} }}"
    },
    "uses_service": {"index.js": f"export const inject = ['tools', 'notes']\nexport {APPLY}"},
    "effect": body(f"ctx.on('x', () => {{ return 1 }})\nctx.effect(() => {REGISTER})"),
    "when_ready": {
        "index.js": f"export function apply(outer) {{ outer.inject(['tools'], (ctx) => {{ {REGISTER} }}) }}"
    },
    "child": {"index.js": f"{APPLY}export default (ctx) => {{ ctx.plugin({{ inject: ['tools'], apply }}) }}"},
    "helper": body("add(ctx)", "import { apply as add } from './a.js'") | {"a.js": WHOLE},
    "factory": body(
        "ctx.tools.register(make('@'))", "const make = (name) => (" + DEFINITION.replace("'@'", "name") + ")"
    ),
    "loop": body(f"const {{ tools }} = ctx\nfor (const tool of [{DEFINITION}]) tools.register(tool)"),
    "shadowed": body("const name = '@'\n" + REGISTER.replace("'@'", "name"), "export const name = 'other'"),
}
# These start, and only a boot can tell whether they have the tool. The first item says whether they do.
DOUBTFUL = {
    "switched": (False, body(f"if (config?.on) {REGISTER}")),
    "returns": (False, body(f"if (!config?.on) return\n{REGISTER}")),
    "on_an_event": (False, body(f"ctx.on('never', () => {REGISTER})")),
    "optional_service": (False, body(f"ctx.inject(['nobodys'], (ctx) => {REGISTER})")),
    "caught": (True, body(f"try {{ {REGISTER} }} catch {{}}")),
    "computed": (True, body(REGISTER.replace("'@'", "String('@')"))),
    "renamed": (True, body("let name = 'other'\nname = '@'\n" + REGISTER.replace("'@'", "name"))),
    "changed": (
        True,
        body(f"const tool = {{ ...{DEFINITION}, name: 'other' }}\ntool.name = '@'\nctx.tools.register(tool)"),
    ),
    "pushed": (True, body(f"const all = []\nall.push({DEFINITION})\nall.forEach((t) => ctx.tools.register(t))")),
    "assigned": (True, {"index.js": f"{APPLY}Object.assign(apply, {{ inject: ['tools'] }})\nexport default apply"}),
    "inject_mended": (
        True,
        {"index.js": f"export const inject = ['nobodys', 'tools']\ninject.shift()\nexport {APPLY}"},
    ),
    "by_a_library": (True, with_library("", f"export {APPLY}") | {"index.js": f"{INJECT}export * from 'lib'"}),
}


def install(box, profile, plugins):
    """Install each plugin under its name, with a row of that id."""
    for name, files in plugins.items():
        for file, content in {"package.json": MANIFEST + "}", **files}.items():
            text = content if isinstance(content, str) else json.dumps({"name": name, "version": "1.0.0", **content})
            box.write(f"home/profiles/{profile}/node_modules/{name}/{file}", text.replace("'@'", f"'{name}'").encode())
    box.patch(profile, [{"insert": [{"id": name, "name": name} for name in plugins]}])
    box.write("global/only-global/index.js", "exports.apply = () => {}")
    box.write("global/only-global/package.json", {"name": "only-global", "version": "1.0.0"})
    box.env["NODE_PATH"] = str(box.root / "global")
