"""Work out the models of a provider that is defined in the config of `llm-pi-ai`, and what makes one unusable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dshconf.base.findings import did_you_mean
from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.runtime.builtin_models import BuiltinModel, BuiltinModels
from dshconf.syntax.values import KeyPath, Mapping, Value, is_js, is_mapping, leaves, value_at

_APIS = ("openai-completions", "openai-responses", "anthropic-messages")
ADD_KEY = msg("add `apiKeyEnv` and set that variable; any value does for a server that needs no key")


class Flaw(NamedTuple):
    key: KeyPath  # from the provider
    message: Message
    hint: Message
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
        message = msg(
            'provider "{name}" has modelOverrides, which only a built-in provider without `models` may have', name=name
        )
        yield Flaw(("modelOverrides",), message, msg("put those keys on the entries of `models`"))
    elif not (own or stock):
        hint = did_you_mean(name, builtin.files) or msg("add `models: [{{id: NAME}}]`, with `api` and `baseURL`")
        yield Flaw((), msg('provider "{name}" is not built in, and lists no models', name=name), hint)
    for model in () if own else overrides.keys() - stock.keys():
        message = msg('provider "{name}" has no model "{model}" to override', name=name, model=model)
        hint = did_you_mean(model, stock) or msg("list it under `models`")
        yield Flaw(("modelOverrides", model), message, hint, model)
    seen: set[str] = set()
    apis = {model.api for model in stock.values()}
    for index, settings in own:
        model = settings["id"]
        if model in seen:
            message = msg('provider "{name}" lists the model "{model}" twice', name=name, model=model)
            yield Flaw(("models", index), message, msg("remove one"), model)
        elif "api" not in entry and model not in stock and len(apis) != 1:
            message = msg('provider "{name}" has no `api`, which its model "{model}" needs', name=name, model=model)
            yield Flaw((), message, msg("add `api` with {choices}", choices=listing(_APIS, "or")), model)
        elif "baseURL" not in entry and not stock:
            message = msg('provider "{name}" has no `baseURL`, which its model "{model}" needs', name=name, model=model)
            yield Flaw((), message, msg("add its server's address"), model)
        seen.add(model)


def the_providers(names: Sequence[str]) -> Message:
    return msg("the providers are {names}", names=listing(names)) if names else msg("the providers are none")


def first_flaw(config: Value, builtin: BuiltinModels) -> tuple[str, Flaw] | None:
    """Return a provider and its flaw, for where dsh refuses a whole config over one."""
    found = ((name, definition(name, entry, builtin)) for name, entry in defined_providers(config).items())
    return next(((name, read.flaws[0]) for name, read in found if read and read.flaws), None)
