"""Build a catalog, by booting the runtime with nothing but the survey in it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path

from dshconf.base.errors import reason_of, refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, joined, msg
from dshconf.boot.measure.probe_homes import PROFILE, probe_home, profile_files
from dshconf.boot.process.background import read_json, shared_folder
from dshconf.boot.process.command_line import boot_command
from dshconf.boot.process.error_output import complaint
from dshconf.boot.seal.ladder import Trial, run_sealed
from dshconf.fs.atomic import write_file
from dshconf.fs.scratch import scratch_dir
from dshconf.runtime.catalog import FORMAT, build_of
from dshconf.runtime.files import Texts
from dshconf.runtime.installation import Runtime
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.limits import CATALOG_SECONDS
from dshconf.syntax.values import Mapping, Value


@frozen
class Survey:
    text: str  # the catalog file
    plugins: int
    unobserved: dict[str, str]  # plugins that would not start, with dsh's reason, which the file leaves out


def survey(
    runtime: Runtime, *, timeout: float = CATALOG_SECONDS, on_progress: Callable[[int, int], None] | None = None
) -> Survey:
    """Boot every plugin to build a catalog. `on_progress` gets the number studied, and the total once known."""
    with scratch_dir(runtime.machine) as folder:
        output, progress = shared_folder(folder) / "facts.json", shared_folder(folder) / "progress.json"
        selection = probe_home(runtime, folder, _profile_files(runtime, output, progress))

        def tick() -> None:
            if on_progress:
                seen = read_json(progress) or {}
                on_progress(seen.get("done", 0), seen.get("total", 0))

        command = boot_command(runtime, PROFILE)
        ended = run_sealed(Trial(selection, command, selection.inherited, folder, selection.home, timeout, tick)).ended
        facts = read_json(output)
        last = (read_json(progress) or {}).get("name")
    if not facts:
        message = joined([_how_it_ended(runtime.version, ended.status, timeout, last), complaint(ended.stderr)], ": ")
        raise refusal("survey-failed", message, msg("the nearest shipped catalog still applies, and --live is exact"))
    return Survey(_render(runtime, facts), len(facts["plugins"]), facts["failures"])


def _how_it_ended(version: str, status: int | None, timeout: float, plugin: str | None) -> Message:
    ending = msg("the survey of dsh {version} ended with status {status}", version=version, status=status)
    if status is None:
        ending = msg(
            "the survey of dsh {version} did not finish within {seconds:g} s", version=version, seconds=timeout
        )
    return msg("{ending}, at {plugin}", ending=ending, plugin=plugin) if plugin else ending


def check_replaceable(file: Path) -> None:
    """Refuse to replace anything but a catalog, since a slip of `-o` must not cost a patch file."""
    if os.path.lexists(file) and not {"format", "plugins", "launcher"} <= Texts().optional_manifest(file).keys():
        message = msg("{file} exists and is not a catalog, so it is left as it is", file=file)
        raise refusal("not-a-catalog", message, msg("choose another name"))


def save_catalog(text: str, file: Path) -> None:
    try:
        write_file(file, text.encode(), private=False)
    except OSError as error:
        message = msg("{file} cannot be written: {reason}", file=file, reason=reason_of(error))
        raise refusal("cannot-write", message) from None


def _profile_files(runtime: Runtime, output: Path, progress: Path) -> Mapping:
    shipped = list(dict.fromkeys(name for bundles in runtime.behaviour.templates.values() for name in bundles))
    config = {"output": str(output), "progress": str(progress), "shipped": shipped}
    row = {"id": "dshconf-survey", "name": (data_dir("bundles") / "survey" / "index.js").as_uri(), "config": config}
    return profile_files([{"insert": [row]}])


def _render(runtime: Runtime, facts: Mapping) -> str:
    catalog = {
        "format": FORMAT,
        "version": runtime.version,
        "build": build_of(runtime),
        "launcher": facts["launcher"],
        "optionalBundles": dict(sorted(facts["optionalBundles"].items())),
        "libraries": facts["libraries"],
        "plugins": {name: _without_blanks(record) for name, record in sorted(facts["plugins"].items())},
    }
    return _layout(catalog, "") + "\n"


def _without_blanks(record: Mapping) -> Mapping:
    kept = {key: value for key, value in record.items() if value}
    for kind in kept.keys() & {"needs", "provides", "tools", "names"}:
        kept[kind] = [{key: value for key, value in fact.items() if value} for fact in kept[kind]]
    return kept


def _layout(value: Value, pad: str) -> str:
    """JSON in which whatever fits on a line takes one, so that a changed fact is a changed line."""
    flat = json.dumps(value)
    if len(flat) <= 110 or not isinstance(value, dict | list):
        return flat
    inner = pad + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{pad}]"
    items = (f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{pad}}}"
