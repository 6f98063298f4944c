"""Read what a plugin declares: the services that it injects and provides, and the tools that it registers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from dshconf.base.messages import msg, quoted
from dshconf.composition.layers import SCOPE
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.events import EventUses
from dshconf.plugins.javascript.constants import UNDEFINED, Evaluator, External, JsCode, key_of, name_of
from dshconf.plugins.javascript.module import JsModule, parts_of
from dshconf.plugins.module_graph import ModuleGraph, Script
from dshconf.plugins.possible_registrations import PossibleRegistrations
from dshconf.plugins.source_facts import IT, Declarations, Defect
from dshconf.plugins.startup import TOOLS, Startup, callback_of
from dshconf.runtime.roles import EXTENSION_POINTS

# A search is ten times as fast if its pattern starts with a word, so these look back for what stands before that.
_CHANGES_INJECT = re.compile(rb"inject(?:\.(?:push|unshift|splice|pop|shift)\b|\[[^\]]{0,99}\]\s*=[^=])")
_INJECT_DECORATOR = re.compile(rb"Inject(?<!\wInject)\(")
_SETS_INJECT = re.compile(
    rb"""inject(?:(?<=\.inject)\s*(?:\?\?|\|\|)?=(?!=|\s*void 0|\s*exports\.)|(?<=["']inject)["']\s*[,\]])"""
)
_QUOTED_NAME = re.compile(rb"""["'`]([A-Za-z][\w.-]{0,63})(?=["'`])""")
_GUARDS_TOOLS = re.compile(rb"""tools(?<!\wtools)["'`]?\)?\??\.(?:guard|restrict)(?:\?\.)?\(""")
_BEFORE_A_CALL = re.compile(rb"""tools/pre-execute(?<=["'`]tools/pre-execute)["'`]""")
_REFUSES_A_CALL = re.compile(rb"""["'`](?:deny|ask)["'`]""")


class PluginReader:
    def __init__(self, graph: ModuleGraph, entry: Script) -> None:
        self.graph, self.entry = graph, entry
        self._scripts = {entry.module: entry}
        self.evaluator = self._new_evaluator()
        self.plugin = self._plugin()
        self.callback = callback_of(self.evaluator, self.plugin)
        self.written_inject = self.evaluator.member(self.plugin, "inject")

    def _new_evaluator(self) -> Evaluator:
        return Evaluator(self._follow, lambda name: re.fullmatch(r"(?:\w+\.)?defineTool[\d$]*", name) is not None)

    def _follow(self, module: JsModule, specifier: str, *, into_dsh: bool = False) -> JsModule | None:
        """Follow an import to the plugin's own files, and to other packages that are made for dsh."""
        if specifier.startswith(SCOPE) and not into_dsh:
            return None
        found = self.graph.follow(self._scripts[module], specifier)
        if found is None or not (into_dsh or specifier.startswith((".", "#")) or self._is_made_for_dsh(found)):
            return None
        self._scripts[found.module] = found
        return found.module if found.source is not None else None

    def _is_made_for_dsh(self, script: Script) -> bool:
        manifests = self.graph.resolver.manifests
        manifest = manifests.optional(manifests.scope_of(script.file.parent))
        return "dsh" in manifest or SCOPE in str([manifest.get("dependencies"), manifest.get("peerDependencies")])

    def _inside(self, external: External) -> object:
        module = self._follow(external.importer, external.specifier, into_dsh=True)
        return self.evaluator.member(module, external.name)

    def _plugin(self) -> object:
        """dsh takes the default export if there is one, and else the module."""
        if self.entry.source is None:
            return None
        default = self.evaluator.member(self.entry.module, "default")
        return self.entry.module if default is UNDEFINED or self._is_plain_commonjs else default

    @property
    def _is_plain_commonjs(self) -> bool:
        declared = self.entry.module.declared
        return self.entry.format == "commonjs" and not declared.keys() & {"module.exports", "exports.default"}

    @cached_property
    def _own(self) -> list[Script | None]:
        """Its files, and those of the packages made for dsh that they import."""
        own = list(self.graph.own_scripts(self.entry))
        helpers = [
            found
            for script in filter(None, own)
            for specifier in (request.specifier for request in script.module.requests)
            if not specifier.startswith((".", "#", SCOPE))
            if (found := self.graph.follow(script, specifier)) and self._is_made_for_dsh(found)
        ]
        own = list(self.graph.own_scripts(self.entry, *helpers))
        self._scripts.update((script.module, script) for script in own if script)
        return own

    @cached_property
    def inject(self) -> list[str] | None:
        """The services that dsh makes the plugin wait for, or None if that is not certain."""
        written = self.written_inject
        if self._may_change_inject:
            return None
        if isinstance(written, JsCode) and written.node.type == "object":
            keys = [key_of(member) for member in parts_of(written.node)]
            return keys if all(keys) else None
        names = [] if written is UNDEFINED else written
        return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else None

    @cached_property
    def _may_change_inject(self) -> bool:
        holders = [value for value in (self.plugin, self.callback, self.written_inject) if isinstance(value, JsCode)]
        names = [re.escape(name.encode()) for holder in holders if (name := name_of(holder.node))]
        for module in {self.entry.module, *(holder.place.module for holder in holders)}:
            plain = sum(name.endswith(".inject") for name in module.declared)
            if _CHANGES_INJECT.search(module.source) or _INJECT_DECORATOR.search(module.source):
                return True
            if len(_SETS_INJECT.findall(module.source)) > plain:
                return True
            if plain and self.written_inject is UNDEFINED:
                return True
            for function in (b"assign", b"defineProperties"):
                if any(re.search(rb"%b\(\s*%b\b" % (function, name), module.source) for name in names):
                    return True
        return False

    @cached_property
    def _startup(self) -> Startup:
        startup = Startup(self.evaluator, self.inject or ())
        if self.entry.is_understood and self.inject is not None:
            startup.start(self.callback, startup.context)
        # The walk may have come upon a function that is not understood.
        return startup if self.entry.is_understood else Startup(self.evaluator, ())

    def declarations(self) -> Declarations:
        if self.entry.source is None:
            return Declarations()
        startup, own = self._startup, self._own
        scripts = [script for script in own if script]
        sources = [script.module.source for script in scripts]
        seen = PossibleRegistrations(self._new_evaluator(), self._inside)
        events = EventUses(self._new_evaluator())
        for script in scripts:
            seen.add(script.module)
            events.add(script.module, str(script.file))
            script.forget_trees()
        specifiers = {specifier for script in scripts for specifier in script.module.specifiers}
        packages = sorted({package_of(name) for name in specifiers if name and not name.startswith((".", "#"))})
        is_known = isinstance(self.callback, JsCode)
        is_whole = is_known and not seen.mounts_others and all(script and script.is_understood for script in own)
        inject = self.inject if is_known and self.entry.is_understood else None
        # A library may be handed the context, and register the tools for which the plugin injects the service.
        has_library = any(not name.startswith(("node:", SCOPE)) for name in packages)
        may_delegate = has_library and TOOLS in (inject or ()) and not startup.tools
        words = {word for source in sources for word in _QUOTED_NAME.findall(source)}
        possible = dict.fromkeys([*filter(None, seen.registered), *seen.defined])
        services = [name for name in dict.fromkeys(seen.services) if name not in startup.provides]
        return Declarations(
            inject=inject,
            provides=list(startup.provides),
            tools=list(startup.tools),
            late_tools=[name for name, context in startup.tools.items() if not context.is_own],
            possible_tools=[name for name in possible if name not in startup.tools],
            possible_services=services if is_whole and not seen.names_any_service else None,
            hides_tools=not is_whole or may_delegate or any(name not in startup.tools for name in seen.registered),
            packages=packages,
            words=sorted(word.decode() for word in words) if is_whole else None,
            extends=list(_extension_points(sources)),
            guards_tools=_guards_tools(sources),
            events=events.found,
        )

    def defects(self) -> Iterator[Defect]:
        """Yield the faults with which the plugin is imported, and yet never starts."""
        entry, written = self.entry, self.written_inject
        if not entry.is_understood:
            return
        names = self.graph.exported_names(entry)
        if names is not None and not names & {"apply", "default"}:
            hint = msg("export a function `apply(ctx)`; a bundle that is only configuration needs no row for itself")
            reason = msg("{plugin} exports neither `apply` nor a default", plugin=IT)
            yield Defect("not-a-plugin", reason, hint, str(entry.file))
        if not isinstance(self.callback, JsCode) or self._may_change_inject:
            return
        if isinstance(written, str) and written:
            hint = msg("make it a list: ['{service}']", service=written)
            reason = msg("{plugin} has a text as its `inject`, on which it fails", plugin=IT)
            yield Defect("misread-inject", reason, hint, *self._inject_line)
        elif isinstance(written, JsCode) and (keys := [k for k in self.inject or () if k in ("required", "optional")]):
            reason = msg(
                "{plugin} has an `inject` with the keys {keys}, which dsh takes for services that it must wait for",
                plugin=IT,
                keys=quoted(keys),
            )
            hint = msg("make `inject` a list of the required services, and get the others with ctx.get()")
            yield Defect("misread-inject", reason, hint, *self._inject_line)
        elif self.inject is not None and (call := self._startup.uninjected):
            script = self._scripts[call.place.module]
            offset = max(0, script.module.source.find(call.node.text or b""))
            if self.plugin is not entry.module and "inject" in entry.module.exports and written is UNDEFINED:
                reason = msg(
                    "{plugin} exports `inject` beside a default export, where dsh ignores it, "
                    "and so fails at ctx.tools",
                    plugin=IT,
                )
                hint = msg("put `inject` on the default export, or export `apply` by name")
                yield Defect("missing-inject", reason, hint, *self._inject_line)
            else:
                hint = msg("add 'tools' to the plugin's exported `inject`, or to an `inject` list of the row")
                reason = msg("{plugin} uses ctx.tools without injecting it, and so fails", plugin=IT)
                yield Defect("missing-inject", reason, hint, str(script.file), script.module.line_at(offset))

    @property
    def _inject_line(self) -> tuple[str, int]:
        holder = self.written_inject if isinstance(self.written_inject, JsCode) else self.plugin
        is_elsewhere = isinstance(holder, JsCode) and "inject" not in self.entry.module.declared
        script = self._scripts[holder.place.module] if isinstance(holder, JsCode) and is_elsewhere else self.entry
        found = re.search(rb"\binject\s*[=:]", script.module.source)
        return str(script.file), script.module.line_at(found.start() if found else 0)


def _extension_points(sources: list[bytes]) -> Iterator[str]:
    for kind, (_, *marks) in EXTENSION_POINTS.items():
        if any(mark.encode() in source for source in sources for mark in marks):
            yield kind


def _guards_tools(sources: list[bytes]) -> bool:
    """Tell whether a plugin guards tools. One that is told of each call, and never refuses it, only watches."""

    def has(pattern: re.Pattern[bytes]) -> bool:
        return any(pattern.search(source) for source in sources)

    return has(_GUARDS_TOOLS) or (has(_BEFORE_A_CALL) and has(_REFUSES_A_CALL))
