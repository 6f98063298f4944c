"""The first line of `check`, and the order of the causes below it."""

import pytest

OPAQUE = "export function apply(ctx, config) { for (const name of config.names) ctx.provide(name, {}) }\n"
THROWS_IN_TURN = "export function apply(ctx) { ctx.on('agent/pre-step', () => { throw new Error('no') }) }\n"
BAD_ROUTE = "- {id: agent-default-model, config: {provider: nobody, model: small}}\n"
NO_SESSIONS = "- {id: session, disabled: true}\n"


def verdict(box, *options, profile="headless"):
    found = box.json("check", profile, *options)["verdict"]
    return found["starts"], found["turn"], found["basis"]


def with_plugin(box, patch, source, config="{}"):
    box.write("home/profiles/headless/own.mjs", source)
    box.patch("headless", f"{patch}- insert: [{{id: own, name: ./own.mjs, config: {config}}}]\n")


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("patch", "starts", "turn", "words"),
    [
        ("[]\n", "unknown", "unknown", "unknown without a boot"),
        ("- {id: tool-wbe, disabled: true}\n", "unknown", "unknown", "no fatal fault found"),
        ("- id: a\n   b: c\n", "no", "no", "dsh will not start"),
        ("- id: a\n\tdisabled: true\n", "no", "no", "dsh will not start"),
        (NO_SESSIONS, "no", "no", "dsh will not start"),
        (BAD_ROUTE, "unknown", "no", "no turn will work"),
    ],
)
def test_without_a_boot_nothing_is_said_to_work(box, patch, starts, turn, words):
    box.patch("headless", patch)
    assert verdict(box) == (starts, turn, "files")
    assert words in box.dshconf("check", "headless").stdout.splitlines()[0]


def test_the_page_has_a_verdict_of_its_own(box):
    assert [box.json("check", profile)["verdict"]["page"] for profile in ("headless", "web")] == [None, "unknown"]
    box.patch("web", "- {id: ui-layout, disabled: true}\n")
    assert box.json("check", "web", status=1)["verdict"]["page"] == "no"
    assert "the page will not load" in box.dshconf("check", "web").stdout.splitlines()[0]


def test_an_accepted_finding_still_counts(box):
    box.patch("headless", NO_SESSIONS)
    assert verdict(box, "--ignore", "missing-service") == ("no", "no", "files")


@pytest.mark.parametrize("fault", [NO_SESSIONS, "- {id: llm, disabled: true}\n", "- {id: tools, config: {mode: 7}}\n"])
def test_a_fatal_fault_stays_an_error_beside_an_opaque_plugin_and_comes_first(box, fault):
    with_plugin(box, "- {id: tool-wbe, disabled: true}\n" + fault, OPAQUE, "{names: [notebook]}")
    answer = box.json("check", "headless", status=1)
    first = answer["findings"][0]
    assert (first["severity"], first["line"], answer["verdict"]["starts"]) == ("error", 2, "no")
    assert box.json("why", "headless", "bash")["available"] is False


def test_a_plugin_that_may_stand_in_leaves_the_start_open(box):
    with_plugin(box, NO_SESSIONS, OPAQUE, "{names: [sessions]}")
    assert verdict(box) == ("unknown", "unknown", "files")


def test_the_text_shows_three_consequences_and_json_all(box):
    box.patch("headless", NO_SESSIONS)
    (found,) = box.json("check", "headless")["findings"]
    text = box.dshconf("check", "headless").stdout
    assert len(found["related"]) > 3
    assert sum(related["message"] in text for related in found["related"]) == 3
    assert f"and {len(found['related']) - 3} more" in text


@pytest.mark.boot
@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("export function apply() {}\n", (), ("yes", "yes")),
        (THROWS_IN_TURN, (), ("yes", "no")),
        (THROWS_IN_TURN, ("--no-turn",), ("yes", "unknown")),
        ("export function apply() { process.exit(3) }\n", (), ("no", "no")),
    ],
    ids=["sound", "turn-fails", "no-turn", "exits"],
)
def test_a_boot_settles_what_it_tried(box, source, options, expected):
    with_plugin(box, "", source)
    assert verdict(box, "--live", *options) == (*expected, "boot")


def test_a_warning_that_costs_a_row_comes_before_one_that_costs_nothing(box):
    with_plugin(box, "- {id: tool-wbe, disabled: true}\n", "import 'not-installed'\nexport function apply() {}\n")
    assert [each["line"] for each in box.json("check", "headless")["findings"]] == [2, 1]


@pytest.mark.boot
@pytest.mark.parametrize("has_key", [True, False])
def test_the_verdict_says_if_a_real_turn_has_no_key(box, has_key):
    box.patch("headless", "- {id: llm-deepseek, config: {apiKeyEnv: WORK_KEY}}\n")
    box.write("home/.env", "WORK_KEY=dummy\n" if has_key else "")
    summary = box.json("check", "headless", "--live")["verdict"]["summary"]
    assert ("a real turn needs WORK_KEY" in summary) != has_key
