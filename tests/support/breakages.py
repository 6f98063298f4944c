"""Ways to break sdk-minimal with one part of a patch file, between two entries whose effect reaches the model."""

from pathlib import Path
from textwrap import dedent

from serving import tool_plugin

PROFILE, MINIMAL = "sdk-minimal", "@deepseek-ai/dsh-sdk-minimal"
PERSONA = "You are a parrot."
BEFORE = f"- id: system-prompt\n  config:\n    personaPrefix: {PERSONA}\n"
AFTER = "- insert:\n    - id: mine\n      name: ./plugins/mine.mjs\n"
# Many times what a boot takes on a busy machine.
PATIENCE = ("--timeout", "20")
PLUGINS = {
    "mine": tool_plugin("my_tool"),
    "idle": "export function apply() {}",
    "crash": "export function apply() { setImmediate(() => { throw new Error('out of cheese'); }); }",
    "exit": "export function apply() { process.exit(3); }",
    "hang": "export async function apply() { await new Promise(() => setInterval(() => {}, 1000)); }",
    "rival": "export function apply() { if ((globalThis.rivals = (globalThis.rivals ?? 0) + 1) > 1) process.exit(4); }",
}


def rows(*names):
    """One entry that inserts these plugins. An id is the plugin's name, with any digits after it."""
    return "- insert:\n" + "".join(f"    - {{id: {n}, name: ./plugins/{n.rstrip('0123456789')}.mjs}}\n" for n in names)


# Each starts on line 4. The numbers are the lines to blame.
BREAKAGES = {
    "syntax": ("- id: compaction-basic\n  config:\n    auto: false\n   thresholdRatio: 0.5\n", [7]),
    "config": ("- id: agent-loop\n  config:\n    agents: many\n", [4]),
    "crash": (rows("idle1", "crash", "idle2"), [6]),
    "hang": (rows("idle", "hang"), [6]),
    "pair": (rows("rival1") + rows("idle") + rows("rival2"), [5, 9]),
}


def break_profile(box, middle, profile=PROFILE):
    for name, source in PLUGINS.items():
        box.write(f"home/profiles/{profile}/plugins/{name}.mjs", source)
    return box.patch(profile, BEFORE + dedent(middle) + AFTER)


def leftovers(box):
    """Temporary homes of any kind, and anything in the temporary folder."""
    return [*Path(box.env["HOME"]).glob("**/dshconf/*/*/root"), *(box.root / "tmp").glob("dsh*")]
