"""An MCP row with an argument, a variable or a header that has no value is refused by dsh."""

import pytest
from runtimes import OLDER, wheel

STDIO = "transport: stdio, command: node"
UNSET = "!!js process.env.UNSET"
CONFIGS = {
    "config.env.X": f"{STDIO}, env: {{X: {UNSET} }}",
    "config.args": f"{STDIO}, args: [{UNSET} ]",
    "config.headers.X": "transport: streamable-http, url: 'http://127.0.0.1:9', headers: {X: null}",
}


def row(name, config):
    plugin = "'@deepseek-ai/dsh-mcp-client'"
    return f"- insert: [{{id: {name}, name: {plugin}, config: {{serverName: {name}, {config}}}}}]\n"


@pytest.mark.boot
def test_check_names_the_values_that_dsh_refuses(box, model):
    box.patch("headless", "".join(row(f"m{number}", config) for number, config in enumerate(CONFIGS.values())))
    assert box.dsh("--profile", "headless", "hi", **model.env).stderr.count("ValidationError") == len(CONFIGS)
    findings = box.json("check", "headless", status=1)["findings"]
    assert [finding["rule"] for finding in findings] == ["invalid-config"] * len(CONFIGS)
    assert all(key in finding["message"] for key, finding in zip(CONFIGS, findings, strict=True))
    assert "UNSET" in findings[0]["hint"]


def test_it_stops_an_older_dsh_unless_the_variable_is_set(box):
    box.patch("sdk", row("m", CONFIGS["config.env.X"]))
    command = ("check", "sdk", "--runtime", wheel(OLDER[0]))
    assert [finding["severity"] for finding in box.json(*command, status=1)["findings"]] == ["error"]
    box.json(*command, status=0, UNSET="")
