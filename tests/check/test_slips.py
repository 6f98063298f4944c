"""One slip in the YAML gives one finding, whatever the other entries need of the spoilt one."""

import pytest

SOUND = """\
- id: tool-todo
  config:
    allowParallelInProgress: false
- insert:
    - id: own
      name: './own.mjs'
- id: own
  disabled: true
- id: llm-pi-ai
  config:
    providers:
      local: {api: openai-completions, baseURL: 'http://127.0.0.1:9/v1', models: [{id: small}], apiKeyEnv: KEY}
- id: agent-default-model
  config:
    provider: local
    model: small
- id: web
  config:
    searchProvider: deepseek-official
    fetchProvider: http
  inject: []
- insert:
    - id: own-shell
      name: '@deepseek-ai/dsh-subprocess-local'
- id: subprocess
  disabled: true
"""
SLIPS = {
    "tab": ("      name: './own", "\tname: './own"),
    "indent": ("      name: './own", "     name: './own"),
    "colon": ("    - id: own\n", "    - id own\n"),
    "quote": ("own.mjs'", "own.mjs"),
    "full-width": ("- id: own\n      name", "- id：own\n      name"),
    "dash-of-row": ("    - id: own\n", "      id: own\n"),
    "dash-of-insert": ("false\n- insert", "false\n  insert"),
    "dash-after-insert": ("\n- id: own\n", "\n  id: own\n"),
    "in-provider": ("    providers:", "\tproviders:"),
    "in-replacement": ("    - id: own-shell", "    - id own-shell"),
    "in-switch": ("subprocess\n  disabled", "subprocess\n\tdisabled"),
    "required-key-too-far-left": ("    model: small", "  model: small"),
    "key-too-far-left": ("    fetchProvider", "  fetchProvider"),
}


def findings(box, patch):
    box.write("home/profiles/headless/own.mjs", "export function apply() {}\n")
    box.patch("headless", patch)
    answer = box.json("check", "headless", DEEPSEEK_API_KEY="dummy")
    return [(found["rule"], found["line"]) for found in answer["findings"]]


def test_without_a_slip_there_is_no_finding(box):
    assert findings(box, SOUND) == []


@pytest.mark.sample(2)
@pytest.mark.parametrize("slip", SLIPS)
def test_one_slip_gives_one_finding(box, slip):
    right, wrong = SLIPS[slip]
    assert SOUND.count(right) == 1
    assert len(findings(box, SOUND.replace(right, wrong))) == 1


def test_a_fault_that_has_nothing_to_do_with_the_slip_is_still_found(box):
    patch = SOUND.replace(*SLIPS["tab"]) + "- {id: tool-wbe, disabled: true}\n"
    assert [rule for rule, _ in findings(box, patch)] == ["tab-indentation", "unknown-target"]
