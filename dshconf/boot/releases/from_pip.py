"""The wheels of dsh, which need no Node.js."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

from dshconf.base.messages import EMPTY, msg
from dshconf.boot.process.background import Ended
from dshconf.boot.releases.source import FetchProgress, Offer, ReleaseSource, SourceError, quote
from dshconf.fs.own_command import launcher
from dshconf.runtime.releases import exact_version, newest_first
from dshconf.syntax.limits import FETCH_SECONDS, LISTING_SECONDS

_PROJECT = "deepseek-harness-runtime-bin"
_NO_SUCH_VERSION = "0.0.0.0.1"
_OPTIONS = (
    *("--only-binary=:all:", "--no-deps", "--pre", "--no-compile", "--no-user", "--no-cache-dir"),
    *("--no-input", "--no-color", "--progress-bar=off", "--disable-pip-version-check"),
)
_OTHER_DESTINATIONS = ("PIP_PREFIX", "PIP_ROOT")
_UNITS = {"bytes": 1, "kB": 1e3, "MB": 1e6}
_LOG = "pip.log"


class PipSource(ReleaseSource):
    name = "pip"

    def offer(self, work: Path) -> Offer:
        # pip lists its versions when one is missing. `pip index` would not read the settings under [install].
        asking = FetchProgress(msg("asking {program} for the releases of dsh", program=self.name))
        arguments = ["--retries=1", f"{_PROJECT}=={_NO_SUCH_VERSION}"]
        ended = self._install(arguments, work, LISTING_SECONDS, lambda: self.watch(asking))
        log = _log(work)
        listed = re.search(r"\(from versions: (.*)\)", log)
        if not listed:
            raise SourceError(quote(_errors(ended)))
        versions = {}
        for spelling in listed[1].split(", "):  # the oldest first
            if version := exact_version(spelling.partition(".post")[0]):
                versions[version] = spelling
        failures = [line for line in re.findall(r"Could not fetch URL (.*) - skipping", log) if ": 404 " not in line]
        if failures:
            doubt = quote(re.sub(r"connection error: .*\(Caused by (.*)\)", r"\1", line) for line in failures)
        else:
            doubt = EMPTY if versions else msg("it finds no wheel of dsh for this system")
        return Offer(versions, next(iter(newest_first(versions)), None), doubt)

    def install(self, version: str, offer: Offer, work: Path) -> Path:
        arguments = [f"{_PROJECT}=={offer.versions[version]}"]
        ended = self._install(arguments, work, FETCH_SECONDS, lambda: self.watch(_progress(version, work)))
        if ended.status:
            raise SourceError(quote(_errors(ended)))
        return work / "wheel"

    def _install(self, arguments: list[str], work: Path, seconds: float, tick: Callable[[], None]) -> Ended:
        python = [sys.executable, "-I", "-B"] if launcher() else [sys.executable, "-P"]
        places = ["--target", str(work / "wheel"), "--log", str(work / _LOG)]
        env = {name: value for name, value in self.machine.environ.items() if name not in _OTHER_DESTINATIONS}
        env["PIP_REQUIRE_VIRTUALENV"] = "0"
        # In the user's folder, since a variable such as PIP_CERT may hold a relative path.
        command = [*python, "-m", "pip", "install", *_OPTIONS, *places, *arguments]
        return self.run(command, env, self.machine.cwd, work, seconds, tick)


def _log(work: Path) -> str:
    """The log has every line, however quiet the user has made pip."""
    try:
        return (work / _LOG).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _errors(ended: Ended) -> list[str]:
    lines = ended.stderr.strip().splitlines()
    if "Traceback (most recent call last):" in ended.stderr:
        return lines[-1:]
    errors = [line.partition(": ")[2] for line in lines if line.lower().startswith("error: ")]
    return errors or lines[-1:]


def _progress(version: str, work: Path) -> FetchProgress:
    """Measure the download on the disk, since only newer versions of pip report it to a program."""
    log = _log(work)
    if "Installing collected packages" in log:
        return FetchProgress(msg("unpacking dsh {version}", version=version), 1)
    size = re.search(r"Downloading \S+\.whl \(([\d.]+) (bytes|kB|MB)\)", log)
    total, done = float(size[1]) * _UNITS[size[2]] if size else 0, 0
    with contextlib.suppress(OSError):
        done = sum(file.stat().st_size for file in work.glob("tmp/pip-unpack-*/*.whl"))
    if not total:
        return FetchProgress(msg("downloading dsh {version}", version=version))
    activity = msg(
        "downloading dsh {version}: {done:.0f} of {total:.0f} MB", version=version, done=done / 1e6, total=total / 1e6
    )
    return FetchProgress(activity, min(done / total, 1))
