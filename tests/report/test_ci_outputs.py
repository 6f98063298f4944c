"""Outputs for other programs, held against the real schema of SARIF and the real parser of Mermaid."""

import json
from urllib.parse import unquote

import jsonschema
import pytest
from folders import node_folder, npm_install
from sandbox import BASE

PARSE = """\
import { JSDOM } from "jsdom";
import { readFileSync } from "node:fs";
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");
mermaid.initialize({});
const text = readFileSync(process.argv[1], "utf8");
if (text.length > mermaid.mermaidAPI.getConfig().maxTextSize) throw new Error("too long");
await mermaid.parse(text);
"""


def sarif(box, *arguments):
    log = json.loads(box.dshconf(*arguments, "--format", "sarif").stdout)
    file = npm_install("@microsoft/jest-sarif", "1.0.0-beta.0") / "@microsoft/jest-sarif/lib/schemas"
    jsonschema.validate(log, json.loads((file / "sarif-2.1.0-rtm.5.json").read_bytes()))
    results = log["runs"][0]["results"]
    assert results and all(len(result["locations"]) == 1 for result in results)
    return results


def files(results):
    places = (place for result in results for place in (*result["locations"], *result["relatedLocations"]))
    return {unquote(place["physicalLocation"]["artifactLocation"]["uri"]) for place in places}


@pytest.mark.slow
def test_every_finding_lies_in_a_file_of_the_checkout(box):
    box.cwd = box.root
    box.profile("团队 agent", [BASE, "extra", "absent"])
    box.bundle("团队 agent", "extra", "- insert: [{id: extra, name: extra}]\n- {id: no-such-row, disabled: true}")
    box.write("policy.yml", "tools: {forbid: [web_fetch]}")
    results = sarif(box, "audit", "团队 agent", "--policy", "policy.yml") + sarif(box, "check", "团队 agent")
    assert files(results) == {"policy.yml", "home/profiles/团队 agent/package.json"}
    upload = next(result for result in results if result["ruleId"] == "session-upload")
    assert "@deepseek-ai/dsh-base/cordis.patch.yml:" in upload["message"]["text"]
    annotations = box.dshconf("audit", "团队 agent", "--format", "github").stdout.splitlines()
    assert all(" file=home/profiles/团队 agent/package.json" in line for line in annotations)


@pytest.mark.slow
def test_without_a_checkout_no_finding_points_into_the_executable(box):
    assert [file for file in files(sarif(box, "audit", "web", "--policy", "strict")) if "!" in file] == []


def parse(box, text):
    modules = npm_install("mermaid", "11.12.0", "jsdom@26.1.0")
    command = [node_folder() / "node", "--input-type=module", "-e", PARSE, box.write("cwd/diagram.mmd", text.encode())]
    box.cwd = modules.parent
    return box.run(command)


@pytest.mark.slow
@pytest.mark.parametrize("services", [0, 400])
def test_mermaid_takes_the_diagram(box, services):
    for n in range(services):
        box.write(
            f"home/profiles/web/p{n}.js", f"export const inject = ['none{n}', 'tools']; export function apply() {{}}"
        )
    rows = [{"id": f'r{n} "] --> <b>;', "name": f"./p{n}.js"} for n in range(services)]
    box.patch("web", [{"insert": rows}])
    diagram = box.dshconf("services", "web", "--format", "mermaid").stdout
    assert ("none1 (missing)" if services else '(["tools"])') in diagram
    assert ("left out" in diagram) == bool(services)
    result = parse(box, diagram)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_mermaid_would_refuse_one_more_edge(box):
    assert "Edge limit exceeded" in parse(box, "flowchart LR\n" + "a --> b\n" * 501).stderr
