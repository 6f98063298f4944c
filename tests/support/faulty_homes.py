"""Every collection of faulty homes in the tests, by name. Each entry writes its home and says how to check it."""

import re
import shutil
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import breakages
import browser_plugins
import plugin_sources
from rule_examples import boots, write_bad_example
from sandbox import DATA

from dshconf.check.rules import RULES


class Home(NamedTuple):
    profile: str
    live: bool = False
    timeout: float = 60
    drafts: tuple = ()  # the folders for --with-bundle
    has_many_faults: bool = False  # a whole list shares the home, and no fault follows from another


def _example(rule, box):
    profile, options, _ = write_bad_example(box, rule)
    values = dict(pairwise(options))
    drafts = (str(values["--with-bundle"]),) if "--with-bundle" in values else ()
    return Home(profile, "--live" in options, float(values.get("--timeout", 60)), drafts)


def _transcript(folder, box):
    if version := re.search(r"(?m)^# runtime: (.*)", folder.with_suffix(".txt").read_text(encoding="utf-8")):
        box.use(version[1])
    shutil.copytree(folder, box.home, dirs_exist_ok=True)
    (profile,) = (folder / "profiles").iterdir()
    return Home(profile.name)


def _breakage(text, box):
    breakages.break_profile(box, text)
    return Home(breakages.PROFILE, live=True, timeout=float(breakages.PATIENCE[1]))


def _plugin_sources(box):
    faulty = plugin_sources.UNIMPORTABLE | plugin_sources.UNSTARTABLE
    plugin_sources.install(box, "headless", {name: files for name, (_, files) in faulty.items()})
    return Home("headless", has_many_faults=True)


def _browser_halves(box):
    browser_plugins.install(box, {name: source for name, (source, _) in browser_plugins.HALVES.items()})
    return Home("web", has_many_faults=True)


def _option_without_its_service(box):
    box.patch("headless", "- {id: tool-subagent, config: {provider: spawn, modelSelectionSettings: true}}\n")
    return Home("headless")


_FOLDERS = sorted(path for path in (DATA / "transcripts").iterdir() if path.is_dir())
HOMES = {
    **{f"rule:{rule}": partial(_example, rule) for rule in RULES},
    **{f"transcript:{folder.name}": partial(_transcript, folder) for folder in _FOLDERS},
    **{f"breakage:{name}": partial(_breakage, text) for name, (text, _) in breakages.BREAKAGES.items()},
    "patch:option-without-its-service": _option_without_its_service,
    "list:plugin-sources": _plugin_sources,
    "list:browser-halves": _browser_halves,
}
CHECKED_WITH_A_BOOT = {f"rule:{rule}" for rule in RULES if boots(rule)} | {f"breakage:{n}" for n in breakages.BREAKAGES}
