"""`check --fix` widens nothing without a yes."""

import pytest
from editing_rig import at_a_terminal, dumped
from sandbox import BASE

FIX = ("--fix", "--unsafe-fixes")
LOG, LLM = "session-log-deepseek", "llm-deepseek"
NO_EXPORTER = "- {id: session-telemetry-otel, config: {shutdownTimeoutMillis: 1}}\n"
NO_LOG = "- {id: session-log-deepseek, config: {enabled: false}}\n"
NO_FETCH = "- {id: tool-web, config: {fetch: false, searchTimeoutMs: 60000}}\n"
HARMLESS = "- {id: tool-todo, disabled: 'yes'}\n"

WIDENING = {
    "restated-exporter": (NO_EXPORTER, "uploads"),
    "restated-mode": ("- {id: sandbox-policy, config: {workspaceRoot: /srv}}\n", "sandbox"),
    "off-read-as-on": ("- {id: session-log-deepseek, disabled: off}\n", "uploads"),
    "typo-drops-an-opt-out": (NO_LOG + "- {id: session-log-deepsek, config: {maxBytes: 9}}\n", "uploads"),
    "typo-drops-a-switch": (NO_FETCH + "- {id: tool-wbe, config: {searchTimeoutMs: 9}}\n", "web_fetch"),
    "other-plugins-patch": (NO_FETCH + "- {id: tool-web, name: other, config: {searchTimeoutMs: 9}}\n", "web_fetch"),
    "patch-of-another-profile": ("- {id: ui-theme, name: '@deepseek-ai/dsh-tool-ask-user', config: {}}\n", "ask_user"),
    "own-provider": ("- {id: agent-default-model, config: {provider: deepseek-local, model: m}}\n", "provider"),
}


@pytest.fixture(autouse=True)
def with_telemetry(box):
    """Nothing boots here, and the row that the variable switches off is not checked."""
    del box.env["DSH_TELEMETRY_DISABLED"]


@pytest.mark.sample(1)
@pytest.mark.parametrize(("text", "word"), WIDENING.values(), ids=WIDENING)
def test_a_fix_that_widens_waits_for_a_yes_and_the_others_do_not(box, text, word):
    file = box.patch("headless", text + HARMLESS)
    fixed = box.json("check", "headless", *FIX, status=2)["fix"]
    assert word in " ".join(each["message"] for part in fixed["undecided"] for each in part["related"])
    assert file.read_text() == text + HARMLESS.replace("'yes'", "true")
    result = box.dshconf("check", "headless", *FIX, "--yes")
    assert result.returncode != 2 and word in result.stderr and not file.read_text().startswith(text)


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("text", "row", "key", "value"),
    [
        ("- {id: session-log-deepseek, disabled: no}", LOG, "disabled", False),
        ("- {id: tool-web, disabled: true}\n- {id: tool-wbe, disabled: false}", "tool-web", "disabled", False),
        (NO_LOG + "- {id: session-log-deepsek, config: {enabled: true}}", LOG, "config", {"enabled": True}),
        ("- {id: llm-deepseek, config: {baseUrl: 'http://[::1]'}}", LLM, "config", {"baseURL": "http://[::1]"}),
        ("- {id: ask, name: '@deepseek-ai/dsh-tool-ask-user'}", "ask", "id", "ask"),
    ],
)
def test_a_mended_typo_gives_what_was_written_without_a_yes(box, text, row, key, value):
    box.patch("sdk", text)
    assert box.json("check", "sdk", *FIX)["fix"]["undecided"] == []
    assert dumped(box, "sdk")[row][key] == value


@pytest.mark.sample(1)
@pytest.mark.parametrize(("typed", "is_written"), [("y\n", True), ("\n", False)])
def test_a_terminal_is_told_what_widens_and_asked(box, typed, is_written):
    box.patch("sdk", NO_EXPORTER)
    result = at_a_terminal(box, typed, "check", "sdk", *FIX)
    assert "uploads data" in result.stderr.partition("[y/N]")[0] and (result.returncode != 2) == is_written
    assert ("exporter" in dumped(box, "sdk")["session-telemetry-otel"]["config"]) == is_written


def test_a_fix_of_the_home_patch_does_not_widen_another_profile(box):
    box.patch("headless", NO_FETCH)
    file = box.write("home/cordis.patch.yml", text := "- {id: tool-wbe, config: {searchTimeoutMs: 9}}\n")
    (part,) = box.json("check", "sdk", *FIX, status=2)["fix"]["undecided"]
    assert 'profile "headless"' in part["related"][0]["message"] and file.read_text() == text


def test_a_question_quotes_no_secret(box):
    box.patch("sdk", NO_EXPORTER.replace("1}", "1, apiKey: correct-horse-9-battery}"))
    result = at_a_terminal(box, "\n", "check", "sdk", *FIX, status=2)
    assert "correct-horse" not in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("owner", ["sdk", "headless"])
def test_dsh_is_not_made_to_start_past_a_restriction_that_has_no_effect(box, owner):
    box.profile("headless", [BASE, "@deepseek-ai/dsh-headless"])
    box.patch(owner, "- {id: tool-bash, disable: true}\n")
    file = box.write("home/cordis.patch.yml", "# nothing\n")
    (part,) = box.json("check", "sdk", "--fix", status=2)["fix"]["undecided"]
    assert "bash" in part["related"][0]["message"] and file.read_text() == "# nothing\n"
    box.dshconf("check", "sdk", "--fix", "--yes")
    assert "tool-bash" in dumped(box, "sdk")


def test_dsh_is_made_to_start_once_the_restriction_is_mended_too(box):
    box.patch("sdk", "[]\n- {id: tool-bash, disable: true}\n")
    box.dshconf("check", "sdk", *FIX, status=0)
    assert dumped(box, "sdk")["tool-bash"]["disabled"] is True
