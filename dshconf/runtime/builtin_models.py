"""The providers and models that `llm-pi-ai` knows by name, read from the installation's own lists."""

from __future__ import annotations

import json
from dataclasses import field
from functools import cached_property

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.runtime.files import File, list_dir, read_bytes
from dshconf.runtime.installation import Runtime
from dshconf.runtime.roles import MODEL_LIBRARY, MODEL_ROUTER
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import Mapping

_USUAL_EFFORTS, _HIGHEST_EFFORTS = ("off", "minimal", "low", "medium", "high"), ("xhigh", "max")


class BuiltinModel(NamedTuple):
    api: str
    url: str
    efforts: tuple[str, ...]  # none if it does not reason


@frozen(eq=False)
class BuiltinModels:
    runtime: Runtime
    _read: dict[str, dict[str, BuiltinModel] | None] = field(default_factory=dict)

    @cached_property
    def files(self) -> dict[str, File]:
        """Map each provider to its list. Empty if this installation keeps them in another way."""
        library = self.runtime.dependency(MODEL_ROUTER, MODEL_LIBRARY)
        files = list_dir(library / "dist" / "providers" / "data") if library else []
        return {file.name.removesuffix(".json"): file for file in files if not file.name.startswith(".")}

    def of(self, provider: str) -> dict[str, BuiltinModel] | None:
        """Return a provider's chat models by id: none if it is not built in, and None if that cannot be told."""
        if provider not in self.files:
            return {} if self.files else None
        if provider not in self._read:
            try:
                by_api = json.loads(read_bytes(self.files[provider]))
                listed = (model for models in by_api.values() for model in models.values())
                self._read[provider] = {m["id"]: _model(m) for m in listed if m.get("type", "chat") == "chat"}
            except (UnreadableError, ValueError, LookupError, AttributeError):
                self._read[provider] = None
        return self._read[provider]


def _model(record: Mapping) -> BuiltinModel:
    levels = record.get("thinkingLevelMap") or {}
    efforts = [level for level in _USUAL_EFFORTS if levels.get(level, level) is not None]
    efforts += [level for level in _HIGHEST_EFFORTS if levels.get(level) is not None]
    return BuiltinModel(record["api"], record.get("baseUrl", ""), tuple(efforts) if record.get("reasoning") else ())
