"""Measure the rules by which a runtime composes, with its own dump on small probe homes."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from dshconf.base.errors import DshconfError, refusal, system_words
from dshconf.base.messages import EMPTY, joined, msg
from dshconf.boot.measure.dump import Dump, differences, dumped_entries, run_dump
from dshconf.boot.measure.probe_homes import PROFILE, bundle_files, probe_home, profile_files
from dshconf.boot.process.command_line import dsh_program
from dshconf.boot.process.error_output import complaint
from dshconf.composition.rows import GROUP_PLUGINS
from dshconf.fs.scratch import scratch_dir
from dshconf.home.profiles import BUNDLES_KEY, PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.runtime.behaviours import BEHAVIOURS, COMING_PROFILES, NEWEST
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.files import Texts
from dshconf.runtime.installation import PACKAGE, Runtime
from dshconf.runtime.knowledge import Knowledge
from dshconf.syntax.limits import MEASURE_SECONDS
from dshconf.syntax.values import Value, value_at

_MARK = [{"insert": [{"id": "mark", "name": "mark"}]}]
_NO_VERSION = "<0.0.1-0"
# One patch for each rule that the composer has. Those that are known to vary are read off the dump.
_PATCHES = f"""
- insert:
    - {{id: relative, name: ./plugin.js}}
    - {{id: absolute, name: /plugin.js}}
    - {{id: twice, name: first}}
    - {{id: twice, name: second}}
    - {{id: whole, name: whole, config: {{dropped: 1, nested: {{dropped: 1}}}}}}
    - {{id: kept, name: "{GROUP_PLUGINS[0]}", group: true, config: [{{id: child, name: child}}]}}
    - {{id: replaced, name: "{GROUP_PLUGINS[0]}", group: true, config: [{{id: old, name: old}}]}}
    - id: scalars
      name: scalars
      config:
        binary: 0b101
        texts: [no, 1_000, 2001-02-03]
        <<: {{merged: false}}
        expression: !!js 1 + 1
- {{id: mark, disabled: true, other: 1}}
- {{id: twice, disabled: true}}
- {{id: whole, name: whole, config: {{nested: {{set: 1}}}}}}
- {{id: whole, name: mismatch, disabled: true}}
- {{id: whole, insert: [{{id: not-in-a-group, name: x}}]}}
- {{id: unknown, name: unknown}}
- {{id: unknown, insert: [{{id: in-no-group, name: x}}]}}
- {{name: whole, disabled: true}}
- {{id: kept, insert: [{{id: added, name: added}}], disabled: true}}
- {{id: child, config: null}}
- {{id: added, inject: [tools]}}
- {{id: replaced, config: [{{id: new, name: new}}]}}
- {{id: new, disabled: true}}
- {{id: old, disabled: true}}
"""
_HOME_PATCH = [{"id": "mark", "other": 2}]


def _with_bundle(bundle: Mapping[str, Value] = {}, **fields: Value) -> dict[str, Value]:
    return profile_files([], ("marker",)) | bundle_files("marker", _MARK, bundle, **fields)


# Each behaviour, with a home, and its value if the dump then has the mark.
_QUESTIONS: dict[str, tuple[dict[str, Value], bool]] = {
    "skips_bad_bundles": (profile_files(_MARK, ("absent",)), True),
    "version_gate": (_with_bundle(peerDependencies={PACKAGE: _NO_VERSION}), False),
    "gate_reads_engines": (_with_bundle(engines={"dsh": _NO_VERSION}), False),
    "bundle_platforms": (_with_bundle({"platforms": ["aix"]}), False),
    "refuses_wsl_platform": (_with_bundle({"platforms": ["wsl", sys.platform]}), False),
    "patch_lists": (_with_bundle({"patch": [PATCH_FILE]}), True),
    "strict_insert": (profile_files([*_MARK, {"id": "mark", "insert": False}]), False),
    "checks_patch_reload": (profile_files(_MARK, patchReload="neither"), False),
    "reserves_desktop": (profile_files(_MARK), False),
}


def measure_dumps(runtime: Runtime) -> Knowledge:
    """Add what dumps show to what is known of a runtime. A failure is recorded, and keeps what was found until then."""
    found, agrees, failure = dict(runtime.knowledge.found), True, EMPTY
    try:
        dsh_program(runtime)  # an app's archive is unpacked once, and that is not the runtime's time
        deadline = time.monotonic() + MEASURE_SECONDS
        with scratch_dir(runtime.machine) as folder:
            prober = _DumpProber(runtime, folder, deadline)
            files = _with_bundle() | profile_files(_PATCHES, ("marker",)) | {f"../../{PATCH_FILE}": _HOME_PATCH}
            selection, dump = prober.ask("rules", files)
            if dump.entries is None:  # then a refusal below would mean nothing
                said = complaint(dump.stderr).rstrip(": ")
                raise refusal("dump-failed", joined([msg("it refuses to dump a plain profile"), said], ": "))
            found |= _patch_rules(dump)
            with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
                found |= zip(_QUESTIONS, pool.map(prober.answer, _QUESTIONS), strict=True)
                if "retired_bundles" not in found:
                    found["retired_bundles"] = frozenset(filter(prober.is_retired, NEWEST.retired_bundles))
                if "templates" not in found:
                    shipped = (name for known in BEHAVIOURS.values() for name in (*known.templates, *COMING_PROFILES))
                    names = dict.fromkeys(shipped)
                    lists = zip(names, pool.map(prober.template, names), strict=True)
                    found["templates"] = {name: bundles for name, bundles in lists if bundles}
            measured = replace(selection.runtime, known=runtime.knowledge._replace(found=found))
            ours = Inspection.load(replace(selection, runtime=measured))
            entries = dumped_entries(dump.text, measured)  # by the parser that is now known
            agrees = not (ours.stack.fatal or differences(ours.composition, entries))
    except DshconfError as error:
        failure = error.findings[0].message
    except OSError as error:
        failure = msg("a scratch home cannot be made: {reason}", reason=system_words(str(error.strerror)))
    return runtime.knowledge._replace(found=found, probed_at=time.time(), failure=failure, agrees=agrees)


class _DumpProber:
    def __init__(self, runtime: Runtime, folder: Path, deadline: float) -> None:
        self.runtime, self.folder, self.deadline = runtime, folder, deadline

    def ask(self, name: str, files: Mapping[str, Value], profile: str = PROFILE) -> tuple[Selection, Dump]:
        selection = probe_home(self.runtime, self.folder / name, files, profile)
        return selection, run_dump(selection, self.folder / name, max(0.0, self.deadline - time.monotonic()))

    def answer(self, behaviour: str) -> bool:
        files, if_marked = _QUESTIONS[behaviour]
        _, dump = self.ask(behaviour, files, DESKTOP_PROFILE if behaviour == "reserves_desktop" else PROFILE)
        return bool(dump.entries) == if_marked

    def is_retired(self, bundle: str) -> bool:
        files = profile_files([], (bundle,)) | bundle_files(bundle, _MARK)
        return self.ask(bundle.rpartition("/")[2], files)[1].entries == []

    def template(self, profile: str) -> tuple[str, ...]:
        """A dump creates a shipped profile."""
        home = self.ask(f"profile-{profile}", {}, profile)[0].home
        bundles = value_at(Texts().optional_manifest(home / "profiles" / profile / "package.json"), *BUNDLES_KEY)
        return tuple(map(str, bundles)) if isinstance(bundles, list) else ()


def _patch_rules(dump: Dump) -> dict[str, Any]:
    rows = {row_id: entry for entry in dump.entries or () if isinstance(row_id := value_at(entry, "id"), str)}
    anchored = [kind for kind in ("absolute", "relative") if str(value_at(rows, kind, "name")).startswith("file:")]
    return {
        "anchors_names": next(iter(anchored), "none"),
        "yaml": "yaml" if "0b101" in dump.text else "js-yaml",
        "indexes_new_children": value_at(rows, "replaced", "config", 0, "disabled") is True,
        "forgets_old_children": '"old"' in dump.stderr,  # the patch is skipped with a warning, and not swallowed
    }
