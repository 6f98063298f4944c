"""Read a policy file, and refuse whatever its schema does not know."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, Location, did_you_mean
from dshconf.installation.data import data_dir
from dshconf.installation.files import Texts, read_utf8
from dshconf.messages import listing
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import KeyPath, Value, as_text, dotted, is_js, leaves, value_at

STRICT = "strict"
FORMAT = 2  # format 1 is the same without `fingerprint`
_RULE = "invalid-policy"
_BREACHES = ("required-", "forbidden-", "policy-")  # how the rules of a policy's own demands start
_KINDS = {"object": "a mapping", "array": "a list", "string": "text", "boolean": "true or false", "number": "a number"}


@dataclass(frozen=True)
class Policy:
    """A policy file that is valid against schemas/policy.schema.json."""

    file: str
    document: Document

    def at(self, *path: str | int) -> Value:
        return value_at(self.document.value, *path)

    def location(self, *path: str | int) -> Location:
        return Location(None, self.file, self.document.line_of(*path))


def strict_policy_file() -> Path:
    return data_dir("schemas") / "policies" / f"{STRICT}.yml"


def read_policy(file: Path, texts: Texts, parser: QuickJsReader | None = None) -> Policy:
    try:
        text = texts.seen[str(file)] = read_utf8(file)
        policy = Policy(str(file), read_yaml(text, parser))
    except UnreadableError as error:
        place = Location(None, str(file), error.line)
        raise refusal(_RULE, f"the policy cannot be read: {error.cause}", error.hint, place) from None
    if not isinstance(policy.at(), dict) or not policy.at():
        hint = "give it a section such as `tools:`, `values:` or `severity:`"
        raise refusal(_RULE, "a policy must be a mapping that demands something", hint, policy.location())
    faults = [
        Finding(_RULE, "error", message, hint, policy.location(*path))
        for path, message, hint in dict.fromkeys(list(_schema_faults(policy)) or _other_faults(policy))
    ]
    if faults:
        raise DshconfError(*sorted(faults, key=lambda fault: (fault.location and fault.location.line) or 0))
    return policy


_Fault = tuple[KeyPath, str, str]


def _schema_faults(policy: Policy) -> Iterator[_Fault]:
    from jsonschema import Draft202012Validator

    schema = json.loads((data_dir("schemas") / "policy.schema.json").read_bytes())
    errors = list(Draft202012Validator(schema).iter_errors(policy.at()))
    misspelt = {tuple(error.absolute_path) for error in errors if error.validator == "additionalProperties"}
    for error in errors:
        # A misspelt key also shows as a missing one.
        if error.validator not in ("required", "anyOf") or tuple(error.absolute_path) not in misspelt:
            yield from _explain(error)


def _explain(error: Any) -> Iterator[_Fault]:
    path, kind, wanted, found = tuple(error.absolute_path), error.validator, error.validator_value, error.instance
    name = dotted(path) or "a policy"
    if kind == "additionalProperties":
        known = list(error.schema["properties"])
        for key in (key for key in found if key not in known):
            yield (
                (*path, key),
                f'{name} has no key "{key}"',
                did_you_mean(key, known) or f"use {listing(known, 'or', 12)}",
            )
    elif path == ("format",):
        yield path, f"this dshconf reads policies up to format {FORMAT}", "upgrade dshconf, or correct the number"
    elif kind == "enum":
        is_key, word = "propertyNames" in error.schema_path, as_text(found)
        hint = did_you_mean(word, wanted) or f"use {listing(wanted, 'or', len(wanted))}"
        yield (*path, found) if is_key else path, f'"{word}" is not known in {name}', hint
    elif kind == "required":
        yield from ((path, f"{name} lacks `{key}`", "add it") for key in wanted if key not in found)
    elif kind == "anyOf":
        yield path, f"{name} demands nothing", f"add {listing((branch['required'][0] for branch in wanted), 'or')}"
    elif kind == "type":
        yield path, f"{name} must be {_KINDS[wanted]}", "put it in `[ ]`" if wanted == "array" else "correct it"
    else:
        yield path, f"{name} is empty", "fill it in, or remove it"


def _other_faults(policy: Policy) -> Iterator[_Fault]:
    for number, acceptance in enumerate(policy.at().get("accept", ())):
        if "fingerprint" in acceptance and policy.at("format") == 1:
            yield ("accept", number, "fingerprint"), "a policy of format 1 has no fingerprints", "write `format: 2`"
        if "fingerprint" not in acceptance and acceptance["rule"].startswith(_BREACHES):
            message = "a breach of the policy can be accepted only with its fingerprint"
            yield ("accept", number, "rule"), message, "change the demand, or let --write-policy add the entry"
    for path, value in leaves(policy.at()):
        if is_js(value):
            yield path, "a policy cannot hold `!!js`", "write the value that the expression must give"
        elif path[0] == "values" and path[2:] == ("matches",):
            try:
                re.compile(value)
            except (re.error, OverflowError, RecursionError) as error:
                yield path, f"this is not a regular expression: {error}", "correct it"
