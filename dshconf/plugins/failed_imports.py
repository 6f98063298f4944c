"""Find what makes Node refuse a plugin before it runs, in its own files or in those that they import."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from dshconf.base.findings import close_matches, question
from dshconf.base.messages import EMPTY, Message, msg, quoted
from dshconf.composition.layers import SCOPE
from dshconf.plugins.core_copies import copy_holding
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.javascript.module import LARGEST_PIECE_BYTES, JsModule, StaticImport
from dshconf.plugins.javascript.syntax_errors import syntax_error
from dshconf.plugins.module_graph import ModuleGraph, Script
from dshconf.plugins.resolution import REINSTALL, Target, UnresolvedError
from dshconf.plugins.source_facts import IT, Defect, with_subject
from dshconf.syntax.document import decode


def import_defects(graph: ModuleGraph, entry: Script) -> Iterator[Defect]:
    """Walk the imports that always happen, nearest first. Of the runtime's files only the exports are read."""
    if kind := _unloadable(graph, entry):
        reason = msg("{plugin} is {file}, and Node loads no {kind}", plugin=IT, file=entry.file.name, kind=kind)
        yield Defect("invalid-source", reason, msg("build it to JavaScript"), str(entry.file), 1)
        return
    scripts, is_own = [entry], {entry: True}
    for script in scripts:
        # A dependency in CommonJS may catch any error, or be large, and tells little.
        if script.source is None or (script.format != "module" and not is_own[script]):
            continue
        module = script.module if is_own[script] else script.head
        if defect := _misread(script, module):
            yield defect
            continue
        if not module.understood:
            continue
        by_require = script.format == "commonjs"
        for request in module.requires if by_require else module.requests:
            found = graph.link(script, request.specifier, by_require=by_require)
            if problem := _problem(graph, request, found, by_require):
                reason = problem.reason
                if not is_own[script]:
                    name = _package_name(graph, script)
                    reason = with_subject(reason, name)
                    reason = msg("{plugin} depends on {package}: {reason}", plugin=IT, package=name, reason=reason)
                yield problem._replace(reason=reason, file=str(script.file), line=module.line_at(request.offset))
            if isinstance(found, Script) and found not in is_own and not found.target.is_lent:
                is_own[found] = is_own[script] and request.specifier.startswith((".", "#"))
                scripts.append(found)


def _problem(
    graph: ModuleGraph, request: StaticImport, found: Script | UnresolvedError | None, by_require: bool
) -> Defect | None:
    name = request.specifier
    if isinstance(found, UnresolvedError):
        return Defect(found.rule, found.reason, found.hint, absent=found.absent)
    if found is None or by_require:
        return None
    if found.extension == "json" and not request.has_attributes:
        reason = msg('{plugin} imports "{name}" as if it were code', plugin=IT, name=name)
        return Defect("invalid-source", reason, msg("add `with {{ type: 'json' }}` to the import"))
    if not request.has_attributes and (kind := _unloadable(graph, found)):
        reason = msg('{plugin} imports "{name}", and Node loads no {kind}', plugin=IT, name=name, kind=kind)
        return Defect("invalid-source", reason, msg("build the plugin to JavaScript"))
    return _missing_names(graph, request, found) if not graph.seems_to_export(found, request.names) else None


def _missing_names(graph: ModuleGraph, request: StaticImport, found: Script) -> Defect | None:
    runtime = graph.resolver.runtime
    names = graph.exported_names(found) if found.source is not None else None
    if names is not None:
        has_default = found.target.is_lent and runtime.is_wheel and runtime.behaviour.links_own_packages
        missing = [name for name in request.names if name not in names and not (name == "default" and has_default)]
    elif found.format == "commonjs" and found.source is not None and b"require" not in found.source:
        # Node takes the names of such a file from its text.
        wanted = (name for name in request.names if name not in ("default", "module.exports") and name.isascii())
        missing = [name for name in wanted if name.encode() not in found.source]
    else:
        return None
    if not (missing := list(dict.fromkeys(missing))):
        return None
    owner = msg("that file")
    if found.target.is_lent:
        owner = msg("dsh {version}", version=runtime.version)
    elif not request.specifier.startswith((".", "#")):
        owner = msg("the installed {package}", package=_package_name(graph, found, with_version=True))
    reason = msg(
        '{plugin} imports {names} from "{module}", which {owner} does not export',
        plugin=IT,
        names=quoted(missing),
        module=request.specifier,
        owner=owner,
    )
    is_dsh = package_of(request.specifier).startswith(SCOPE)
    guesses = [] if is_dsh and len(missing) > 1 else close_matches(missing[0], sorted(names or ()), limit=1)
    copy = _outdated_copy(graph, request, found)
    return Defect("missing-export", reason, EMPTY, guess=question(guesses), copy=copy)


def _outdated_copy(graph: ModuleGraph, request: StaticImport, found: Script) -> str:
    """Name the package if an import leads to the profile's copy of it, and dsh's own has all the names."""
    finder = graph.resolver.finder
    name = copy_holding(finder.stack, str(found.file))
    if not (name and package_of(request.specifier) == name and (lent := finder.lent(name))):
        return ""
    inside = Script(Target(lent.folder / "package.json", is_lent=True), None, "unknown")
    own = graph.link(inside, request.specifier)
    return name if isinstance(own, Script) and graph.seems_to_export(own, request.names) else ""


def _package_name(graph: ModuleGraph, script: Script, *, with_version: bool = False) -> str:
    manifests, folder = graph.resolver.manifests, script.file.parent
    while scope := manifests.scope_of(folder):
        manifest, folder = manifests.optional(scope), scope.parent
        if name := manifest.get("name"):
            return f"{name} {manifest.get('version', '')}".strip() if with_version else str(name)
    return script.file.name


def _unloadable(graph: ModuleGraph, script: Script) -> Message | None:
    """Name the kind of file that it is, if Node loads none of that kind."""
    is_installed = "node_modules" in Path(str(script.file)).parts or graph.resolver.finder.draft_at(script.file)
    if script.is_typescript and is_installed:
        return msg("TypeScript from node_modules")
    if script.declared == "not code" and script.extension not in ("wasm", "node", "json"):
        return msg(".{extension} files", extension=script.extension)
    return None


def _misread(script: Script, module: JsModule) -> Defect | None:
    """Find source that is no JavaScript, or not of the kind that Node takes the file for."""
    file, name = str(script.file), script.file.name
    if script.is_typescript:
        return None
    if not module.understood:
        source, is_small = module.source, len(module.source) <= LARGEST_PIECE_BYTES
        kinds = {"module": [True], "commonjs": [False]}.get(script.declared, [False, True]) if is_small else []
        errors = [found for is_esm in kinds if (found := syntax_error(decode(source), is_esm=is_esm))]
        if not errors or len(errors) < len(kinds):
            return None
        error, line = errors[0 if module.esm_offset is None else -1]
        reason = msg("{plugin} has a syntax error in {file}: {error}", plugin=IT, file=name, error=error)
        hint = REINSTALL if "node_modules" in Path(file).parts else msg("correct that line")
        return Defect("invalid-source", reason, hint, file, line)
    if script.declared == "commonjs" and module.esm_offset is not None:
        hint = msg('name it .mjs, or set "type": "module" in its package.json')
        reason = msg("{plugin} uses import or export in {file}, which Node takes for CommonJS", plugin=IT, file=name)
        return Defect("invalid-source", reason, hint, file, module.line_at(module.esm_offset))
    is_whole_module = script.format == "module" and module.source == script.source
    if is_whole_module and (offset := _commonjs_offset(module)) is not None:
        hint = msg("use import and export, or name it .cjs")
        reason = msg("{plugin} uses CommonJS in {file}, which Node takes for an ES module", plugin=IT, file=name)
        return Defect("invalid-source", reason, hint, file, module.line_at(offset))
    return None


def _commonjs_offset(module: JsModule) -> int | None:
    """Find a top-level use of `require`, `module` or `exports`, which an ES module must declare to have."""
    uses = [("require", request.offset) for request in module.requires]
    uses += [(name.partition(".")[0], at) for name, at in module.declared.items() if "." in name]
    for name, offset in uses:
        if name in ("require", "module", "exports") and name not in module.declared and name not in module.imports:
            # Some plugins put such a name on globalThis, here or in a file that they import.
            return None if b"global" in module.source or any(not r.names for r in module.requests) else offset
    return None
