"""Plugins that wait for an event which this dsh no longer sends."""

import pytest
from runtimes import OLDER

OLD = "ctx.on('agent/session-start', () => {})"


def with_plugins(box, *bodies):
    for number, body in enumerate(bodies):
        source = f"const START = 'agent/session-start'\nexport function apply(ctx) {{\n{body}\n}}"
        box.write(f"home/profiles/sdk/p{number}.mjs", source)
    box.patch("sdk", [{"insert": [{"id": f"p{n}", "name": f"./p{n}.mjs"} for n in range(len(bodies))]}])


def severities(box):
    return [f["severity"] for f in box.json("check", "sdk")["findings"] if f["rule"] == "dropped-event"]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("bodies", "found"),
    [
        ([OLD], ["warning"]),
        (["ctx.on?.(START, () => {})"], ["warning"]),
        ([OLD, "ctx.on('agent/created', (made) => ctx.emit?.(START, made))"], []),
        (["ctx.once(START, () => {})"], ["warning"]),
        ([f"{OLD}; ctx.on('agent/status', () => {{}})"], ["warning"]),
        (["ctx.on('settings/updated', () => {}); ctx.on('agent/status', () => {})"], ["note"]),
        ([f"// {OLD}"], []),
        ([f"{OLD}; ctx.on('agent/created', () => {{}})"], []),
        ([OLD, "ctx.on('agent/created', (made) => ctx.emit(START, made))"], []),
        (["ctx.on('notes/saved', () => {})"], []),
    ],
)
def test_only_an_event_that_nobody_sends_any_more_is_reported(box, bodies, found):
    with_plugins(box, *bodies)
    assert severities(box) == found


def test_the_version_that_sends_it_raises_no_alarm(box):
    with_plugins(box.use(OLDER[0]), OLD)
    assert severities(box) == []


def test_why_and_plugins_name_the_event(box):
    with_plugins(box, OLD)
    (plugin,) = box.json("plugins", "sdk", status=1)["plugins"]
    assert plugin["state"] == "failed" and "agent/session-start" in plugin["reason"]
    assert box.json("why", "sdk", "p0", status=1)["cause"]["rule"] == "dropped-event"
