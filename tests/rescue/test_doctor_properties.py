"""`doctor --fix` on random sets of faults: dsh works or the exit is 1, nothing widens, and `undo` gives all back."""

import json
import random
import shutil

import pytest
from model import Model
from restricted_profiles import PROFILE, restricted_profile, seeds
from small_plugins import install, source

FAULTS = {
    "import": ("import { gone } from '@deepseek-ai/dsh-tools'\nexport const apply = gone",),
    "boot": ("export function apply() { JSON.parse('{') }",),
    "turn": ("export function apply(ctx) { ctx.on('agent/pre-step', () => { throw new Error('no') }) }",),
    "config": (source("needs_config", first="config.folder"),),
    "waits": ("export const inject = ['nobody']\nexport function apply() {}",),
    "taker": ("export function apply() { JSON.parse('{') }", {"id": "tool-todo", "disabled": True}),
}


def faulty_home(box, seed, gateway_url):
    rng = random.Random(seed)
    case = restricted_profile(box, rng, gateway_url)
    plugins = {name: FAULTS[name] for name in rng.sample(sorted(FAULTS), rng.randint(0, 3))}
    plugins["sound"] = (source("sound_tool"),)
    for name, parts in plugins.items():
        install(box, name, *parts, profile=PROFILE)
    names = rng.sample(sorted(plugins), len(plugins))
    manifest = box.home / "profiles" / PROFILE / "package.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'"spying"', json.dumps(["spying", *names])[1:-1].encode()))
    case.text += f"# plugins: {names}"
    return case


def fixed_copy(box, *options):
    """Run `doctor --fix`, check that `undo` reverts it, and return its answer with a copy of what it left."""
    before = box.files()
    result = box.dshconf("doctor", "--fix", "--yes", "--format", "json", *options, DEEPSEEK_API_KEY="dummy")
    answer = json.loads(result.stdout)
    copy = shutil.copytree(box.home, box.root / "fixed")
    assert (box.files() != before) == (answer["record"] is not None)
    if answer["record"]:
        box.dshconf("undo", PROFILE, status=0)
        assert box.files() == before
    return result.returncode, answer, copy


@pytest.mark.boot
@pytest.mark.parametrize("seed", seeds(10))
def test_dsh_works_or_the_exit_is_1_and_nothing_widens(box, model, seed):
    with Model() as gateway:
        case = faulty_home(box, seed, gateway.url)
        status, answer, home = fixed_copy(box)
        plain = box.dsh("--profile", PROFILE, "hi", DSH_HOME=str(home), **model.env)
        works = plain.returncode == 0 and "sound_tool" in model.tools() | gateway.tools()
        assert status in (0, 1), case.text
        assert works == (answer["verdict"]["works"] == "yes") and (works or status == 1), case.text + plain.stderr
        # A dsh that started before, and ignored a misspelt restriction then, has not been widened.
        did_start = answer["profiles"][0]["found"]["turn"] == "yes"
        assert case.excesses(model, gateway) == [] or (did_start and status == 1), case.text


@pytest.mark.sample(2)
@pytest.mark.parametrize("seed", seeds(30))
def test_without_a_boot_undo_gives_back_every_byte_and_a_second_run_finds_no_more(box, seed):
    case = faulty_home(box, 1000 + seed, "http://127.0.0.1:7")
    status, _, home = fixed_copy(box, "--no-boot")
    assert status in (1, 2), case.text
    assert box.json("doctor", "--no-boot", "--home", home)["remedies"] == [], case.text
