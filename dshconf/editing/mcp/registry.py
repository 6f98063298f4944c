"""Turn the MCP registry's `server.json`, which describes packages and addresses, into the usual fields."""

from __future__ import annotations

import re

from dshconf.syntax.values import Mapping, Value, as_text, value_at

# For each kind of package: the program that runs it, and what goes between its name and its version.
_RUNNERS = {"npm": ("npx", "@"), "pypi": ("uvx", "@"), "oci": ("docker", ":"), "nuget": ("dnx", "@")}


def is_registry_entry(document: Value) -> bool:
    has_list = any(isinstance(value_at(document, key), list) for key in ("packages", "remotes"))
    return has_list and isinstance(value_at(document, "name"), str)


def registry_name(document: Mapping) -> str:
    """Return the last part of a name such as `io.github.owner/weather`, with its owner if it says too little."""
    namespace, _, name = document["name"].rpartition("/")
    if namespace and name in ("mcp", "server", "mcp-server"):
        return f"{namespace.rpartition('.')[2]}-{name}"
    return str(name)


def registry_fields(document: Mapping, inputs: Mapping) -> Mapping | None:
    """Return the first way to reach the server that dsh has. What the user must supply is added to `inputs`."""
    for package in _objects(document, "packages"):
        is_local = value_at(package, "transport", "type") == "stdio" or "transport" not in package
        if is_local and as_text(_field(package, "registryType")) in _RUNNERS and package.get("identifier"):
            return _package_fields(package, inputs)
    for remote in _objects(document, "remotes"):
        if (remote.get("type") or remote.get("transport_type")) == "streamable-http":
            url = _filled(as_text(remote.get("url")), remote, inputs)
            return {"type": "http", "url": url, "headers": _named_values(remote, "headers", inputs)}
    return None


def _package_fields(package: Mapping, inputs: Mapping) -> Mapping:
    kind, reference = _field(package, "registryType"), as_text(package["identifier"])
    runner, separator = _RUNNERS[kind]
    command = _field(package, "runtimeHint") or runner
    has_tag = kind == "oci" and ":" in reference.rpartition("/")[2]
    if package.get("version") and not has_tag:
        reference += separator + as_text(package["version"])
    env = _named_values(package, "environmentVariables", inputs)
    words = _arguments(package, "runtimeArguments", inputs)
    if command == "npx" and not {"-y", "--yes"} & set(words):
        words.insert(0, "-y")
    if kind == "oci":
        if words[:1] != ["run"]:
            words = ["run", "-i", "--rm", *words]
        for name in env:
            words += ["-e", name]
    words.append(reference)
    if command == "dnx":
        words += ["--yes", "--"]
    return {"command": [command, *words, *_arguments(package, "packageArguments", inputs)], "env": env}


def _arguments(package: Mapping, key: str, inputs: Mapping) -> list[str]:
    words = []
    for argument in _objects(package, key):
        name = as_text(argument.get("name") or _field(argument, "valueHint") or "argument")
        is_named = argument.get("type") == "named"
        is_switch = is_named and (argument.get("format") == "boolean" or key == "runtimeArguments")
        if is_switch and not {"value", "default"} & argument.keys() and not _field(argument, "valueHint"):
            if _field(argument, "isRequired") or argument.keys() <= {"type", "name", "description"}:
                words.append(name)
            continue
        value = _value(argument, name, inputs)
        if value is None:
            continue
        if is_named:
            words.append(name)
        words.append(value)
    return words


def _named_values(owner: Mapping, key: str, inputs: Mapping) -> dict[str, str]:
    values = {}
    for entry in _objects(owner, key):
        name = as_text(entry.get("name"))
        value = _value(entry, name, inputs)
        if value is not None:
            values[name] = value
    return values


def _value(entry: Mapping, name: str, inputs: Mapping) -> str | None:
    """Return the fixed value, else the default, else a placeholder if it is required."""
    for key in ("value", "default"):
        if entry.get(key) is not None:
            return _filled(as_text(entry[key]), entry, inputs)
    if _field(entry, "isRequired"):
        inputs[name] = {}
        return f"${{input:{name}}}"
    return None


def _filled(text: str, entry: Mapping, inputs: Mapping) -> str:
    """Replace each `{name}` that the entry declares as a variable."""

    def placeholder(found: re.Match[str]) -> str:
        variable = value_at(entry, "variables", found[1])
        if not isinstance(variable, dict):
            return found[0]
        inputs[found[1]] = {"default": variable.get("value", variable.get("default"))}
        return f"${{input:{found[1]}}}"

    return re.sub(r"\{([\w.-]+)\}", placeholder, text)


def _field(owner: Mapping, key: str) -> Value:
    """Earlier versions of the format spell keys in snake case."""
    return owner.get(key, owner.get(re.sub(r"[A-Z]", r"_\g<0>", key).lower()))


def _objects(owner: Mapping, key: str) -> list[Mapping]:
    items = _field(owner, key)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]
