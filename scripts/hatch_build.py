"""The build hook that compiles the translations, for a wheel and for an editable install."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileTranslations(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        catalogs = runpy.run_path(str(Path(self.root, "dshconf", "base", "compiled_catalogs.py")))
        if version == "editable":  # a checkout compiles its catalogs again when they change
            build_data["dependencies"].append("babel>=2.17")
        for folder in catalogs["SOURCES"].glob("*/"):
            compiled = catalogs["compile_catalog"](folder.name)
            build_data["artifacts"].append("/" + compiled.relative_to(self.root).as_posix())
