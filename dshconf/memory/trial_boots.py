"""The trial boots that were run a short while ago, so that `--salvage` need not repeat those of `bisect`."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Mapping
from pathlib import Path

from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.secrets.masking import Secrets
from dshconf.inspection import Inspection
from dshconf.installation.cache import Cache
from dshconf.memory.boots import BeforeBoot
from dshconf.memory.records import from_record, to_record
from dshconf.memory.used_files import rows_with_changed_files

_FRESH_SECONDS = 3600
_MOST_TRIALS = 100


class TrialBoot:
    """The place of one trial in the cache. `files` replace those of the profile."""

    def __init__(self, part: Inspection, files: Mapping[Path, bytes], timeout: float, *, network: bool) -> None:
        stack, self.before, self.timeout = part.stack, BeforeBoot.of(part), timeout
        self.cache = Cache(stack.runtime.machine, "trials-1", _MOST_TRIALS)
        bundles = [(layer.name, layer.status) for layer in stack.layers if layer.bundle]
        replaced = sorted((str(name), hashlib.sha256(content).hexdigest()) for name, content in files.items())
        self.key = [self.before.state.whole, bundles, replaced, network, stack.selection.turn]

    def remember(self, boot: Boot, secrets: Secrets) -> None:
        record = {"time": time.time(), "timeout": self.timeout, "files": self.before.files}
        self.cache.put(self.key, record | to_record(boot, self.before.inspection.mount, secrets))

    def recall(self) -> Boot | None:
        """Return the boot, unless it is old, or may have ended otherwise with the time that it would get now."""
        record = self.cache.get(self.key)
        if not record or not 0 <= time.time() - record["time"] < _FRESH_SECONDS:
            return None
        boot = from_record(record)
        was_hurried = record["timeout"] < min(self.timeout, 2 * boot.seconds)
        return None if was_hurried or rows_with_changed_files(record["files"]) else boot
