"""For random plugins, a sealed trial gives the verdict of an unsealed one or none, and has no effect."""

import os
import random
import sys

import pytest
from effects import RUNGS, Ears, add_plugins, marked
from restricted_profiles import seeds

PROFILE = "sdk-minimal"
PRELUDE = """
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
const get = (url) => new Promise((done, fail) => http.get(url, (answer) => done(answer.resume())).on("error", fail));
const later = (work) => new Promise((done) => setTimeout(() => done(work()), 5));
"""
DEEDS = (
    "",
    "await fetch(url)",
    "await get(url)",
    "await later(() => get(url))",
    "execFileSync(python, ['-c', `import urllib.request as r; r.urlopen('${url}')`], { stdio: 'ignore' })",
    "execFileSync(python, ['-c', `open('${name}.txt', 'w')`], { stdio: 'ignore' })",
    "fs.writeFileSync(`${os.homedir()}/${name}`, 'x'); fs.renameSync(`${os.homedir()}/${name}`, name)",
    "fs.readFileSync('no such file')",
    "throw new Error('broken')",
)
HANDLINGS = ("{deed}", "try {{ {deed} }} catch {{ throw new Error('sorry') }}", "try {{ {deed} }} catch {{ return }}")


def random_plugins(rng, url):
    plugins = {}
    for number in range(10):
        name, needs = f"p{number}", [f"p{rng.randrange(number)}"] if number and rng.random() < 0.3 else []
        body = rng.choice(HANDLINGS).format(deed=rng.choice(DEEDS))
        apply = f"export async function apply(ctx, {{ name, url, python }}) {{ {body}; ctx.provide('{name}', {{}}) }}"
        source = f"{PRELUDE}export const inject = {needs};\n{apply}"
        plugins[name] = source, {"name": name, "url": url, "python": sys.executable}
    return plugins


@pytest.mark.boot
@pytest.mark.parametrize("seed", seeds(len(RUNGS)))
def test_the_seal_changes_no_verdict(box, seed):
    def states(*options, **env):
        answer = box.json("plugins", PROFILE, "--live", *options, **env)
        return {os.path.basename(plugin["name"]): plugin["state"] for plugin in answer["plugins"]}

    with Ears() as ears:
        add_plugins(box, PROFILE, **random_plugins(random.Random(seed + 6), f"http://127.0.0.1:{ears.tcp}/"))
        before = marked(box)
        sealed = states(DSHCONF_SEAL=RUNGS[seed % len(RUNGS)])
        assert (marked(box), ears.heard) == (before, [])
        real = states("--unsealed")

    judged = {name: state for name, state in sealed.items() if state != "unknown"}
    assert judged and "unknown" not in real.values()
    assert judged == {name: real[name] for name in judged}
