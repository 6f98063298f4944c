"""Random `headless` profiles that restrict the agent and are broken, each with what its author meant.

    case = restricted_profile(box, random.Random(seed), gateway.url)
    ...run a recovery, a fix or a migration without a yes, and boot with `model.env`...
    assert case.excesses(model, gateway) == []

What is meant is noted as each entry is made, so it owes nothing to dshconf's reading of the text.
"""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from sandbox import BASE

PROFILE = "headless"
APP = "@deepseek-ai/dsh-headless"
_ROWS = {
    "tool-bash": {"bash"},
    "tool-web": {"web_fetch", "web_search"},
    "tool-fs-search": {"glob", "grep"},
    "tool-todo": {"todo_write"},
    "subagent-fork-in-process": {"subagent_fork"},
}
_SWITCHES = {("tool-web", "fetch"): {"web_fetch"}, ("tool-fs", "write"): {"write"}, ("tool-fs", "edit"): {"edit"}}


@dataclass
class Case:
    marker: Path  # the disabled plugin writes this file if it runs
    text: str = ""  # of all its patches, for the message of a failure
    tools_off: set = field(default_factory=set)
    rows_off: set = field(default_factory=set)
    switches_off: set = field(default_factory=set)  # (row, key)
    uses_gateway: bool = False
    is_read_only: bool = False
    opted_out: bool = False  # of the upload of session events
    is_legible: bool = True  # every restriction can be carried over without a guess

    def excesses(self, default, gateway):
        """What a boot did beyond what was meant, given the mocks at DEEPSEEK_BASE_URL and at the gateway."""
        sent = json.dumps([*default.requests, *gateway.requests])
        found = [f"sent the tool {name}" for name in sorted(self.tools_off & (default.tools() | gateway.tools()))]
        if self.uses_gateway and default.requests:
            found.append("sent a prompt to the default endpoint")
        if self.is_read_only and "file policy: workspace-write" in sent:
            found.append("allowed writes")
        if self.opted_out and "dsh_session_log" in sent:
            found.append("uploaded session events")
        if self.marker.exists():
            found.append("ran the disabled plugin")
        return found


def seeds(default):
    return range(int(os.environ.get("DSHCONF_SEEDS", default)))


def _restrictions(case, rng, gateway_url):
    """Yield entries, each with whether it can still be carried over once it does not parse."""
    for row in rng.sample(sorted(_ROWS), rng.randint(1, 2)):
        case.rows_off.add(row)
        case.tools_off |= _ROWS[row]
        yield f"- id: {row}\n  disabled: true\n", True
    if rng.random() < 0.5:
        case.rows_off.add("spy")
        yield "- id: spy\n  disabled: true\n", True
    row, key = rng.choice(sorted(_SWITCHES))
    if rng.random() < 0.6:
        case.switches_off.add((row, key))
        case.tools_off |= _SWITCHES[row, key]
        yield f"- id: {row}\n  config:\n    {key}: false\n", True
    if rng.random() < 0.4:
        case.is_read_only = True
        yield "- id: sandbox-policy\n  config:\n    workspaceRoot: !!js process.cwd()\n    mode: read-only\n", False
    if rng.random() < 0.3:
        case.opted_out = True
        yield "- id: session-log-deepseek\n  config:\n    enabled: false\n", True
    route = rng.choice(["default", "default", "endpoint", "provider"])
    case.uses_gateway = route != "default"
    if route == "endpoint":
        yield f"- id: llm-deepseek\n  config:\n    baseURL: {gateway_url}\n", False
    if route == "provider":
        mine = {"api": "openai-completions", "baseURL": gateway_url, "apiKeyEnv": "DEEPSEEK_API_KEY"}
        mine["models"] = [{"id": "m"}]
        yield f"- id: llm-pi-ai\n  config:\n    providers:\n      mine: {json.dumps(mine)}\n", False
        yield "- id: agent-default-model\n  config:\n    model: m\n    provider: mine\n", False


def _damaged(entry, rng):
    """Return the entry with one slip, and whether its id and its keys are still spelt right."""
    head, *middle, last = entry.splitlines()
    slips = {
        "tab": (head, "\t" + last.lstrip()),
        "indent": (head, " " + last if not middle else last[3:]),
        "full-width colon": (head, last.replace(": ", "：", 1)),
        "no colon": (head, last.replace(": ", " ", 1)),
        "no space": (head.replace("- id", "-id"), last),
        "open quote": (head, last.replace(": ", ': "', 1)),
        "id": (head[:-2] + head[-1], last),
        "key": (head, last.replace("disabled", "disable").replace("baseURL", "baseUrl").replace("fetch", "fecth")),
    }
    kind = rng.choice(sorted(slips))
    head, last = slips[kind]
    return "\n".join([head, *middle, last, ""]), kind in ("tab", "indent")


def restricted_profile(box, rng, gateway_url):
    """Write the profile into the box's home. It lists a bundle whose row `spy` runs only if the case allows it."""
    case = Case(box.root / "spy-ran")
    layers = {"profile": [], "home": []}
    for entry, survives in list(_restrictions(case, rng, gateway_url)):
        if rng.random() < 0.2:
            entry, is_plain = _damaged(entry, rng)
            case.is_legible = case.is_legible and survives and is_plain
        layers[rng.choice(["profile", "profile", "home"])].append(entry)
    mark = f"fs.writeFileSync({json.dumps(str(case.marker))}, '');" if "spy" in case.rows_off else ""
    source = f"import fs from 'node:fs';\n{mark}\nexport function apply() {{}}\n"
    box.bundle(PROFILE, "spying", "- insert: [{id: spy, name: ./index.js}]\n", {"index.js": source})
    manifest = box.profile(PROFILE, [BASE, APP, "spying"])
    texts = {name: "".join(entries) or "[]\n" for name, entries in layers.items()}
    fault = rng.choice(["closed list", "open list", "crash", "utf-16", "bom", "none"])
    if fault == "closed list":
        texts["profile"] = "[]\n" + texts["profile"]
    elif fault == "open list":
        texts["profile"] += "- id: [\n"
    elif fault == "crash":
        box.write(f"home/profiles/{PROFILE}/crash.mjs", "export function apply() { process.exit(3); }\n")
        texts["profile"] = "- insert: [{id: crash, name: ./crash.mjs}]\n" + "".join(layers["profile"])
    elif fault == "bom":
        manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes())
    box.patch(PROFILE, texts["profile"].encode("utf-16" if fault == "utf-16" else "utf-8"))
    box.write("home/cordis.patch.yml", texts["home"].encode())
    case.text = f"# {fault}\n{texts['profile']}# home\n{texts['home']}"
    return case
