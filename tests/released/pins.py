"""Describes what programs rely on as flat facts, so that a release's facts can be looked for among today's.

This folder uses only the command line, `import dshconf` and files, and so holds however the modules are arranged.
"""

import dataclasses
import hashlib
import inspect
import json
import os
import re
import shutil
import sys
from pathlib import Path

import typer

import dshconf
from dshconf.cli.app import build_app

DATA = Path(__file__).resolve().parents[1] / "data" / "released"
# The released commits, oldest first. Each has a folder in DATA with the files that it stored.
RELEASES = ("30d540e", "bd472ba")
TRANSCRIPTS = DATA.parent / "transcripts"
PROMPT = "$ dshconf "
SOURCE = Path(dshconf.__file__).parent
# Programs get these from functions. Their constructors take internal types.
_NOT_CONSTRUCTED = ("IsolatedHome", "Overlay", "Profile")
_PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__len__", "__contains__", "__getitem__", "__bool__", "__str__")
# Users write these files, so a new required field would refuse what they have.
_INPUTS = ("policy", "snapshot-file", "patch", "bundle-manifest", "profile-manifest")
# Released facts that were given up on purpose, under the words of CHANGELOG.md that tell users so.
WITHDRAWN = {
    "`source` is never `remembered`": (
        "Tool.source holds remembered",
        "Why.source holds remembered",
        'plugins.plugins.[].source = "remembered"',
        'tools.tools.[].source = "remembered"',
        'why.source = "remembered"',
    ),
    "`Profile.diff` is gone": (
        "Profile.diff",
        "Profile.diff returns tuple",
        "Profile.diff returns Change",
        "Profile.diff(self)",
        "Profile.diff(new)",
        "Profile.diff requires",
    ),
}


def frozen(name):
    return json.loads((DATA / f"{name}.json").read_bytes())


def lost(released, current):
    """Each released fact that is gone or different. New ones do not count, nor do withdrawn ones."""
    found = []
    for key, fact in released.items():
        if any(key in keys for keys in WITHDRAWN.values()):
            continue
        if key not in current or not (current[key] == fact or _asks_for_less(key, fact, current[key])):
            found.append(f"{key}: was {fact!r}, is {current.get(key, 'gone')!r}")
    return found


def _asks_for_less(key, was, now):
    if str(was).startswith("positional") and str(now).startswith(f"{was}, default "):  # it has become optional
        return True
    return key.endswith(" requires") and set(re.findall(r"argument \d|[\w-]+", now)) <= set(
        re.findall(r"argument \d|[\w-]+", was)
    )


def furnish(box, release=RELEASES[0]):
    """Put the home with the profile `rich` into the box, and the files that were frozen with it."""
    shutil.copytree(DATA / "home", box.home, dirs_exist_ok=True)
    shutil.copy(DATA / release / "rich.snapshot", box.cwd)
    shutil.copy(DATA / "policy.yml", box.cwd)
    return box


def state_folder(box, kind):
    """Where the releases keep the history or checkpoints of `rich`. A user's files are found only if this stays."""
    state = {"win32": "AppData/Local", "darwin": "Library/Application Support"}.get(sys.platform, ".local/state")
    key = hashlib.sha256(os.fsencode(os.path.normcase(f"{box.home}\0rich"))).hexdigest()[:16]
    return box.root / "user" / state / "dshconf" / kind / key


def api_facts():
    facts = {}
    for name in dshconf.__all__:
        thing = getattr(dshconf, name)
        facts |= _class_facts(name, thing) if inspect.isclass(thing) else _member_facts(name, thing)
    return facts


def _class_facts(name, kind):
    facts = {name: "class", f"{name} is an exception": issubclass(kind, Exception)}
    if name not in _NOT_CONSTRUCTED:
        facts |= _signature_facts(name, kind)
    if dataclasses.is_dataclass(kind):
        facts[f"{name} is frozen"] = kind.__dataclass_params__.frozen
        facts[f"{name} compares by value"] = kind.__dataclass_params__.eq
        for field in dataclasses.fields(kind):
            facts |= _type_facts(f"{name}.{field.name} holds", field.type)
    for member, thing in inspect.getmembers_static(kind):
        if not member.startswith("_") or (member in _PROTOCOLS and inspect.isfunction(thing)):
            facts |= _member_facts(f"{name}.{member}", thing)
    return facts


def _member_facts(name, thing):
    if inspect.isfunction(thing):
        return {name: "function"} | _signature_facts(name, thing)
    getter = getattr(thing, "fget", None) or getattr(thing, "func", None)
    return {name: "attribute"} | (_type_facts(f"{name} holds", getter.__annotations__["return"]) if getter else {})


def _signature_facts(name, function):
    signature = inspect.signature(function)
    facts, required = _type_facts(f"{name} returns", signature.return_annotation), []
    for place, parameter in enumerate(signature.parameters.values()):
        fact = parameter.kind.description
        if parameter.kind != parameter.KEYWORD_ONLY and parameter.kind != parameter.VAR_KEYWORD:
            fact += f" at {place}"
        if parameter.default is not parameter.empty:
            fact += f", default {parameter.default!r}"
        elif not fact.startswith("variadic"):
            required.append(parameter.name)
        facts[f"{name}({parameter.name})"] = fact
    return facts | {f"{name} requires": " ".join(sorted(required))}


def _type_facts(subject, annotation):
    """Word by word, so that a union may gain a member."""
    return {f"{subject} {word}": True for word in re.findall(r"[\w-]+", str(annotation)) if word != "Literal"}


def command_facts(command=None, name="dshconf"):
    command = command or typer.main.get_command(build_app())
    facts, required = {name: "command"}, []
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        is_flag = getattr(parameter, "is_flag", False)
        choices = getattr(parameter.type, "choices", ())
        traits = [
            "flag" if is_flag else "choice" if choices else parameter.type.name,
            *(["repeatable"] if parameter.multiple or parameter.nargs == -1 else []),
            *([f"at least {least}"] if (least := getattr(parameter.type, "min", None)) is not None else []),
            f"default {parameter.default!r}",
        ]
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
            traits.append(f"means {parameter.opts[0]}")
        for spelling in spellings:
            facts[f"{name} {spelling}"] = ", ".join(traits)
        facts |= {f"{name} {spellings[0]} {choice}": "choice" for choice in choices}
        required += spellings[:1] if parameter.required else []
    facts[f"{name} requires"] = ", ".join(required)
    for word, inner in getattr(command, "commands", {}).items():
        facts |= command_facts(inner, f"{name} {word}")
    return facts


def schema_facts():
    facts = {}
    for file in sorted((SOURCE.parent / "schemas").glob("*.schema.json")):
        facts |= _node_facts((file.name.removesuffix(".schema.json"),), [(file, json.loads(file.read_bytes()))])
    return facts


def _forms(file, node):
    """The node, and all that it refers to or combines, each with its file."""
    if not isinstance(node, dict):
        return
    yield file, node
    if "$ref" in node:
        name, _, pointer = node["$ref"].partition("#")
        other = file.parent / name if name else file
        target = json.loads(other.read_bytes())
        for step in pointer.split("/")[1:]:
            target = target[step]
        yield from _forms(other, target)
    for inner in (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from _forms(file, inner)


def _node_facts(path, nodes):
    if path[-1] != "[]" and path.count(path[-1]) > 2:  # rows hold rows
        return {}
    forms, name = [form for node in nodes for form in _forms(*node)], ".".join(path)
    types, required, children, facts = set(), set(), {}, {}
    for file, form in forms:
        kind = form.get("type", [])
        types.update([kind] if isinstance(kind, str) else kind)
        required.update(form.get("required", ()))
        values = [form["const"]] if "const" in form else form.get("enum", ())
        facts |= {f"{name} = {json.dumps(value)}": True for value in values}
        unnamed = {"[]": form.get("items"), "*": form.get("additionalProperties"), "<key>": form.get("propertyNames")}
        for key, child in (form.get("properties", {}) | unnamed).items():
            if isinstance(child, dict) or key not in unnamed:
                children.setdefault(key, []).append((file, child))
    facts[name] = " or ".join(sorted(types)) or "any"
    if path[0] in _INPUTS and "object" in types:
        facts[f"{name} requires"] = " ".join(sorted(required))
    for key, child in children.items():
        facts |= _node_facts((*path, key), child)
        if key in required and path[0] not in _INPUTS and (field := f"{name}.{key}") in facts:
            facts[field] += ", always there"
    return facts


def answer_fields(value, path):
    """Each field of a JSON answer, with the kind of its value."""
    yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from answer_fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from answer_fields(item, f"{path}.[]")


def verdicts(findings):
    """Findings less their words: rule, severity, and the lines that they point to."""

    def place(location):
        if not (location and location["file"]) or "@deepseek-ai" in location["file"]:
            return "-"
        return "/".join(Path(location["file"]).parts[-2:]) + f":{location['line']}"

    return sorted(" ".join([f["rule"], f["severity"], place(f), *map(place, f["related"])]) for f in findings)
