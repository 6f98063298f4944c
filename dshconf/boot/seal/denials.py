"""Read what a trial was kept from, less what a real boot would not have had either."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from dshconf.boot.keeper.main import DENIALS_FILE
from dshconf.mount.boot_report import Denial, Frame

_LOOPBACK = re.compile(r"(?:127\.[\d.]+|0\.0\.0\.0|\[::1?\]|\[::ffff:127\.[\d.]+\]):(\d+)")
_BROWSER = "browser"  # the mark of the probe's own browser, whose attempts say nothing about a row
_LISTENING = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}


def ports_in_use() -> list[int]:
    """Return the ports at which something on this Linux machine listens. No connection is made to find out."""
    ports = set()
    for table, listening in _LISTENING.items():
        file = Path("/proc/net", table)
        if not file.exists():
            continue
        for line in file.read_text(encoding="ascii").splitlines()[1:]:
            _, address, _, state, *_ = line.split()
            if state == listening:
                ports.add(int(address.rpartition(":")[2], 16))
    return sorted(ports)


def read_denials(shared: Path, users_ports: Collection[int] | None, *, sees_programs: bool) -> tuple[Denial, ...]:
    """Read the record. A trial with a loopback of its own has `users_ports`, and records attempts that may succeed."""
    file = shared / DENIALS_FILE
    if not file.exists():
        return ()
    denials = []
    for line in file.read_bytes().splitlines(keepends=True):
        if not line.endswith(b"\n"):  # its process was killed as it wrote
            continue
        data = json.loads(line)
        frames = tuple(Frame(**frame) for frame in data.get("frames", ()))
        denial = Denial(data["kind"], data["target"], data["by"] or None, data["at"], frames, "uncaught" in data)
        if denial.by == _BROWSER or (denial.kind == "unseen" and sees_programs):
            continue
        if users_ports is None or data.get("refused") or _could_be_answered(denial, users_ports):
            denials.append(denial)
    return tuple(denials)


def _could_be_answered(denial: Denial, users_ports: Collection[int]) -> bool:
    if denial.kind == "socket":
        return denial.target.startswith("@") or os.path.exists(denial.target)
    loopback = _LOOPBACK.fullmatch(denial.target)
    return loopback is None or int(loopback[1]) in users_ports
