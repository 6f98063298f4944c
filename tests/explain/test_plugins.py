"""`plugins` lists each third-party package, and calls none running that no boot has shown."""

import pytest
from small_plugins import PROFILE, install, listed, plugins, source, states


@pytest.fixture
def local(box):
    """Fill the profile with one package of each kind, and return the file of its local plugin."""
    install(box, "sound", source("sound_a", "sound_b"), {"id": "tools", "config": {"mode": "native"}}, version="2.1.0")
    install(box, "thrower", source("never", first="throw new Error('no licence')"))
    install(box, "parked", source("parked_tool"))
    install(box, "unlisted", source("unlisted_tool"))
    install(box, "gated", source("gated_tool"), engines={"dsh": "<0.1.0"})
    box.bundle(PROFILE, "settings-only", [{"id": "tools", "config": {"mode": "native"}}])
    box.write(f"home/profiles/{PROFILE}/node_modules/library/package.json", {"name": "library", "version": "3.0.0"})
    box.write(f"home/profiles/{PROFILE}/node_modules/indirect/package.json", {"name": "indirect", "version": "1.0.0"})
    listed(box, "sound", "thrower", "parked", "gated", "settings-only", "absent", dependencies={"library": "3"})
    box.patch(PROFILE, [{"id": "parked", "disabled": True}, {"insert": [{"id": "mine", "name": "./我的 tool.mjs"}]}])
    return str(box.write(f"home/profiles/{PROFILE}/我的 tool.mjs", source("local_tool")))


CERTAIN = {"parked": "off", "unlisted": "off", "library": "off", "gated": "failed", "absent": "failed"}


def test_without_a_boot_nothing_is_running(box, local):
    before = box.files()
    found = plugins(box, status=1)
    assert states(box) == CERTAIN | dict.fromkeys(("sound", "thrower", "settings-only", local), "unknown")
    sound = found["sound"]
    assert (sound["version"], sound["adds"], sound["patches"]) == ("2.1.0", ["sound"], ["tools"])
    assert sound["rows"] == ["sound", "tools"] and not sound["all_tools_known"]
    assert found[local]["local"] and found["library"]["version"] == "3.0.0"
    text = box.dshconf("plugins", PROFILE).stdout
    assert "9 third-party plugins: 2 failed, 4 unknown, 3 off" in text
    assert "not listed in dsh.profile.bundles" in text and f"dshconf plugins {PROFILE} --live" in text
    assert box.files() == before


@pytest.mark.boot
def test_a_boot_tells_which_work(box, local):
    found = plugins(box, "--live", status=1)
    expected = CERTAIN | {"thrower": "failed"} | dict.fromkeys(("sound", "settings-only", local), "running")
    assert {name: plugin["state"] for name, plugin in found.items()} == expected
    assert {name: plugin["tools"] for name, plugin in found.items() if plugin["tools"]} == {
        "sound": ["sound_a", "sound_b"],
        local: ["local_tool"],
    }
    assert "no licence" in found["thrower"]["reason"] and found["sound"]["source"] == "boot"


def test_a_stock_profile_has_none(box):
    assert box.dshconf("plugins", "web", status=0).stdout == "web has no third-party plugins.\n"


def test_a_bundle_fails_with_the_row_that_it_spoils_or_the_server_that_it_lacks(box):
    server = {"transport": "stdio", "serverName": "s", "command": "no-such-program"}
    box.bundle("sdk", "server", [{"insert": [{"id": "s", "name": "@deepseek-ai/dsh-mcp-client", "config": server}]}])
    box.bundle("sdk", "spoiler", [{"id": "tool-todo", "config": {"allowParallelInProgress": "sometimes"}}])
    box.profile("sdk", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app", "server", "spoiler"])
    found = plugins(box, profile="sdk", status=1)
    assert [plugin["state"] for plugin in found.values()] == ["failed", "failed"]
    assert "no-such-program" in found["server"]["reason"] and "allowParallelInProgress" in found["spoiler"]["reason"]


def test_a_broken_patch_is_reported_beside_the_list(box):
    install(box, "sound", source("sound_a"))
    listed(box, "sound")
    box.patch(PROFILE, "- id: a\n   disabled: true\n")
    answer = box.json("plugins", PROFILE, status=1)
    assert answer["blocked"]["line"] == 2 and answer["plugins"][0]["reason"] == "dsh does not start"
