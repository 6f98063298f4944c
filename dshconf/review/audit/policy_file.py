"""Read a policy file, and refuse whatever its schema does not know."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, did_you_mean
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.runtime.files import Texts, read_utf8
from dshconf.runtime.shipped_data import data_dir, read_schema
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import KeyPath, Value, as_text, dotted, is_js, leaves, value_at

STRICT = "strict"
FORMAT = 2  # format 1 is the same without `fingerprint`
_RULE = "invalid-policy"
_BREACHES = ("required-", "forbidden-", "policy-")  # how the rules of a policy's own demands start
_KINDS = {
    "object": msg("a mapping"),
    "array": msg("a list"),
    "string": msg("text"),
    "boolean": msg("true or false"),
    "number": msg("a number"),
}


@frozen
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
        message = msg("the policy cannot be read: {cause}", cause=error.cause)
        raise refusal(_RULE, message, error.hint, Location(None, str(file), error.line)) from None
    if not isinstance(policy.at(), dict) or not policy.at():
        hint = msg("give it a section such as `tools:`, `values:` or `severity:`")
        raise refusal(_RULE, msg("a policy must be a mapping that demands something"), hint, policy.location())
    faults = [
        Finding(_RULE, "error", message, hint, policy.location(*path))
        for path, message, hint in dict.fromkeys(list(_schema_faults(policy)) or _other_faults(policy))
    ]
    if faults:
        raise DshconfError(*sorted(faults, key=lambda fault: (fault.location and fault.location.line) or 0))
    return policy


_Fault = tuple[KeyPath, Message, Message]


def _schema_faults(policy: Policy) -> Iterator[_Fault]:
    from jsonschema import Draft202012Validator

    errors = list(Draft202012Validator(read_schema("policy")).iter_errors(policy.at()))
    misspelt = {tuple(error.absolute_path) for error in errors if error.validator == "additionalProperties"}
    for error in errors:
        # A misspelt key also shows as a missing one.
        if error.validator not in ("required", "anyOf") or tuple(error.absolute_path) not in misspelt:
            yield from _explain(error)


def _explain(error: Any) -> Iterator[_Fault]:
    path, kind, wanted, found = tuple(error.absolute_path), error.validator, error.validator_value, error.instance
    name = dotted(path) or msg("a policy")
    if kind == "additionalProperties":
        known = list(error.schema["properties"])
        for key in (key for key in found if key not in known):
            yield (*path, key), msg('{name} has no key "{key}"', name=name, key=key), _one_of(key, known, 12)
    elif path == ("format",):
        message = msg("this dshconf reads policies up to format {number}", number=FORMAT)
        yield path, message, msg("upgrade dshconf, or correct the number")
    elif kind == "enum":
        is_key, word = "propertyNames" in error.schema_path, as_text(found)
        message = msg('"{word}" is not known in {name}', word=word, name=name)
        yield (*path, found) if is_key else path, message, _one_of(word, wanted, len(wanted))
    elif kind == "required":
        for key in (key for key in wanted if key not in found):
            yield path, msg("{name} lacks `{key}`", name=name, key=key), msg("add it")
    elif kind == "anyOf":
        keys = listing((branch["required"][0] for branch in wanted), "or")
        yield path, msg("{name} demands nothing", name=name), msg("add {keys}", keys=keys)
    elif kind == "type":
        hint = msg("put it in `[ ]`") if wanted == "array" else msg("correct it")
        yield path, msg("{name} must be {kind}", name=name, kind=_KINDS[wanted]), hint
    else:
        yield path, msg("{name} is empty", name=name), msg("fill it in, or remove it")


def _one_of(word: str, known: list[str], limit: int) -> Message:
    return did_you_mean(word, known) or msg("use {names}", names=listing(known, "or", limit))


def _other_faults(policy: Policy) -> Iterator[_Fault]:
    for number, acceptance in enumerate(policy.at().get("accept", ())):
        if "fingerprint" in acceptance and policy.at("format") == 1:
            message = msg("a policy of format 1 has no fingerprints")
            yield ("accept", number, "fingerprint"), message, msg("write `format: 2`")
        if "fingerprint" not in acceptance and acceptance["rule"].startswith(_BREACHES):
            message = msg("a breach of the policy can be accepted only with its fingerprint")
            yield ("accept", number, "rule"), message, msg("change the demand, or let --write-policy add the entry")
    for path, value in leaves(policy.at()):
        if is_js(value):
            yield path, msg("a policy cannot hold `!!js`"), msg("write the value that the expression must give")
        elif path[0] == "values" and path[2:] == ("matches",):
            try:
                re.compile(value)
            except (re.error, OverflowError, RecursionError) as error:
                yield path, msg("this is not a regular expression: {reason}", reason=str(error)), msg("correct it")
