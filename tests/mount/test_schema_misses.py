"""Our walk of a schema finds what jsonschema does, for every schema that it is used on."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from dshconf.mount.schema_misses import schema_misses
from dshconf.runtime.shipped_data import data_dir, read_schema

ODD = [None, True, False, 0, 1, -1, 1.0, 0.5, 10**30, float("inf"), float("nan"), "", "x", "a b", "中" * 300, [], {}]


def schemas():
    found = [read_schema(name) for name in ("patch", "profile-manifest", "bundle-manifest")]
    for file in sorted((data_dir("schemas") / "catalog").glob("*.json")):
        plugins = json.loads(file.read_bytes())["plugins"].values()
        found += [plugin["schema"] for plugin in plugins if plugin.get("schema")]
    return list({json.dumps(schema): schema for schema in found}.values())


def nearly_fitting(schema, root, rng):
    if rng.random() < 0.15:
        return rng.choice(ODD)
    if "$ref" in schema:
        return nearly_fitting(root["$defs"][schema["$ref"].rpartition("/")[2]], root, rng)
    if branches := schema.get("anyOf") or schema.get("allOf"):
        return nearly_fitting(rng.choice(branches), root, rng)
    if "items" in schema:
        return [nearly_fitting(schema["items"], root, rng) for _ in range(rng.randrange(3))]
    if "properties" in schema or "additionalProperties" in schema:
        inner = schema.get("properties", {}) | {"other": schema.get("additionalProperties") or {}}
        return {key: nearly_fitting(each, root, rng) for key, each in inner.items() if rng.random() < 0.6}
    bounds = [schema[key] + step for key in ("minimum", "maximum") if key in schema for step in (-1, 0, 1)]
    return rng.choice(schema.get("enum") or bounds or ODD)


def of_jsonschema(errors):
    return sorted(repr((tuple(e.absolute_path), e.validator, len(e.context))) for e in errors)


def of_ours(misses):
    return sorted(repr((miss.path, miss.keyword, sum(map(len, miss.branches)))) for miss in misses)


@pytest.mark.parametrize("seed", range(3))
def test_jsonschema_finds_the_same(seed):
    rng, fitting, failing = random.Random(seed), 0, 0
    for schema in schemas():
        for _ in range(6):
            value = nearly_fitting(schema, schema, rng)
            expected = of_jsonschema(Draft202012Validator(schema).iter_errors(value))
            assert of_ours(schema_misses(schema, value)) == expected, (schema, value)
            fitting, failing = fitting + (not expected), failing + bool(expected)
    assert min(fitting, failing) > 100
