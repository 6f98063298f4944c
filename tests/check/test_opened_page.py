"""A trial of a web profile opens the real page in a browser."""

import json
import select
import socket
import sys
from pathlib import Path

import pytest
from browser_plugins import install, mend_wheel, runs, script, waits, with_browser
from systems import needs_sh

from dshconf.boot.browser import find_browser
from dshconf.fs.machine import Machine

THROWS = script("return { apply(ctx) {\n  ctx.oldMethod()\n} }")


def live(box, status, **env):
    """Return the findings that are no notes, and the notices."""
    result = box.dshconf("check", "web", "--live", "--no-turn", "--format", "json", status=status, **env)
    findings = json.loads(result.stdout)["findings"]
    return [finding for finding in findings if finding["severity"] != "note"], " ".join(result.stderr.split())


@pytest.mark.boot
def test_a_failing_half_is_found_beside_the_fault_of_the_wheel(box):
    with_browser(box)
    provider = script("return { apply(ctx) { throw Error('no room'); ctx.provide('notes', {}) } }")
    halves = {"throws": THROWS, "provider": provider, "victim": waits("notes"), "patient": waits("uiWorkspace")}
    install(box, halves | {"sound": runs("")})
    findings, said = live(box, 1)
    found = {finding["package"]: finding for finding in findings}
    assert {finding["rule"] for finding in findings} == {"failed-in-page"}
    assert set(found) == {"throws", "provider"}
    assert (Path(found["throws"]["file"]).name, found["throws"]["line"]) == ("client.js", 5)
    assert "oldMethod" in found["throws"]["message"]
    assert "dshconf disable web throws" in found["throws"]["hint"]
    assert "never finishes loading" in said
    assert "patient" in said


@pytest.mark.boot
@pytest.mark.skipif(sys.platform != "linux", reason="these are the seals of Linux")
@pytest.mark.parametrize("seal", ["namespaces", "landlock", "guards"])
def test_the_browser_reaches_only_the_trial_and_ends_with_it(box, seal):
    with_browser(box)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        tries = f"""new WebSocket('ws://127.0.0.1:{server.getsockname()[1]}')
        const urls = 'stun:127.0.0.1:{datagrams.getsockname()[1]}'
        const peer = new RTCPeerConnection({{ iceServers: [{{ urls }}] }})
        peer.createDataChannel('x'); await peer.setLocalDescription()
        await fetch('http://localhost:{server.getsockname()[1]}').catch(() => {{}})
        await fetch('http://127.0.0.1:{server.getsockname()[1]}', {{ mode: 'no-cors' }})"""
        install(box, {"online": script(f"return {{ async apply() {{ {tries} }} }}"), "throws": THROWS})
        result = box.dshconf("check", "web", "--live", "--no-turn", DSHCONF_SEAL=seal)
        assert select.select([server, datagrams], [], [], 0)[0] == []
    said = " ".join((result.stdout + result.stderr).split())
    if "cannot-seal" in said or (seal == "landlock" and "could not be opened" in said and "sandbox" in said):
        pytest.skip("this system does not give that seal, or the browser cannot start under it")
    assert said.count("error[failed-in-page]") == 1
    assert 'half of "throws" failed' in said
    assert "that was not judged, since the trial's browser reaches no host" in said
    assert "kept from connecting" not in said
    assert not [file for file in Path("/proc").glob("[0-9]*/cmdline") if str(box.root).encode() in _read(file)]


def _read(file):
    try:
        return file.read_bytes()
    except OSError:
        return b""


@pytest.mark.boot
def test_a_page_that_loads_shows_a_part_that_crashes(box):
    with_browser(box)
    crashes = """const place = { name: 'sidebar.footer.action', id: 'notes', order: 1 }
    const View = () => { throw Error('no notes') }
    return { inject: ['slots'], apply(ctx) { ctx.slots.inject(place.name, () => ctx.slots.register(place, View)) } }"""
    install(box, {"notes": script(crashes), "sound": waits("uiWorkspace"), "asks": runs("debugger; alert('hello')")})
    mend_wheel(box)
    box.patch("web", "- {id: ui-goal, disabled: true}")
    findings, said = live(box, 1)
    (finding,) = findings
    assert (finding["package"], finding["severity"], finding["line"]) == ("notes", "warning", 5)
    assert "web page" not in said


@pytest.mark.boot
def test_a_half_that_takes_the_slot_of_a_shipped_one_is_named(box):
    with_browser(box)
    takes = """const name = 'conversation.hero.workspace.directoryFlow', View = () => null
    return { inject: ['slots'], apply(ctx) { ctx.slots.inject(name, () => ctx.slots.register({ name }, View)) } }"""
    install(box, {"picker": script(takes), "sound": runs("")})
    mend_wheel(box)
    (finding,), _ = live(box, 1)
    assert finding["package"] == "picker" and "breaks that of dsh's" in finding["message"]


@pytest.mark.boot
@pytest.mark.slow
def test_bisect_finds_a_plugin_that_keeps_the_page_from_being_served(box):
    with_browser(box)
    tap = "export const inject = ['webServer']\nexport const apply = (c) => c.webServer.tapIndex(() => { throw 1 })"
    install(box, {"notes": runs("")}, files={"index.js": tap})
    said = box.dshconf("bisect", "web", "--no-turn").stdout
    assert "its page does not load" in said
    assert "HTTP status" in said
    assert "notes" in said


@pytest.mark.boot
@pytest.mark.slow
def test_a_half_that_freezes_the_page_is_found(box):
    with_browser(box)
    install(box, {"sound": runs(""), "spins": script("return { apply() {\n  while (true) {}\n} }")})
    (finding,), _ = live(box, 1)
    assert (finding["rule"], finding["package"], finding["line"]) == ("failed-in-page", "spins", 5)


@pytest.mark.boot
@needs_sh
@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        ("echo no display >&2; exit 3", "it ended with 3 no display"),
        (r"printf 'hello\0' >&4; sleep 60", "it does not answer as Chromium does"),
    ],
)
def test_a_browser_that_cannot_run_is_told_of(box, commands, reason):
    browser = box.write("browser", f"#!/bin/sh\n{commands}\n")
    browser.chmod(0o700)
    findings, said = live(box, 0, DSHCONF_BROWSER=str(browser))
    assert findings == []
    assert f"could not be opened in the browser: {reason}" in said


@pytest.mark.parametrize(
    ("platform", "place"),
    [
        ("linux", "bin/chromium"),
        ("darwin", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("win32", "local/Microsoft/Edge/Application/msedge.exe"),
    ],
)
@needs_sh
def test_where_a_browser_is_looked_for(tmp_path, platform, place):
    def find(**more):
        variables = {"PATH": str(tmp_path / "bin"), "LocalAppData": str(tmp_path / "local")}
        program, notice = find_browser(Machine(variables | more, tmp_path, tmp_path, platform))
        return program or str(notice.message)

    if platform != sys.platform or platform == "linux":
        assert "no Chrome, Edge or Chromium" in find()
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).touch(0o700)
    assert find().endswith(Path(place).name)
    assert "is off" in find(DSHCONF_BROWSER="off")
    assert "names no program" in find(DSHCONF_BROWSER="missing")
