"""Work out the models of a provider that is defined in the config of `llm-pi-ai`, and what makes one unusable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dshconf.findings import did_you_mean
from dshconf.installation.runtime.builtin_models import BuiltinModel, BuiltinModels
from dshconf.messages import listing
from dshconf.syntax.values import KeyPath, Mapping, Value, is_js, is_mapping, leaves, value_at

_APIS = "openai-completions, openai-responses or anthropic-messages"


class Flaw(NamedTuple):
    """`key` starts at the provider, and `problem` completes 'provider "x" ...'."""

    key: KeyPath
    problem: str
    hint: str
    model: str | None = None  # None if it concerns all


class Definition(NamedTuple):
    efforts: dict[str, tuple[str, ...]]  # the reasoning efforts of each model
    flaws: tuple[Flaw, ...]
    is_builtin: bool


def defined_providers(config: Value) -> Mapping:
    providers = value_at(config, "providers")
    return providers if is_mapping(providers) else {}


def definition(name: str, entry: Value, builtin: BuiltinModels) -> Definition | None:
    """Read one entry of `providers`. None if an expression or an unknown installation leaves it in doubt."""
    entry = {key: value for key, value in entry.items() if value is not None} if isinstance(entry, dict) else {}
    listed, overrides = entry.get("models") or [], entry.get("modelOverrides") or {}
    stock = builtin.of(name)
    is_shaped = isinstance(listed, list) and isinstance(overrides, dict)
    if stock is None or not is_shaped or is_js(entry) or any(is_js(leaf) for _, leaf in leaves([listed, overrides])):
        return None
    own = [(index, model) for index, model in enumerate(listed) if isinstance(value_at(model, "id"), str)]
    models = {model["id"]: model for _, model in own} or {model: overrides.get(model) for model in stock}
    efforts = {model: _efforts(settings, stock.get(model)) for model, settings in models.items()}
    return Definition(efforts, tuple(_flaws(name, entry, own, stock, builtin)), bool(stock))


def _efforts(settings: Value, stock: BuiltinModel | None) -> tuple[str, ...]:
    declared = value_at(settings, "reasoningEfforts")
    return tuple(declared) if isinstance(declared, dict) else () if declared is False or not stock else stock.efforts


def _flaws(
    name: str, entry: Mapping, own: list[tuple[int, Mapping]], stock: dict[str, BuiltinModel], builtin: BuiltinModels
) -> Iterator[Flaw]:
    overrides = entry.get("modelOverrides") or {}
    if overrides and (own or not stock):
        problem = "has modelOverrides, which only a built-in provider without `models` may have"
        yield Flaw(("modelOverrides",), problem, "put those keys on the entries of `models`")
    elif not (own or stock):
        hint = did_you_mean(name, builtin.files) or "add `models: [{id: NAME}]`, with `api` and `baseURL`"
        yield Flaw((), "is not built in, and lists no models", hint)
    for model in () if own else overrides.keys() - stock.keys():
        hint = did_you_mean(model, stock) or "list it under `models`"
        yield Flaw(("modelOverrides", model), f'has no model "{model}" to override', hint, model)
    seen: set[str] = set()
    apis = {model.api for model in stock.values()}
    for index, settings in own:
        model = settings["id"]
        if model in seen:
            yield Flaw(("models", index), f'lists the model "{model}" twice', "remove one", model)
        elif "api" not in entry and model not in stock and len(apis) != 1:
            yield Flaw((), f'has no `api`, which its model "{model}" needs', f"add `api` with {_APIS}", model)
        elif "baseURL" not in entry and not stock:
            yield Flaw((), f'has no `baseURL`, which its model "{model}" needs', "add its server's address", model)
        seen.add(model)


def effort_hint(efforts: tuple[str, ...]) -> str:
    return f"use {listing(efforts, 'or')}, or remove the key" if efforts else "remove the key"


def first_flaw(config: Value, builtin: BuiltinModels) -> tuple[str, Flaw] | None:
    """Return a provider and its flaw, for where dsh refuses a whole config over one."""
    found = ((name, definition(name, entry, builtin)) for name, entry in defined_providers(config).items())
    return next(((name, read.flaws[0]) for name, read in found if read and read.flaws), None)
