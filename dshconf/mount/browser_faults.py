"""Find the faults of third-party browser halves and typert manifests, of which a boot shows little or nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, Message, msg, plural, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.loaded_page import PAGE_FAILS, UPDATE, LoadedPage, PagePlugin
from dshconf.mount.page_rows import needed_rows
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, unless
from dshconf.plugins.browser_half import BrowserHalf
from dshconf.runtime.behaviours import WEB_BUNDLE
from dshconf.runtime.roles import CLIENT_MODULES, TYPERT_LOADER


class JudgedPage(NamedTuple):
    faults: list[Finding]
    notices: list[Finding]  # of what an opened page leaves open


def judge_page(mount: Mount) -> JudgedPage:
    """Find the faults that are certain, and those that a browser showed in the mount's boot."""
    host = {m.row.name: m for m in mount.scopes[None] if m.state != "off"}
    page = LoadedPage(mount)
    found: list[Finding] = []
    notices: list[Finding] = []
    if WEB_BUNDLE in host:
        found += needed_rows(page)
    if modules := host.get(CLIENT_MODULES):
        found += _of_halves(page, modules)
        if mount.ready and mount.ready.page:
            from dshconf.mount.opened_page import OpenedPage

            opened = OpenedPage(page, mount.ready.page, found)
            found, notices = opened.findings, opened.notices
    if loader := host.get(TYPERT_LOADER):
        found += filter(None, (_typert(plugin, loader) for plugin in page.loaded))
    return JudgedPage(found, notices)


def _of_halves(page: LoadedPage, modules: Mounted) -> Iterator[Finding]:
    by_package: dict[str, list[PagePlugin]] = defaultdict(list)
    for plugin in page.loaded:
        by_package[plugin.extras.name].append(plugin)
    for plugin, *twins in by_package.values():
        if half := plugin.extras.half:
            if refused := _refused(plugin, half, twins, modules):
                yield refused
            elif half.is_for_web:
                faults = list(_in_page(plugin, half, page))
                yield from faults or _missing_exports(plugin, half, page)


def _refused(plugin: PagePlugin, half: BrowserHalf, twins: list[PagePlugin], modules: Mounted) -> Finding | None:
    """The `modules` row throws on a fault of a plugin that was imported before it, and passes over a later one."""
    key, fault = next(half.manifest_faults(), ((), EMPTY))
    step = msg("update, rebuild or reinstall the package")
    if not fault and twins and half.is_for_web:
        fault = msg(
            '"{name}" has one browser half, but the rows {rows} mount it under different names',
            name=half.name,
            rows=quoted(each.mounted.row.label for each in (plugin, *twins)),
        )
        key, step = ("dsh", "client"), msg("give the rows packages of their own")
    if not fault:
        return None
    is_spared = bool(modules.seen_in) and modules.state == "on"
    effect = msg("{row} fails on it, and dsh will not start", row=named(modules.row))
    if is_spared:
        effect = msg("the page lacks that half, and dsh exits whenever the plugin loads sooner than in the trial boot")
    elif not modules.seen_in:
        effect = unless(effect, msg("the plugin is slow to load: then the page only lacks that half"))
    file = half.folder / "package.json"
    line = plugin.mount.inputs.stack.texts.json_line(file, *key)
    finding = plugin.finding("unserved-browser-half", fault, effect, step, file, line)
    return replace(
        finding, severity="warning" if is_spared else "error", subject=modules.row.label, is_fatal=not is_spared
    )


def _typert(plugin: PagePlugin, loader: Mounted) -> Finding | None:
    if not (fault := plugin.extras.typert_fault()):
        return None
    is_fatal = plugin.mount.is_required(loader.row) and not (loader.seen_in and loader.state == "on")
    effect = msg(
        "its remote methods are not registered, and {row} fails unless the plugin is slow to load",
        row=named(loader.row),
    )
    if is_fatal:
        effect = msg("{effect}, so dsh will not start", effect=effect)
    finding = plugin.finding("refused-typert-manifest", fault.message, effect, UPDATE, fault.file, fault.line)
    return replace(finding, severity="error" if is_fatal else "warning", subject=loader.row.label, is_fatal=is_fatal)


def _in_page(plugin: PagePlugin, half: BrowserHalf, page: LoadedPage) -> Iterator[Finding]:
    """Yield the first fault that the page meets. Only a script whose outline gives cause is parsed."""
    if not (outline := half.outline):
        return
    is_plain = not outline.is_odd and outline.ids == [half.name]
    if is_plain and all(map(page.has_module, outline.requires)) and all(map(page.has_service, outline.inject)):
        return
    facts, version = half.facts, plugin.mount.inputs.stack.runtime.version
    title = msg('the browser half of "{package}"', package=half.name)

    def finding(rule: str, fault: Message, line: int, step: Message) -> Finding:
        half.keep_text()
        return plugin.finding(rule, fault, PAGE_FAILS, step, half.script, line)

    if line := facts.get("module_syntax"):
        fault = msg(
            "{half} is an ES module, where the page needs a script that calls __ModuleLoader__.load", half=title
        )
        yield finding("unregistered-browser-half", fault, line, msg("rebuild or update the package"))
    elif "ids" in facts and not page.may_register_for(half):
        fault = msg("{half} never calls __ModuleLoader__.load", half=title)
        if ids := dict(facts["ids"]):
            fault = msg("{half} registers as {ids}, not under its name", half=title, ids=quoted(ids))
        step = msg('update the package to one that registers the id "{id}"', id=half.name)
        yield finding("unregistered-browser-half", fault, min(ids.values(), default=1), step)
    elif modules := {name: line for name, line in facts.get("requires", ()) if page.lacks_module(name, half)}:
        first = next(iter(modules))
        source = page.absent.get(first.removesuffix("/client"))
        need = msg("{half} requires {modules}", half=title, modules=quoted([first] if source else modules))
        fault, step = msg("{need}, which the page of dsh {version} lacks", need=need, version=version), UPDATE
        if source:
            fault, step = page.unserved(need, source)
        yield replace(finding("missing-browser-module", fault, modules[first], step), subject=first)
    elif line := facts.get("no_plugin"):
        fault = msg("{half} has a factory that returns no plugin with an `apply` function", half=title)
        yield finding("unregistered-browser-half", fault, line, msg("update the package to one whose factory does"))
    elif services := {name: line for name, line in facts.get("inject", ()) if page.lacks_service(name, half)}:
        fault, step = page.waits(title, list(services))
        first = next(iter(services))
        yield replace(finding("missing-browser-service", fault, services[first], step), subject=first)


def _missing_exports(plugin: PagePlugin, half: BrowserHalf, page: LoadedPage) -> Iterator[Finding]:
    """Yield the names that a half uses, and that one of the page's own modules does not export."""
    if not page.shipped:
        return
    for module, exported in page.shipped.exports.items():
        names = half.uses_beyond(module, exported)
        if not names:
            continue
        half.keep_text()
        fault = msg(
            'the browser half of "{package}" uses {names}, which "{module}" does not export in dsh {version}',
            package=half.name,
            names=quoted(names),
            module=module,
            version=plugin.mount.inputs.stack.runtime.version,
        )
        effect = plural("the part of the page that uses it crashes", "the parts that use them crash", len(names))
        finding = plugin.finding("missing-browser-export", fault, effect, UPDATE, half.script, min(names.values()))
        yield replace(finding, severity="warning", subject=module)
