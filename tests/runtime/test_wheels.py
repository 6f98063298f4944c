"""The real executables of other systems are read as this system's is."""

import sys

import pytest
from judge import check_parity
from runtimes import CURRENT, VERSIONS, wheel

from dshconf.fs.machine import Machine
from dshconf.plugins.web_page import known_page, page_scripts, search_page
from dshconf.runtime.discovery import find_runtime

pytestmark = pytest.mark.cold
PLATFORMS = ("win_amd64", "macosx_14_0_arm64", "manylinux_2_28_aarch64")


@pytest.mark.slow
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("profile", ["web", "sdk-minimal"])
def test_compose_equals_the_dump_of_this_systems_dsh(box, platform, profile):
    box.patch(profile, [{"id": "sandbox-policy", "config": {"mode": "read-only"}}])
    box.env["DSHCONF_RUNTIME"] = str(wheel(CURRENT, platform).parents[2])
    check_parity(box, profile)
    assert box.json("layers", profile)["runtime"]["path"] == str(wheel(CURRENT, platform))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_its_own_parser_is_found_and_run(box, platform):
    box.patch("sdk", "- id: tool-web\n   disabled: true\n")
    [finding] = box.json("check", "sdk", "--runtime", wheel(CURRENT, platform), status=1)["findings"]
    assert "bad indentation of a mapping entry" in finding["message"]


@pytest.mark.slow
def test_a_download_that_ends_inside_the_archive_is_refused(box):
    with wheel(CURRENT, "win_amd64").open("rb") as whole:
        torn = box.write("torn.exe", whole.read(100 << 20))
    assert "it is cut short" in box.dshconf("compose", "web", "--runtime", torn, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(("version", "platform"), [*((each, None) for each in VERSIONS), (CURRENT, "win_amd64")])
def test_the_shipped_web_page_is_what_a_search_finds(version, platform):
    scripts = page_scripts(find_runtime(str(wheel(version, platform)), Machine.current()))
    known = known_page(scripts.digest)
    if known is None and not platform and sys.platform != "linux":
        pytest.skip("the page of this system's build was not recorded")
    assert known is not None, "run scripts/build_catalog.py"
    assert known == search_page(scripts), "run scripts/build_catalog.py"
    assert known_page(scripts._replace(shell=scripts.shell + b" ").digest) is None
