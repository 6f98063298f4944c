"""Our reading of skills, credentials and settings against the installation's `yaml` package on Node.js."""

import json
import random

from altered import yaml_from_npm
from folders import node_folder, unpacked
from runtimes import wheel
from sandbox import DATA
from test_syntax_properties import mistyped

from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, jsonable
from dshconf.syntax.writer import to_yaml
from dshconf.syntax.yaml_package import PatchYaml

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


PATCH_JUDGE = """
    const { parseDocument } = require(process.argv[1]);
    const customTags = [{ tag: "tag:yaml.org,2002:js", resolve: (source) => ({ __jsExpr: source }) }];
    const read = (text) => {
      try {
        const document = parseDocument(text, { schema: "core", customTags, logLevel: "error" });
        return document.errors.length + document.warnings.length ? null : JSON.parse(JSON.stringify([document.toJS()]));
      } catch { return null }
    };
    console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(read)));
"""
PATCH = """\
- id: web # mine
  disabled: !!js process.platform === 'win32'
  config:
    url: "http://127.0.0.1:9/v1"
    numbers: [0x1f, .5, 1e3]
    text: |
      two
      lines
- insert:
    - id: a
      name: '@scope/a'
"""


def test_patch_files_as_versions_after_0_2_2_read_them(box):
    rng = random.Random(2)
    parser = PatchYaml(lambda name: (yaml_from_npm() / "dist" / name).read_text(encoding="utf-8"))
    odd_words = ["0b1", "-.5", "+.5", "-0x1", "1e999", "+0o7", "1_000"]
    texts = [decode(file.read_bytes()) for file in sorted(DATA.glob("dialect/*.yml")) if file.stat().st_size < 2000]
    texts = [text for text in texts if "!!binary" not in text and "1e999" not in text]  # JSON has neither
    texts += [*(mistyped(rng, PATCH) for _ in range(700)), to_yaml(odd_words)]
    judge = [node_folder() / "node", "-e", PATCH_JUDGE, yaml_from_npm()]
    judged = json.loads(box.run(judge, json.dumps(texts)).stdout)

    def agrees(text, verdict):
        try:
            value = read_yaml(text, parser, always_ask=parser.doubts_layout(text)).value
        except UnreadableError as error:
            return verdict is None or error.rule.is_limit
        return verdict == [None if value is ABSENT else jsonable(value)]

    assert (100 < judged.count(None) < 500, judged[-1]) == (True, [odd_words])
    assert not "\n====\n".join(text for text, verdict in zip(texts, judged, strict=True) if not agrees(text, verdict))
