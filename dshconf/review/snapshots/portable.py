"""A profile as it is on any machine: with no ambient environment, and with names in place of this machine's paths."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Location
from dshconf.composition.layers import Layer
from dshconf.composition.patches import file_url, url_path
from dshconf.fs.folders import resolved
from dshconf.fs.machine import Variables
from dshconf.home.environment import Environment
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.review.snapshots.load import HOME, neutral_decider
from dshconf.runtime.files import Texts
from dshconf.syntax.values import Value

_FOR_LOOKUPS = ("PATH", "PATHEXT", "NODE_PATH")


def isolated(selection: Selection, texts: Texts | None = None) -> Inspection:
    """Load a profile whose expressions see only `selection.env`. A .env is rarely committed, so CI lacks it."""
    runtime = selection.runtime
    environ = {name: value for name, value in runtime.machine.environ.items() if name in _FOR_LOOKUPS}
    runtime = replace(runtime, machine=replace(runtime.machine, environ=environ))
    platform = selection.platform or runtime.machine.platform
    return Inspection(
        load_stack(replace(selection, runtime=runtime), texts),
        known_environment=Environment(Variables(platform, selection.env), None, None),
        known_decider=neutral_decider(selection.profile, runtime.behaviour.profile_context, platform, selection.env),
        sees_machine=False,  # which are installed is a fact of this machine
    )


def all_layers(inspection: Inspection) -> list[Layer]:
    return [*inspection.stack.layers, *(folder.layer for folder in inspection.preset_folders)]


class PortableNames:
    """The portable name of each layer's files."""

    def __init__(self, inspection: Inspection) -> None:
        self._home, self._texts = inspection.stack.selection.home, inspection.stack.texts
        self.machine = inspection.stack.runtime.machine
        homes = (self._home, resolved(self._home))
        spellings = {form for home in homes for form in (str(home), home.as_posix(), file_url(str(home))[7:])}
        self._in_home = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, sorted(spellings)))})(?![\w.-])")
        self.layers = all_layers(inspection)
        self.files: dict[tuple[str | None, str | None], str] = {}
        for layer in self.layers:
            for file in layer.files:
                if (layer.name, file) not in self.files:
                    name = self._name(layer, file)
                    while name in self.files.values():
                        name = name.replace("/", "+/", 1)
                    self.files[layer.name, file] = name

    def _name(self, layer: Layer, file: str) -> str:
        if layer.bundle and layer.bundle.found:
            return f"{layer.name}/{Path(os.path.relpath(file, layer.bundle.found.directory)).as_posix()}"
        if layer.kind == "bundle":  # a shipped preset of 0.1.x
            return "/".join((layer.name, *Path(file).parts[-3:]))
        if layer.kind in ("overlay", "app"):
            return f"{layer.kind}/{Path(file).name}"
        if Path(file).is_relative_to(self._home):
            return f"{HOME}/{Path(file).relative_to(self._home).as_posix()}"
        return "/".join(("presets", *Path(file).parts[-2:]))

    def layer(self, layer: Layer) -> str:
        return self.files.get((layer.name, layer.name), layer.name)

    def place(self, location: Location) -> str:
        return f"{self.files[location[:2]]}:{location.line or 1}" if location.file else location.layer or ""

    def real(self, place: Location) -> Location:
        """Return the way back, for a line of the profile that these names were made for."""
        found = (Location(layer, file, place.line) for (layer, file), name in self.files.items() if name == place.file)
        return next(found, place)

    def from_home(self, text: str) -> str:
        """Write the paths inside the home from its name. Where a text has that name itself, the `$` is doubled."""
        text, count = self._in_home.subn(HOME, text.replace(HOME, f"${HOME}"))
        return text.replace("\\", "/") if count and os.sep == "\\" and text.startswith(HOME) else text

    def relocate(self, value: Value, origin: Location) -> Value:
        """Undo dsh's anchoring of `./x.js`. A path that its author wrote out stays."""
        if isinstance(value, list):
            return [self.relocate(item, origin) for item in value]
        if not isinstance(value, dict):
            return value
        result = {key: self.relocate(item, origin) for key, item in value.items()}
        name = value.get("name")
        if isinstance(name, str) and name.startswith("file:///") and origin.file:
            path, text = url_path(name), self._texts.seen.get(origin.file, "")
            spellings = (path, path.replace("\\", "/"), path.replace("\\", "\\\\"))
            is_written = name in text or any(before + form in text for before in " '\"" for form in spellings)
            if not is_written and Path(path).drive == Path(origin.file).drive:
                relative = Path(os.path.relpath(path, os.path.dirname(origin.file))).as_posix()
                result["name"] = f"file:{posixpath.dirname(self.files[origin[:2]])}/{relative}"
        return result
