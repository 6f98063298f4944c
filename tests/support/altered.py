"""Real runtimes with another number or another rule, made by changing a copy."""

import json
import mmap
import os
import shutil
from functools import cache

from folders import npm_install, unpacked
from runtimes import CURRENT, installed, wheel

from dshconf.runtime.archives.executable import Executable

BOOT, LOADER = "@deepseek-ai/dsh-app-boot/lib/index.js", "@deepseek-ai/cordis-plugin-loader/lib/index.js"
# The place at which a patch writes a key of its row, with the line before it, whose room a changed rule needs.
WRITE = 'if (key === "id") continue;\n\t\t\ttarget[key] = value;'


def replaced(folder, version, *changes):
    """Copy a wheel's executable into `folder`, and in each named file of it replace a text by one no longer."""
    original = wheel(version)
    folder.mkdir(exist_ok=True)
    for entry in original.parent.iterdir():
        if entry != original:
            (shutil.copytree if entry.is_dir() else shutil.copy)(entry, folder / entry.name)
    copy, archive = shutil.copy(original, folder / original.name), Executable(original)
    with open(copy, "r+b") as handle, mmap.mmap(handle.fileno(), 0) as data:
        for name, old, new in changes:
            text = archive.read(min((inner for inner in archive.files if inner.endswith(f"/{name}")), key=len))
            assert len(new) <= len(old) and old.encode() in text
            start = data.rfind(text)
            data[start : start + len(text)] = text.replace(old.encode(), new.ljust(len(old)).encode())
    return copy


def renumbered(folder, version, number):
    old = f'"version": "{version.replace("rc", "-rc.")}"'
    manifests = ("@deepseek-ai/dsh/package.json", "@deepseek-ai/dsh-app-boot/package.json")
    return replaced(folder, version, *((name, old, f'"version": "{number}"') for name in manifests))


def edited(folder, *changes):
    """Copy the current dsh as a folder, with texts replaced. Returns its node_modules."""
    modules = folder / "node_modules"
    shutil.copytree(unpacked(), modules, copy_function=_link_or_copy, dirs_exist_ok=True)
    for name, old, new in changes:
        text = (file := modules / name).read_text(encoding="utf-8")
        assert old in text, (name, old)
        file.unlink()
        file.write_text(text.replace(old, new), encoding="utf-8", newline="")
    return modules


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def yaml_from_npm():
    return npm_install("yaml", "2.8.1") / "yaml"


# What the makers' upgrade guides announce. No release with these could be installed, so they are written in by hand.
_CORE_YAML = """import * as core from "yaml";
const yaml = {
  Type: class {}, JSON_SCHEMA: { extend() {} }, YAMLException: core.YAMLError,
  tags: [{ tag: "tag:yaml.org,2002:js", resolve: (source) => ({ __jsExpr: source }) }],
  load(text) {
    const document = core.parseDocument(text, { customTags: yaml.tags, logLevel: "error" });
    for (const problem of [...document.errors, ...document.warnings]) throw problem;
    return document.toJS();
  },
  dump: (value) => core.stringify(value, { aliasDuplicateObjects: false }),
};"""
_REINDEX = """const forget = (rows) => rows.forEach((row) => {
  if (entryMap.get(row.id) === row) entryMap.delete(row.id);
  if (row.group && Array.isArray(row.config)) forget(row.config);
});
if (key === "config" && target.group && Array.isArray(target.config)) forget(target.config);
target[key] = value;
if (key === "config" && target.group && Array.isArray(value)) buildMap(value);"""
_GATE = "const issue = evaluatePluginCompatibility(bundleManifest, exemptions);"
_PLATFORMS = 'if (bundle.platforms && !bundle.platforms.includes(process.platform)) throw new Error("other system");'
_INIT = "\tasync _init() {\n"
_VALIDATE = """const given = this.options.disabled ?? false;
if (typeof given !== "boolean" && !isJsExpr(given)) throw new TypeError("invalid entry options");
"""
_TEMPLATES = "const PROFILE_TEMPLATES = {"


@cache
def coming():
    """The node_modules folder of a dsh that calls itself 0.3.0, and has the changes that are announced."""

    def build(folder):
        old = f'"version": "{CURRENT.replace("rc", "-rc.")}"'
        modules = edited(
            folder,
            *((f"@deepseek-ai/{name}/package.json", old, '"version": "0.3.0"') for name in ("dsh", "dsh-app-boot")),
            (BOOT, 'import * as yaml from "js-yaml";', _CORE_YAML),
            (BOOT, WRITE, _REINDEX),
            (BOOT, _GATE, _PLATFORMS + _GATE),
            (BOOT, _TEMPLATES, f'{_TEMPLATES}\n"sdk-preset": {{ bundles: {json.dumps(SDK_PRESET)} }},'),
            (LOADER, _INIT, _INIT + _VALIDATE),
        )
        shutil.rmtree(modules / "yaml")
        shutil.copytree(yaml_from_npm(), modules / "yaml")

    return installed("coming-0.3.0", build) / "node_modules"


_PROXIES = "const HOME_LAYER_PROXY_NAMES ="
_ENDPOINTS = 'new Set(["DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL"])'


def allowing_endpoints(constant="HOME_LAYER_ENDPOINT_NAMES"):
    """The changes for `edited` after which the home's .env may set the endpoints, listed in this constant."""
    return [
        (BOOT, _PROXIES, f"const {constant} = {_ENDPOINTS};\n{_PROXIES}"),
        (BOOT, "if (isHome && proxyName)", f"if (isHome && (proxyName || {constant}.has(name)))"),
    ]


def checking_platforms(*valid):
    """The change for `edited` after which a bundle must name this system, and only `valid` ones."""
    check = f"""if (bundle.platforms) {{
      const here = [process.platform];
      const kernel = process.getBuiltinModule("os").release();
      if (process.env.WSL_DISTRO_NAME || process.env.WSL_INTEROP || /microsoft/i.test(kernel)) here.push("wsl");
      if (bundle.platforms.some((name) => !{json.dumps(valid)}.includes(name))) throw new Error("no such system");
      if (!here.some((name) => bundle.platforms.includes(name))) throw new Error("other system");
    }}"""
    return BOOT, _GATE, check + _GATE


SDK_PRESET = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]
