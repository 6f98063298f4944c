"""Name the cause of a row that failed, which may lie in another plugin or in a file."""

from __future__ import annotations

import re
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import Message, joined, listing, msg, plural
from dshconf.boot.process.error_output import gist
from dshconf.composition.layers import SCOPE
from dshconf.mount.error_words import NOT_INJECTED, SERVICE_TAKEN
from dshconf.rescue.logs.entries import PACKAGE, LoggedRow
from dshconf.rescue.logs.files import in_system
from dshconf.rescue.logs.starts import LoggedStart, quote
from dshconf.rescue.logs.steps import examine, or_mend, packages_in_paths, switch_off, unlist, without_plugin
from dshconf.runtime.behaviours import BEHAVIOURS
from dshconf.runtime.roles import RENAMED_KEYS, RENAMED_PLUGINS

_NO_EXPORT = re.compile(r"module '([^']+)' does not provide an export named '([^']+)'")
_NO_MODULE = re.compile(r"Cannot find (?:package|module) '([^']+)'|cannot be resolved: (\S+)")
_IN_WHEEL = re.compile(r"imported from (?:file://)?/?(?:[A-Z]:)?[\\/]snapshot[\\/]")
_MISSING_KEY = re.compile(r"\$\.(\w+) missing required value")
_TAKEN = re.compile(r"duplicate [\w ]{0,20}(?:route|provider|adapter)|already (?:registered|declared|has an)")
_BROWSER_MODULE = re.compile(r'require\("([^"]+)"\) missed the module table')
_UNSERVED = re.compile(rf"(?:package: |client-modules: (?=\S+ (?:declares|exports|has a non|dsh\.client)))({PACKAGE})")
_TYPERT = re.compile(rf"typert-loader: (?!\d+ )({PACKAGE}) ")
_PRESET_FILE = re.compile(r"\(([^()\n]{1,300}agent\.cordis\.yml)\)")

Cause = tuple[str, Message, Message | None]  # a rule, what is wrong, and the repair if it is not another release


def explain_row(start: LoggedStart, entry: LoggedRow) -> Finding:
    is_fatal = entry.in_page or entry.preset or entry.is_required or start.did_start is False
    severity: Severity = "error" if is_fatal else "warning"
    if entry.is_dshs and entry.in_page:
        rule, message, _ = _in_page(start, entry)
        finding = start.finding(entry.at, rule, message, examine(start))
    elif entry.is_dshs:
        finding = _of_dshs_row(start, entry)
    else:
        rule, message, repair = _in_page(start, entry) if entry.in_page else _in_plugin(entry)
        is_absent = f"find package '{entry.package}'" in entry.error  # then it is no bundle that dsh has loaded
        hint = without_plugin(start, None if entry.preset else entry.row, None if is_absent else entry.package, repair)
        finding = replace(start.finding(entry.at, rule, message, hint), row=entry.row, package=entry.package)
    if entry.preset:
        effect = msg('the preset "{preset}" cannot be used', preset=quote(entry.preset))
        finding = replace(finding, message=joined([finding.message, effect], "; "))
    if finding.severity == "error":
        finding = replace(finding, severity=severity)
    return replace(finding, kills_page=entry.in_page)


def title(entry: LoggedRow) -> Message:
    if entry.row and entry.name and entry.row != entry.name:
        return msg('"{row}" ({package})', row=entry.row, package=entry.name)
    return msg('"{row}"', row=entry.label)


def _said(entry: LoggedRow) -> str:
    """The error's own words, up to its stack trace or to where Node.js repeats them."""
    lines = gist(entry.error.removeprefix("failed to import: ").partition("\n    at ")[0])
    first, *rest = lines or [""]
    return quote("\n".join([first, *(line for line in rest[:3] if line.lstrip().startswith("- "))]))


def _in_plugin(entry: LoggedRow) -> Cause:
    row, error = title(entry), entry.error
    if found := _NO_EXPORT.search(error):
        message = msg(
            '{row} imports "{name}" from {module}, which has no such export', row=row, name=found[2], module=found[1]
        )
        return rules.MISSING_EXPORT.id, message, None
    if found := _NO_MODULE.search(error):
        return _no_module(entry, quote(found[1] or found[2]))
    if "resolve.paths is not a function" in error:
        message = msg("{row} requires a path that begins with the name of a module of Node.js, and dsh throws", row=row)
        return rules.FAILED_AT_BOOT.id, message, None
    if found := SERVICE_TAKEN.search(error):
        message = msg('{row} provides the service "{name}", which another row has taken', row=row, name=found[1])
        return rules.DUPLICATE_SERVICE.id, message, msg("switch the other row off, unless that is the same plugin")
    if found := NOT_INJECTED.search(error):
        message = msg('{row} uses the service "{name}" without inject', row=row, name=found[1])
        return rules.MISSING_INJECT.id, message, None
    if "invalid config" in error:
        return rules.INVALID_CONFIG.id, _refused_config(entry), msg("correct the row's config")
    if _TAKEN.search(error):
        rule = rules.DUPLICATE_TOOL if re.search(r'\btool "', error) else rules.DUPLICATE_NAME
        message = msg("{row} wants a name that another row has taken: {error}", row=row, error=_said(entry))
        return rule.id, message, msg("switch the other row off, unless that is the same plugin")
    rule, repair = rules.FAILED_AT_BOOT, None
    if "invalid plugin, expect" in error:
        rule = rules.NOT_A_PLUGIN
    elif error.startswith("disabled expression"):
        rule, repair = rules.EXPRESSION_THROWS, msg("correct the `!!js` expression in its `disabled`")
    elif error.startswith("failed to import") and "SyntaxError" in error:
        rule = rules.INVALID_SOURCE
    if not (said := _said(entry)):
        return rule.id, msg("{row} fails, and the log does not say why", row=row), None
    return rule.id, msg("{row} fails: {error}", row=row, error=said), repair


def _no_module(entry: LoggedRow, module: str) -> Cause:
    row = title(entry)
    if module in (entry.name, entry.package):
        message = msg("{row} names a plugin that is not installed", row=row)
        return rules.MISSING_PLUGIN.id, message, msg("install the package, or correct the row's name")
    if module.startswith(SCOPE):
        message = msg("{row} imports {module}, which this dsh does not have", row=row, module=module)
        return rules.UNREACHABLE_IMPORT.id, message, None
    if re.match(r"[./\\]|\w+:", module):
        message = msg("{row} needs the file {file}, which does not exist", row=row, file=module)
        return rules.MISSING_PLUGIN.id, message, msg("build it, or install a release that has that file")
    message = msg("{row} imports {module}, which is not installed", row=row, module=module)
    return rules.UNREACHABLE_IMPORT.id, message, msg("install it again with `dsh plugin`, which brings what it needs")


def _refused_config(entry: LoggedRow) -> Message:
    return msg("the config of {row} is refused: {error}", row=title(entry), error=_said(entry))


def _in_page(start: LoggedStart, entry: LoggedRow) -> Cause:
    plugin, error = entry.label, entry.error
    found = _BROWSER_MODULE.search(error)
    in_console = {match[1]: match for _, match in start.matches(_BROWSER_MODULE)} if "see console" in error else {}
    if len(in_console) == 1:
        (found,) = in_console.values()
    if found:
        rule = "missing-browser-module"
        cause = msg("{plugin} requires {module}, which this dsh's page does not have", plugin=plugin, module=found[1])
    elif "loaded without registering" in error or "duplicate factory" in error:
        rule = "unregistered-browser-half"
        cause = msg("the script of {plugin} does not register itself once under its package's name", plugin=plugin)
    elif "bundle script" in error:
        rule, cause = "unserved-browser-half", msg("the script of {plugin} cannot be fetched", plugin=plugin)
    else:
        rule, cause = "failed-in-page", msg("{plugin} fails in the browser: {error}", plugin=plugin, error=_said(entry))
    return rule, msg("the web page does not load: {cause}", cause=cause), None


def _of_dshs_row(start: LoggedStart, entry: LoggedRow) -> Finding:
    """None of dsh's own rows is to be switched off for a fault that lies elsewhere."""
    row, error = title(entry), entry.error
    in_paths = packages_in_paths(error)
    missing = _NO_MODULE.search(error)
    if missing and _IN_WHEEL.search(error):
        message = msg("the wheel of dsh cannot start {row}, whatever the profile holds", row=row)
        if entry.row and any(entry.row in known.wheel_workarounds for known in BEHAVIOURS.values()):
            return start.finding(entry.at, rules.WHEEL_WORKAROUND.id, message, switch_off(start, entry.row))
        stops_dsh = entry.is_required or "plugin tree failed" in start.lines[entry.at].text
        hint = msg("install dsh from npm")
        return start.finding(entry.at, rules.WHEEL_WORKAROUND.id, message, hint, "error" if stops_dsh else "note")
    is_absent = missing and (missing[1] or missing[2]) in (entry.name, entry.package)
    if not is_absent and (finding := in_system(start, entry.at, error)):
        return finding
    if finding := _broken_by_plugins(start, entry, [name for name in in_paths if not name.startswith(SCOPE)]):
        return finding
    if is_absent:
        message = msg("{row} names a plugin that this dsh does not have", row=row)
        hint = msg("correct the row's name, or delete the row")
        if new_name := RENAMED_PLUGINS.get(entry.name or ""):
            hint = or_mend(start, msg("it is now called {name}; write that", name=new_name))
        return replace(start.finding(entry.at, rules.MISSING_PLUGIN.id, message, hint), row=entry.row)
    if in_paths:
        message = msg(
            "the profile has a copy of its own of {package}, and dsh's {row} fails: {error}",
            package=in_paths[0],
            row=row,
            error=_said(entry),
        )
        hint = or_mend(start, msg("remove that copy, or the plugin that depends on it"))
        return replace(start.finding(entry.at, rules.SHADOWED_PACKAGE.id, message, hint), package=in_paths[0])
    if "invalid config" in error:
        return replace(_of_config(start, entry), row=entry.row)
    rule, message, repair = _in_plugin(entry)
    hint = repair if repair and rules.rule_of(rule) is rules.EXPRESSION_THROWS else examine(start)
    return replace(start.finding(entry.at, rule, message, hint), row=entry.row)


def _broken_by_plugins(start: LoggedStart, entry: LoggedRow, in_paths: list[str]) -> Finding | None:
    rule, packages = rules.BROKEN_BY_PLUGIN.id, in_paths[:1]
    unserved = _UNSERVED.findall(entry.error) if "client-modules: " in entry.error else []
    if unserved:
        rule, packages = "unserved-browser-half", unserved
    elif named := _TYPERT.findall(entry.error):
        rule, packages = "refused-typert-manifest", named
    if not (packages := [name for name in dict.fromkeys(packages) if not name.startswith(SCOPE)]):
        return None
    message = plural(
        "{plugins} breaks dsh's {row}: {error}",
        "{plugins} break dsh's {row}: {error}",
        len(packages),
        plugins=listing(packages),
        row=entry.label,
        error=_said(entry),
    )
    if unserved and "not found" in entry.error:
        message = msg("the browser script of {plugins} is missing, so dsh has no page", plugins=listing(packages))
    hint = without_plugin(start, None, packages[0]) if len(packages) == 1 else unlist(start, *packages)
    return replace(start.finding(entry.at, rule, message, hint), package=packages[0])


def _of_config(start: LoggedStart, entry: LoggedRow) -> Finding:
    message, step = _refused_config(entry), msg("correct the row's config")
    file, missing = _PRESET_FILE.search(entry.error), _MISSING_KEY.search(entry.error)
    for (plugin, old), new in RENAMED_KEYS.items():
        if missing and (plugin, new) == (entry.name, missing[1]):
            message = msg('{row} lacks the key "{new}", which was called "{old}"', row=title(entry), new=new, old=old)
            step = msg('rename "{old}" to "{new}"', old=old, new=new)
            if file:
                step = msg('rename "{old}" to "{new}" in {file}', old=old, new=new, file=quote(file[1]))
    return start.finding(entry.at, rules.INVALID_CONFIG.id, message, or_mend(start, step))
