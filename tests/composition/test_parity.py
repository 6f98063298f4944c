"""`compose` against the real `dsh --dump-config`."""

import pytest
from folders import from_npm, unpacked, use_folder
from judge import check_parity, js_yaml
from random_stacks import random_stack
from runtimes import VERSIONS
from sandbox import BASE, DATA
from systems import TOO_DEEP

from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.reader import read_yaml

DIALECT = sorted(DATA.glob("dialect/*.yml"))
# Forms that only JavaScript's object model explains, and that dshconf may refuse.
BEYOND = {"compose-proto-override", "compose-id-object", "compose-row-jsexpr-key", "compose-alias-cycle-group"}


@pytest.mark.sample(1)
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("profile", ["web", "headless", "sdk", "sdk-minimal", "acp"])
def test_shipped_profiles(box, version, profile):
    check_parity(box.use(version), profile)


@pytest.mark.sample(1)
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", range(4))
def test_random_stacks(box, version, seed):
    assert check_parity(box.use(version), "mine", *random_stack(box, f"{version} {seed}")).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("modules", [unpacked, from_npm])
def test_folder_installations(box, modules):
    dsh = use_folder(box, modules())
    assert check_parity(box, "web", dsh=dsh).returncode == 0
    assert check_parity(box, "mine", *random_stack(box, "folder"), dsh=dsh).returncode == 0


@pytest.mark.boot
def test_a_folder_installation_recovers(box, model):
    use_folder(box, unpacked())
    box.patch("headless", "[]\n- id: x\n")
    box.dshconf("launch", "headless", "--recover", "--", "hello from Node", status=0, **model.env)
    assert "hello from Node" in str(model.requests)


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_bundles_that_cannot_be_used(box, version):
    row = "- insert: [{id: a, name: a}]\n"
    box.bundle("mine", "old", row, engines={"dsh": "<0.1"})
    box.bundle("mine", "exempt", row, peerDependencies={"@deepseek-ai/dsh-tools": "^0.0.1"})
    box.bundle("mine", "plugin", row, dsh={})
    box.bundle("mine", "torn", "- [")
    box.bundle("mine", BASE, row)
    box.write("home/profiles/mine/compatibility.json", {"exempt@1.0.0": ["0.2.1-rc.2"]})
    box.profile("mine", [BASE, "old", "exempt"])
    assert check_parity(box.use(version), "mine").returncode == 0
    box.profile("mine", [BASE, "plugin", "torn", "gone"])
    check_parity(box, "mine")


def is_accepted_list(file):
    try:
        value = read_yaml(decode(file.read_bytes()), js_yaml()).value
    except UnreadableError:
        return False
    return isinstance(value, list) and all(isinstance(patch, dict) for patch in value)


def test_the_awkward_yaml_that_parses_in_one_stack(box):
    files = [f for f in DIALECT if not f.stem.startswith(("compose-", "js-literal-map")) and is_accepted_list(f)]
    box.profile("bare", [])
    assert len(files) > 80
    assert (
        check_parity(box, "bare", *(file for file in files if file.stem not in ("key-proto", *TOO_DEEP))).returncode
        == 0
    )


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "file", [f for f in DIALECT if f.stem.startswith("compose-") and f.stem not in BEYOND], ids=lambda file: file.stem
)
def test_patch_rules(box, file):
    box.profile("bare", [])
    check_parity(box, "bare", file)
