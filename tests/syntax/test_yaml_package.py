"""Our reading of skills, credentials and settings against the installation's `yaml` package on Node.js."""

import json
import random

from folders import node_folder, unpacked
from runtimes import wheel
from test_syntax_properties import mistyped

from dshconf.installation.machine import Machine
from dshconf.installation.runtime.discovery import find_runtime
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, jsonable

SAMPLES = [
    "name: notes\ndescription: Use it when a release is due, or for 说明.\nuser-invocable: true\n",
    'name: "notes"\ndescription: >-\n  Two lines\n  of text.\nallowed-tools: [Read, Grep]\nmetadata:\n  version: 1.0\n',
    "version: 1\nrefs:\n  KEY: 'abc-123' # mine\nrecords:\n  a/b: {kind: api-key, key: x}\n",
    "llm-pi-ai:\n  providers:\n    gate:\n      baseURL: http://127.0.0.1:9/v1\n      models:\n        - id: small\n",
]
JUDGE = """
    const { parse } = require(process.argv[1]);
    const read = (text) => { try { return [parse(text, { logLevel: "error" }) ?? null] } catch { return null } };
    console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(read)));
"""


def test_each_typo_gets_the_same_verdict_and_value(box):
    rng, package = random.Random(1), find_runtime(str(wheel()), Machine.current()).yaml_package
    texts = [mistyped(rng, rng.choice(SAMPLES)) for _ in range(1500)]
    judged = json.loads(box.run([node_folder() / "node", "-e", JUDGE, unpacked() / "yaml"], json.dumps(texts)).stdout)

    def ours(text):
        try:
            value = package.parse(text).value
        except UnreadableError:
            return None
        return [None if value is ABSENT else jsonable(value)]

    assert 200 < judged.count(None) < 1000
    assert [(text, verdict) for text, verdict in zip(texts, judged, strict=True) if ours(text) != verdict] == []
