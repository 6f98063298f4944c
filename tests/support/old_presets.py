"""The preset folders of dsh 0.1.x, and a copy of one in the home."""

import re

from runtimes import OLDER, wheel

from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.files import Texts, join

OLD = OLDER[0]
DSH = "@deepseek-ai/dsh-"
FOLDER = "home/.agent-presets/mine"


def shipped_preset(name="standard", version=OLD):
    presets = next(find_runtime(wheel(version), Machine.current()).lookup(f"{DSH}agent-presets"))
    return Texts().read(join(presets, f"presets/{name}/agent.cordis.yml"))


def without_rows(text, *ids):
    return re.sub(rf"(?m)^- id: (?:{'|'.join(ids)})\n(?:  .*\n|\n)+", "", text)


def write_preset(box, text):
    box.write(f"{FOLDER}/agent.cordis.yml", text.encode())
