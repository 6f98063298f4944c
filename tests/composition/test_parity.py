"""`compose` against the real `dsh --dump-config`."""

import random

import pytest
from folders import from_npm, unpacked, use_folder
from judge import check_parity, js_yaml
from runtimes import VERSIONS
from sandbox import BASE, DATA
from systems import TOO_DEEP

from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.writer import to_yaml

DIALECT = sorted(DATA.glob("dialect/*.yml"))
# Forms that only JavaScript's object model explains, and that dshconf may refuse.
BEYOND = {"compose-proto-override", "compose-id-object", "compose-row-jsexpr-key", "compose-alias-cycle-group"}
IDS = ("a", "b", "c", "d", "e", "g", "h", 1, "1")
NAMES = ("one", "two", "./local.js", "../up.js", "/absolute.js")


def random_value(rng, depth=0):
    scalars = [0, 1, True, False, None, "", "no", "1", 1.5, "two\nlines\n", "é: #", {"__jsExpr": "process.env.X"}]
    if depth > 1 or rng.random() < 0.5:
        return rng.choice(scalars)
    if rng.random() < 0.3:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth + 1) for key in rng.sample(["x", "y", "10", "2"], rng.randrange(4))}


def random_rows(rng, depth=0):
    rows = [{"id": rng.choice(IDS), "name": rng.choice(NAMES)} for _ in range(rng.randrange(1, 4))]
    for row in rows:
        if depth < 2 and rng.random() < 0.35:
            row |= {"group": rng.choice([True, True, 1, False]), "config": random_rows(rng, depth + 1)}
        elif rng.random() < 0.6:
            row["config"] = {"key": random_value(rng)}
    return rows


def random_layer(rng):
    makers = [
        lambda: {"insert": random_rows(rng)},
        lambda: {"id": rng.choice(IDS), "insert": random_rows(rng), "disabled": True},
        lambda: {"id": rng.choice(IDS), "config": random_rows(rng, 1)},
        lambda: {"id": rng.choice(IDS), "config": {"key": random_value(rng)}},
        lambda: {"id": rng.choice(IDS), "name": rng.choice(NAMES), "disabled": random_value(rng)},
        lambda: {"id": rng.choice([*IDS, "", None]), rng.choice(["disabled", "group", "7"]): random_value(rng)},
    ]
    patches = [rng.choice(makers)() for _ in range(rng.randrange(9))]
    return rng.choice([patches, to_yaml(patches)])


def random_stack(box, seed):
    """Writes the profile `mine`, and returns its overlays."""
    rng = random.Random(seed)
    box.bundle("mine", "first", [{"insert": random_rows(rng)} for _ in range(3)])
    box.bundle("mine", "second", random_layer(rng))
    box.profile("mine", ["first", "second"])
    box.patch("mine", random_layer(rng))
    box.write("home/cordis.patch.yml", random_layer(rng))
    return [box.write(f"overlay {number}.yml", random_layer(rng)) for number in range(rng.randrange(4))]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("profile", ["web", "headless", "sdk", "sdk-minimal", "acp"])
def test_shipped_profiles(box, version, profile):
    check_parity(box.use(version), profile)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", range(4))
def test_random_stacks(box, version, seed):
    assert check_parity(box.use(version), "mine", *random_stack(box, f"{version} {seed}")).returncode == 0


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


@pytest.mark.parametrize(
    "file", [f for f in DIALECT if f.stem.startswith("compose-") and f.stem not in BEYOND], ids=lambda file: file.stem
)
def test_patch_rules(box, file):
    box.profile("bare", [])
    check_parity(box, "bare", file)
