"""`preview --on`, on a machine that has neither a dsh nor its home, as in an author's CI."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from folders import with_pnpm
from packages import Registry, bundle_files, library_files, packed
from runtimes import CURRENT, installed, wheel
from sandbox import ROOT
from serving import tool_plugin
from small_plugins import source

from dshconf.runtime import discovery

OLD, NEW = "0.1.5-rc.1", "0.2.1-rc.2"
# Only the newer dsh exports this name.
ONLY_NEW = "import { SettingsForms } from '@deepseek-ai/dsh-settings';" + tool_plugin("knit")


@pytest.fixture
def registry(box, monkeypatch):
    with_pnpm(box)
    monkeypatch.setattr(discovery, "_WHEEL_MODULE", "no_wheel_is_installed")
    del box.env["DSH_HOME"], box.env["DSHCONF_RUNTIME"]
    with Registry() as served:
        box.write("user/.npmrc", f"registry={served.url}\nupdate-notifier=false\n")
        yield served
    assert not (box.root / "user/.dsh").exists()


def both():
    return ["--on", wheel("0.1.5rc1"), "--on", wheel(CURRENT)]


def cells(answer):
    return [(column["runtime"], c["state"], c["gated"]) for column in answer["versions"] for c in column["plugins"]]


def write_folder(box, files):
    for name, text in files.items():
        box.write(f"cwd/{name}", text.encode())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "admits", "status"),
    [
        ({"peerDependencies": {}}, [OLD, NEW], 1),
        ({"engines": {"dsh": ">=0.2.0-0"}}, [NEW], 0),
        ({"peerDependencies": {"@deepseek-ai/dsh-tools": ">=0.2.0-0"}}, [NEW], 0),
        ({"engines": {"dsh": "<0.2"}, "peerDependencies": {"@deepseek-ai/dsh-tools": ">=0.2.0-0"}}, [OLD], 1),
    ],
)
def test_only_a_failure_within_its_own_range_counts(box, registry, fields, admits, status):
    box.write("cwd/knit.tgz", packed(bundle_files("knit", source=ONLY_NEW, **fields)))
    answer = box.json("preview", "headless", "knit.tgz", *both(), status=status)
    assert answer["today"] is None
    assert cells(answer) == [(OLD, "failed", False), (NEW, "unknown", NEW not in admits)]
    assert (answer["package"]["admits"], answer["package"]["fails_on"]) == (admits, [OLD] if status else [])


@pytest.mark.slow
def test_a_package_is_fetched_once_and_no_path_of_the_copy_is_shown(box, registry):
    registry.publish(library_files("wool", "1.0.0"))
    registry.publish(bundle_files("knit", source="import './lost.js'", dependencies={"wool": "1"}))
    answer = box.json("preview", "headless", "knit", *both(), status=1)
    assert sorted(name for name in registry.asked if name.endswith(".tgz")) == ["knit/-/1.0.0.tgz", "wool/-/1.0.0.tgz"]
    for column in answer["versions"]:
        assert f"no file {box.root / 'user/.dsh/profiles/headless/node_modules/knit'}" in column["plugins"][0]["reason"]


@pytest.mark.slow
def test_a_package_that_nothing_mounts_is_not_judged(box, registry):
    write_folder(box, library_files("wool", "1.0.0"))
    assert "was not judged" in box.dshconf("preview", "headless", ".", *both(), status=2).stdout
    assert "no-home" in box.dshconf("preview", "headless", ".", *both(), "--home", "dhs", status=2).stderr


@pytest.mark.boot
def test_what_the_seal_holds_back_is_not_judged(box, registry):
    online = f"export async function apply() {{ await fetch('{registry.url}') }}"
    write_folder(box, bundle_files("knit", source=online))
    answer = box.json("preview", "headless", ".", "--on", wheel(CURRENT), "--live", status=2)
    assert answer["package"]["not_judged_on"] == [NEW]


@pytest.mark.boot
@pytest.mark.parametrize(
    ("part", "options"),
    [("ctx.plugin(() => { throw new Error('no part') })", ["--live"]), ("ctx.on('agent/session-start', () => {})", [])],
)
def test_a_part_that_fails_counts(box, registry, part, options):
    write_folder(box, bundle_files("knit", source=source("knit", first=part)))
    answer = box.json("preview", "headless", ".", "--on", wheel(CURRENT), *options, status=1)
    assert (answer["package"]["fails_on"], answer["package"]["fails_in_part_on"]) == ([], [NEW])


def recipe():
    return re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/plugins.md").read_text(encoding="utf-8"))[1]


@pytest.mark.boot
def test_the_last_step_of_the_recipe_fails_on_what_only_a_boot_shows(box, registry):
    throws = "import * as settings from '@deepseek-ai/dsh-settings'; if (!settings.SettingsForms) throw Error('old');"
    write_folder(box, bundle_files("knit", source=throws + tool_plugin("knit")))
    paths = {OLD: wheel("0.1.5rc1"), "latest": wheel(CURRENT)}
    words = [paths.get(word, word) for word in shlex.split(re.search(r"run: dshconf (.*?) \|", recipe())[1])]
    assert "| `knit` | failed | running, 1 tool |" in box.dshconf(*words, status=1).stdout


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("micromamba"), reason="it fetches actionlint")
def test_the_recipe_and_our_own_workflows_pass_actionlint():
    def install(folder):
        places = ["--root-prefix", folder / "root", "--prefix", folder / "env"]
        command = ["micromamba", "create", "--yes", *places, "--override-channels", "-c", "conda-forge", "actionlint"]
        subprocess.run(command, check=True, capture_output=True, timeout=600)

    program = installed("actionlint", install) / "env/bin/actionlint"
    workflows = sorted((ROOT / ".github/workflows").glob("*.yml"))
    assert "release.yml" in [file.name for file in workflows]
    for files in (["-"], workflows):
        linted = subprocess.run([program, *files], input=recipe(), capture_output=True, text=True, timeout=60)
        assert linted.returncode == 0, linted.stdout + linted.stderr
