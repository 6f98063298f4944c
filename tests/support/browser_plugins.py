"""Small plugins with a browser half, in the forms that people and bundlers write."""

import json
import os
import shutil

import pytest
from folders import unpacked
from sandbox import BASE

from dshconf.boot.browser import find_browser
from dshconf.fs.machine import Machine

ID, MODULE, SERVICE = "unregistered-browser-half", "missing-browser-module", "missing-browser-service"
UNSERVED, TYPERT = "unserved-browser-half", "refused-typert-manifest"
CJS = "var module = { exports: {} }; var exports = module.exports; "
ESBUILD = (
    CJS
    + """var __defProp = Object.defineProperty;
    var __export = (to, all) => { for (var name in all) __defProp(to, name, { get: all[name], enumerable: true }) };
    var __toCommonJS = (mod) => Object.create(mod, { "__esModule": { value: true } });
    var index_exports = {}; __export(index_exports, { apply: () => apply, inject: () => inject });
    module.exports = __toCommonJS(index_exports); var inject = ["slots", "gone"]; function apply() {}
    return module.exports"""
)


def script(body, id="NAME"):
    return f"window.__ModuleLoader__.load({{\n  id: '{id}',\n  factory: (require) => {{\n{body}\n}} }})\n"


def waits(*services):
    return script(f"return {{ inject: {list(services)}, apply() {{}} }}")


def runs(statements):
    return script(f"{statements}; return {{ apply() {{}} }}")


# By package: its script, and the rule that it breaks.
HALVES = {
    "other-id": (script("return { apply() {} }", "former-name"), ID),
    "no-call": ("console.log('hello')", ID),
    "es-module": ("export function apply() {}", ID),
    "removed-module": (runs("const { x } = require('@deepseek-ai/dsh-client-runtime/client')"), MODULE),
    "node-module": (runs("var fs = Object(require('node:fs'), 1)"), MODULE),
    "removed-service": (waits("slots", "settingsScope"), SERVICE),
    "same-removed-service": (script("return { inject: ['settingsScope'], apply(c) { c.provide('x', 1) } }"), SERVICE),
    "host-service": (waits("tools"), SERVICE),
    "remote-service": (waits("remote.gone"), SERVICE),
    "object-inject": (script("return { inject: { required: ['slots'] }, apply() {} }"), SERVICE),
    "default-export": (script("return { default: { inject: ['gone'], apply() {} } }"), SERVICE),
    "esbuild": (script(ESBUILD), SERVICE),
    "rolldown": (
        script(
            CJS + "const inject = ['gone']; exports.apply = () => {}; exports.inject = inject; return module.exports"
        ),
        SERVICE,
    ),
    "minified": (
        "window.__ModuleLoader__.load({id:`NAME`,factory:e=>{var t={exports:{}},n=t.exports;"
        "Object.defineProperty(n,Symbol.toStringTag,{value:`Module`});let r=e(`react`),c=`a\\n.module{}`+1;"
        "return n.apply=()=>{},n.inject=[`gone`],t.exports}});",
        SERVICE,
    ),
    "sound": (
        script("require('react'); require('zod'); return { inject: ['loader', 'remote.settings'], apply() {} }"),
        None,
    ),
    "id-with-suffix": (script("return { apply() {} }", "NAME/client"), None),
    "computed-id": (
        "__ModuleLoader__.load({ id: ['computed', 'id'].join('-'), factory: () => ({ apply() {} }) })",
        None,
    ),
    "uses-halves": (runs("require('sound/client'); require('@deepseek-ai/dsh-api-gateway/client')"), None),
    "guarded-require": (
        runs("try { require('vue') } catch {}; if (window.vue) require('vue'); const f = () => require('vue')"),
        None,
    ),
    "early-return": (runs("if (!window.vue) return { apply() {} }; require('vue')"), None),
    "own-require": (
        runs("if (!window.vue) require = () => 1; require('vue'); ((require) => require('vue'))(String)"),
        None,
    ),
    "shim": (runs("") + script("return {}", "old-library"), None),
    "uses-shim": (runs("require('old-library')"), None),
    "provider": (script("const NOTES = 'notes'; return { apply(ctx) { ctx.provide(NOTES, {}) } }"), None),
    "uses-provider": (waits("notes"), None),
    "optional-service": (script("return { apply(ctx) { ctx.plugin({ inject: ['gone'], apply() {} }) } }"), None),
    "trimmed-inject": (
        script("const inject = ['gone']; if (!window.old) inject.pop(); return { inject, apply() {} }"),
        None,
    ),
    "replaced-inject": (
        script(
            CJS
            + "exports.inject = ['gone']; exports.apply = () => {};"
            + "if (!window.old) exports.inject = []; return exports"
        ),
        None,
    ),
}


def install(box, halves, profile="web", client=None, files=(), **fields):
    """Install and list a package for each script. One that is None has no file."""
    for name, source in halves.items():
        dsh = {"bundle": {"patch": "cordis.patch.yml"}, "client": {"platform": "web"} if client is None else client}
        manifest = {"dsh": dsh, "exports": {".": "./index.js", "./client": "./client.js"}} | fields
        own = {"index.js": "export function apply() {}", **dict(files)}
        own |= {} if source is None else {"client.js": source.replace("NAME", name)}
        box.bundle(profile, name, f"- insert:\n    - {{id: {name}, name: {name}}}\n", own, **manifest)
    app = "@deepseek-ai/dsh-web-app" if profile == "web" else "@deepseek-ai/dsh-sdk-app"
    box.profile(profile, [BASE, app, *halves])


def loads_after(box, name, *packages):
    """Have the page wait for the scripts of these packages before it runs an installed half."""
    file = box.home / "profiles/web/node_modules" / name / "package.json"
    manifest = json.loads(file.read_bytes())
    manifest["dsh"]["client"]["inject"] = list(packages)
    box.write(file, manifest)


def with_browser(box):
    """Let the trials of a sandbox open the page, and return the browser. CI must have one."""
    program, _ = find_browser(Machine.current())
    if not program:
        (pytest.fail if os.environ.get("DSHCONF_TESTS_NEED_BROWSER") else pytest.skip)("no browser is installed")
    box.env["DSHCONF_BROWSER"] = program
    return program


def mend_wheel(box):
    """Give the profile the two packages without which the wheel's page never finishes loading."""
    for name in ("dsh-api-workspace-controller", "dsh-host-directory-picker"):
        source = next(unpacked().glob(f"@deepseek-ai/dsh/**/@deepseek-ai/{name}"))
        shutil.copytree(source, box.home / "profiles/web/node_modules/@deepseek-ai" / name)
