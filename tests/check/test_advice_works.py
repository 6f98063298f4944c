"""After the first remedy of each faulty home, plain dsh is better off and `check` does not advise the reverse.

A new faulty home passes as it is if dsh then answers, warns less, or has more tools or presets. Any other must be
named in one of the tables here.
"""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
from browser_plugins import HALVES
from faulty_homes import CHECKED_WITH_A_BOOT, HOMES
from plain_boot import plain_boot
from sandbox import PATIENCE_SECONDS, Sandbox

from dshconf.base.options import Options
from dshconf.base.remedies import Blank, Command
from dshconf.fs.machine import Machine
from dshconf.operations.check import check
from dshconf.operations.session import Session
from dshconf.report.presenter import Presenter

# The homes whose worst finding has no remedy that can be run, by reason.
BY_HAND = {
    "only the writer knows what the text was meant to say": [
        *("rule:alias-expansion", "rule:beyond-dshconf", "rule:wrong-encoding", "rule:yaml-syntax"),
        *("rule:ignored-beside-insert", "rule:invalid-shape", "rule:not-a-group", "rule:unreachable-row"),
        *("rule:ignored-exemption", "rule:bad-prompt-variable", "rule:ignored-setting", "rule:unreadable-settings"),
        *("rule:missing-plugin", "rule:bad-credentials-file"),
        *("transcript:bad-indentation", "transcript:unknown-patch-verb", "breakage:syntax"),
    ],
    "it takes a value that only the user has": ["rule:unfilled-placeholder", "rule:unusable-provider"],
    "the user has to choose between two things of their own": [
        *("rule:overridden-patch", "rule:duplicate-id", "rule:permission-fails", "rule:shadowed-skill"),
        *("rule:leaked-service", "rule:misplaced-row", "transcript:home-patch-shadows-profile"),
    ],
    "the cure is a variable, a program or a server outside the home": [
        *("rule:launch-only-variable", "rule:expression-throws", "rule:unset-variable", "rule:missing-search-key"),
        *("rule:missing-command", "rule:mcp-server-fails", "transcript:dotenv-launch-only-variable"),
    ],
    "only `doctor` moves files away": [
        *("rule:unreadable-file", "rule:shadowed-package", "rule:blocked-link", "rule:damaged-store"),
        "rule:corrupt-session",
    ],
    "`restore --merge` makes trials of its own, and test_merge.py holds it against plain dsh": ["rule:unmerged-backup"],
    "the fault is in a package that its author is checking": ["rule:unpublished-file"],
    "nothing is known to be wrong, and the next step is to look": [
        *("rule:possible-clash", "rule:not-judged", "rule:turn-not-run"),
    ],
    "it is a note about a home that works": [
        *("rule:redundant-patch", "rule:outdated-bundle-list", "rule:unused-package", "rule:pending-settings"),
        *("rule:skill-of-other-client", "transcript:own-preset"),
    ],
}
WITHOUT_A_REMEDY = [name for names in BY_HAND.values() for name in names]
# What the user puts for VALUE.
FILLED_IN = {"rule:invalid-config": "true", "transcript:invalid-config": "[]", "breakage:config": "[]"}
WEB_TOOLS = {"web_fetch", "web_search"}
# The tools that the user's text takes away. No home may lose another.
UNWANTED = {
    "rule:unknown-patch-key": WEB_TOOLS,
    "rule:name-mismatch": WEB_TOOLS,
    "rule:preset-twin": WEB_TOOLS,
    "rule:unknown-target": WEB_TOOLS,
    "transcript:risky-and-misspelt": WEB_TOOLS,
    "rule:merge-key": {"web_search"},
    "rule:stale-copy": {"subagent"},
}
# Faults that a turn does not show. The remedy brings a match of this pattern into dsh's own dump.
IN_THE_DUMP = {
    "rule:merge-key": "search: false fetch: true searchTimeoutMs: 60000",
    "rule:wrong-js-tag": "personaPrefix: !!js process.env.PERSONA",
    "rule:dropped-config-keys": "fetchProvider: http",
    "transcript:bundle-drops-sibling-key": "searchProvider: deepseek-official",
    "rule:misspelt-config-key": "baseURL: http://127.0.0.1",
    "rule:stale-copy": "provider: spawn toolName: delegate (?!backgroundMode)",
    "rule:unusable-tool": "searchProvider: deepseek-official",
    "rule:developer-role": "supportsDeveloperRole: false",
    "rule:duplicate-plugin": "hello.js disabled: true",
    "rule:dropped-event": "hello.js disabled: true",
    "rule:partly-failed": "hello.js disabled: true",
}


def not_served(*packages):
    return lambda boot: boot.page and not any(f'"{package}"' in boot.page for package in packages)


# Faults that the boot after the remedy shows to be gone. The tests of their rules show what they do to a real page.
IN_THE_BOOT = {
    "rule:failed-in-page": not_served("notes"),
    "rule:missing-browser-export": not_served("notes"),
    "rule:missing-browser-module": not_served("notes"),
    "rule:missing-browser-service": not_served("notes"),
    "rule:unregistered-browser-half": not_served("notes"),
    "list:browser-halves": lambda boot: (
        '"sound"' in boot.page and not_served(*(name for name, (_, rule) in HALVES.items() if rule))(boot)
    ),
    "rule:page-needs-row": lambda boot: '"@deepseek-ai/dsh-client-ui-layout"' in boot.page,
    "rule:unlisted-model": lambda boot: boot.request["model"] == "deepseek-v4-pro",
    "rule:dropped-skill": lambda boot: "a release is due" in json.dumps(boot.request),
}
# The remedy only tidies up, so it must just do no harm.
AS_WELL_OFF = {
    "rule:repeated-bundle": "this bundle's patches do the same when they are applied twice",
    "rule:unlisted-bundle": "the example's bundle is empty",
    "rule:unsupported-platform": "dsh skips the bundle without a warning",
}
NEVER_ANSWERS = {"rule:missing-app-bundle", "rule:missing-base-bundle"}  # nor does dsh exit
EXAMPLE_ENDPOINT = b"http://127.0.0.1:8000"  # the mock model takes its place
_STOCK = {}
OPPOSITES = [{"enable", "disable"}, {"bundle add", "bundle remove"}, {"set", "unset"}, {"set"}, {"bundle move"}]


def checked(box, home):
    """The findings, worst first, less the web wheel's two faults of its own."""
    machine = Machine(box.env, box.cwd, box.root / "user", sys.platform)
    session = Session(Options(bundle_folders=home.drafts), given_machine=machine)
    findings = check(session, home.profile, home.live, home.timeout).answer.findings
    return Presenter(session), [f for f in findings if f.severity != "note" or "!/" not in str(f.location.file)]


def paste(box, show, profile, finding, value):
    remedy = finding.remedies[0]
    assert isinstance(remedy, Command), "the first remedy needs a registry"
    line = show.wording.command(remedy, profile)
    assert line in show.finding(finding).hint
    words = shlex.split(line)[1:] if os.name == "posix" else show.wording.arguments(remedy, profile)
    blanks = [word for word in remedy.arguments if isinstance(word, Blank)]
    words = [value if word in blanks else word for word in words]
    result = box.dshconf(*words, *(["--yes"] if words[0] in ("check", "migrate") else []))
    # `check` ends with 1 while another finding is left.
    assert result.returncode in ((0, 1) if words[0] == "check" else (0,)), result.stdout + result.stderr


def reverses(advised, done):
    if not isinstance(advised, Command) or {advised.name, done.name} not in OPPOSITES:
        return False
    if done.name in ("set", "unset"):
        return advised.arguments[:2] == done.arguments[:2]
    return bool(set(advised.arguments) & set(done.arguments)) or done.name == "bundle move"


def follow_advice(box, home, value):
    show, findings = checked(box, home)
    followed = findings if home.has_many_faults else findings[:1]
    for finding in followed:
        assert finding.remedies, f"give {finding.rule_id} a remedy, or list the home in BY_HAND"
        paste(box, show, home.profile, finding, value)
    _, left = checked(box, home._replace(live=False))
    for finding in followed:
        assert (finding.rule, finding.location) not in [(each.rule, each.location) for each in left]
        assert not [remedy for each in left for remedy in each.remedies if reverses(remedy, finding.remedies[0])]


def is_better_off(before, after):
    if not before.answers:
        return True
    if len(after.warnings) != len(before.warnings):
        return len(after.warnings) < len(before.warnings)
    return after.tools != before.tools or set(after.presets) > set(before.presets)


def dump(box, profile):
    return box.dsh("--profile", profile, "--dump-config")


def matches(pattern, result):
    return len(re.findall(pattern, " ".join(result.stdout.split())))


def twin_of(box):
    """A copy to boot before the remedy, since a boot changes the home."""
    twin = Sandbox(box.root / "twin")
    shutil.copytree(box.home, twin.home, symlinks=True, dirs_exist_ok=True)
    twin.runtime, twin.env = box.runtime, box.env | {"DSH_HOME": str(twin.home)}
    return twin


@pytest.fixture
def stock(box, model):
    """The boot of a profile with only the shipped bundles of this one. It stands in for a boot before the remedy."""

    def boot(profile):
        manifest = box.home / "profiles" / profile / "package.json"
        listed = json.loads(manifest.read_bytes())["dsh"]["profile"]["bundles"]
        key = profile, *(name for name in listed if name.startswith("@deepseek-ai/"))
        if key not in _STOCK:
            untouched = Sandbox(box.root / "stock")
            untouched.profile(profile, key[1:])
            _STOCK[key] = plain_boot(untouched, profile, model)
            shutil.rmtree(untouched.root, ignore_errors=True)
        return _STOCK[key]

    return boot


def test_the_tables_name_only_homes_that_exist():
    measured = [*WITHOUT_A_REMEDY, *IN_THE_DUMP, *IN_THE_BOOT, *AS_WELL_OFF]
    assert len(measured) == len(set(measured))
    assert {*measured, *FILLED_IN, *UNWANTED, *NEVER_ANSWERS} <= HOMES.keys()


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.boot) if n in CHECKED_WITH_A_BOOT else n for n in WITHOUT_A_REMEDY]
)
def test_a_home_that_is_listed_as_without_a_remedy_has_none(box, name):
    _, findings = checked(box, HOMES[name](box))
    assert [remedy for finding in findings[:1] for remedy in finding.remedies] == []


@pytest.mark.boot
@pytest.mark.parametrize("name", [name for name in HOMES if name not in WITHOUT_A_REMEDY])
def test_plain_dsh_is_better_off_after_the_first_remedy(box, model, stock, name):
    home = HOMES[name](box)
    for patch in box.home.glob("profiles/*/cordis.patch.yml"):
        patch.write_bytes(patch.read_bytes().replace(EXAMPLE_ENDPOINT, model.url.encode()))
    twin, profile = twin_of(box), home.profile
    follow_advice(box, home, FILLED_IN.get(name))
    after = plain_boot(box, profile, model)
    assert after.answers, after.warnings

    old_dump, unwanted = dump(twin, profile), UNWANTED.get(name, set())
    if old_dump.returncode:
        return  # dsh did not start, so it had no tool to lose
    if name in IN_THE_DUMP:
        assert matches(IN_THE_DUMP[name], dump(box, profile)) > matches(IN_THE_DUMP[name], old_dump)
    elif name in IN_THE_BOOT:
        assert IN_THE_BOOT[name](after)
    elif not home.live and (not old_dump.stderr or dump(box, profile).stderr):
        # Neither a trial nor a warning of the dump that is now gone has shown that dsh was worse off.
        before = plain_boot(twin, profile, model, 5 if name in NEVER_ANSWERS else PATIENCE_SECONDS)
        assert before.tools - after.tools == unwanted
        assert is_better_off(before, after) == (name not in AS_WELL_OFF)
        return
    assert stock(profile).tools - after.tools == unwanted
    assert len(after.warnings) == len(stock(profile).warnings), after.warnings
