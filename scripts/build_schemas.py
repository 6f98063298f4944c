"""Write the schema of each command's JSON into schemas/, from the types of the results."""

from __future__ import annotations

import ast
import inspect
import json
import pkgutil
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin, get_type_hints, is_typeddict

import dshconf
import dshconf.report
from dshconf.base.messages import Message
from dshconf.base.results import KEYS
from dshconf.explain.why.answer import STEPS
from dshconf.mount.switches import RowState
from dshconf.operations import (
    audit,
    catalog,
    check,
    checkpoints,
    edit,
    migrate,
    plugin_table,
    plugins,
    preview,
    preview_table,
    profiles,
    runtimes,
    snapshot,
    tools,
    upgrade,
)
from dshconf.report.bisect import FoundFaults
from dshconf.report.compose import Entries
from dshconf.report.doctor_result import Diagnosis
from dshconf.report.edits import EditOutcome
from dshconf.report.encoding import FILLERS
from dshconf.report.explain import Explanations
from dshconf.report.launch import DryRun, ShownWidening
from dshconf.report.layers import ShownStack
from dshconf.report.support_report import SupportPage
from dshconf.report.verify import Differences
from dshconf.review.audit.model import Topic

Schema = dict[str, Any]
FOLDER = Path(__file__).resolve().parents[1] / "schemas"

# The result of each command. If an option makes it another one, the schema requires only what both have.
RESULTS: dict[str, list[type]] = {
    "audit": [audit.Audited],
    "bisect": [FoundFaults],
    "catalog": [catalog.CatalogFile],
    "check": [dshconf.Report, check.Fixed],
    "checkpoint": [checkpoints.Taken],
    "checkpoints": [checkpoints.Checkpoints],
    "compose": [Entries],
    "diff": [dshconf.Comparison, checkpoints.Since],
    "doctor": [Diagnosis],
    "edit": [EditOutcome],
    "explain": [Explanations],
    "history": [edit.PastWrites],
    "launch": [DryRun],
    "layers": [ShownStack],
    "migrate": [migrate.Migrated],
    "new": [profiles.Created],
    "plugins": [plugins.PluginList, plugin_table.PluginsOnVersions],
    "preview": [preview.Preview],
    "preview-on": [preview_table.PackageTable],
    "profiles": [profiles.Listings],
    "report": [SupportPage],
    "runtimes": [runtimes.FetchedReleases],
    "services": [tools.Services],
    "snapshot": [snapshot.Recorded],
    "tools": [dshconf.Tools],
    "upgrade": [upgrade.Upgrade],
    "verify": [Differences],
    "why": [dshconf.Why],
}
EDITS = ("bundle", "disable", "enable", "mcp", "preset", "restore", "set", "undo", "unset")
_TITLES = {
    "preview-on": "The answer of dshconf preview --on",
    "edit": "The answer of a command that edits",
    "launch": "The answer of dshconf launch --dry-run",
}
# The definitions in common.schema.json, to which the schemas of users may refer too.
_COMMON: dict[Any, str] = {
    dshconf.Location: "location",
    dshconf.Related: "related",
    dshconf.Finding: "finding",
    dshconf.Change: "change",
    dshconf.SummaryChange: "summaryChange",
    EditOutcome: "edit",
    Literal["catalog", "source", "boot"]: "source",
    tuple[dshconf.UnverifiedRow, ...]: "unverified",
}
# The released schemas do not require these fields, so an answer that lacks one stays valid.
_LATER: dict[Any, tuple[str, ...]] = {
    dshconf.Report: ("ignored", "partial", "unverified"),
    dshconf.Tool: ("source",),
    dshconf.Tools: ("unverified",),
    dshconf.UnverifiedRow: ("preset", "origin"),
    dshconf.Why: ("source", "unverified"),
    DryRun: ("carried",),
    FoundFaults: ("failing_plugins",),
    EditOutcome: ("undecided",),
    ShownWidening: ("kind", "subject"),
    Topic: ("tools", "model", "variables"),
    profiles.Listing: ("unverified",),
}
# Where the schema says more than an annotation that the API has published.
_STRICTER: dict[tuple[type, str], Schema] = {
    (dshconf.Location, "line"): {"type": ["integer", "null"], "minimum": 1},
    (dshconf.Step, "name"): {"enum": list(STEPS)},
    (dshconf.Explanation, "state"): {"type": "string", "enum": list(get_args(RowState))},
    (dshconf.Tools, "unknown_rows"): {
        "$ref": "common.schema.json#/$defs/unverified",
        "items": {"required": ["preset", "origin"]},
    },
}
_PLAIN = {str: "string", Message: "string", Path: "string", int: "integer", bool: "boolean", NoneType: "null"}


def schemas() -> dict[str, str]:
    """Return the text of each file, by its name."""
    for module in pkgutil.iter_modules(dshconf.report.__path__):
        import_module(f"dshconf.report.{module.name}")  # for its FILLERS
    definitions = {name: _definition(kind) for kind, name in _COMMON.items()}
    found: dict[str, Schema] = {"common": {"title": "What the answers of several commands share", "$defs": definitions}}
    for name, kinds in RESULTS.items():
        forms = [_object(kind) for kind in kinds]
        required = [key for key in forms[0]["required"] if all(key in form["required"] for form in forms)]
        properties = {"format": {"const": 1}} | {
            key: each for form in forms for key, each in form["properties"].items()
        }
        found[name] = {
            "title": _TITLES.get(name, f"The answer of dshconf {name}"),
            "type": "object",
            "required": ["format", *required],
            "properties": properties,
        }
    found |= {name: {"title": f"The answer of dshconf {name}", "$ref": "edit.schema.json"} for name in EDITS}
    texts = {}
    for name, schema in found.items():
        sources = " and ".join(f"{kind.__module__}.{kind.__name__}" for kind in RESULTS.get(name, ()))
        comment = f"Generated by scripts/build_schemas.py{sources and ' from '}{sources}."
        head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": comment}
        texts[f"{name}.schema.json"] = json.dumps(head | schema, indent=2) + "\n"
    return texts


def _published(kind: Any) -> Any:
    """Return the type that stands for this one in JSON."""
    return _published(_hints(FILLERS[kind])["return"]) if kind in FILLERS else kind


def _schema(kind: Any) -> Schema:
    kind = _published(kind)
    return {"$ref": f"common.schema.json#/$defs/{_COMMON[kind]}"} if kind in _COMMON else _definition(kind)


def _definition(kind: Any) -> Schema:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if kind in _PLAIN:
        return {"type": _PLAIN[kind]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        if all(each in _PLAIN for each in arguments):
            return {"type": [_PLAIN[each] for each in arguments]}
        return {"anyOf": [_schema(each) for each in arguments]}
    if origin in (list, tuple, Sequence):
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict and get_origin(arguments[0]) is Literal:
        keys = list(get_args(arguments[0]))
        return _with_keys(arguments[0], keys, dict.fromkeys(keys, _schema(arguments[1])))
    if origin is dict:
        values = _schema(arguments[1])
        return {"type": "object", "additionalProperties": values} if values else {"type": "object"}
    if is_typeddict(kind):
        hints = get_type_hints(kind, include_extras=True)
        required = [name for name, hint in hints.items() if get_origin(hint) is Required]
        properties = {name: _description(kind, name) | _schema(hint) for name, hint in _hints(kind).items()}
        return _with_keys(kind, required, properties)
    return _object(kind)


def _object(kind: type, only: Sequence[str] = ()) -> Schema:
    required: list[str] = []
    properties: Schema = {}
    for name, key in KEYS[kind].items():
        if only and name not in only:
            continue
        hint = _hints(kind)[name]
        if (key.is_optional or key.is_inline) and NoneType in get_args(hint):
            (hint,) = (each for each in get_args(hint) if each is not NoneType)
        if key.is_inline:
            part = _object(_published(hint))
        else:
            schema = {"type": "array", "items": _object(get_args(hint)[0], key.only)} if key.only else _schema(hint)
            schema = _description(kind, name) | _STRICTER.get((kind, name), schema)
            part = {"required": [key.name or name], "properties": {key.name or name: schema}}
        required += [] if key.is_optional else part["required"]
        properties |= part["properties"]
    return _with_keys(kind, required, properties)


def _with_keys(kind: Any, always: list[str], properties: Schema) -> Schema:
    required = [key for key in always if key not in _LATER.get(kind, ())]
    return {"type": "object", "required": required, "properties": properties}


def _description(kind: type, name: str) -> Schema:
    comment = re.search(rf"(?m)^    {name}: .*  # (.*)", _source(kind))
    return {"description": comment[1]} if comment else {}


_source = cache(inspect.getsource)


@cache
def _hints(annotated: Any) -> dict[str, Any]:
    """Resolve annotations, with the names that their module imports only for type checkers."""
    module = sys.modules[annotated.__module__]
    names = dict(vars(module))
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(ast.unparse(ast.Module(node.body, [])), names)
    return get_type_hints(annotated, names)


if __name__ == "__main__":
    for file_name, text in schemas().items():
        (FOLDER / file_name).write_bytes(text.encode())
