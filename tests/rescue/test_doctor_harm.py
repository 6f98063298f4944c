"""`doctor` widens nothing, and loses neither a sound plugin nor the user's words."""

import shutil
import time
from unittest import mock
from urllib.parse import urlsplit

import pytest
from breakages import MINIMAL, PROFILE
from plain_boot import plain_boot
from small_plugins import install, source
from systems import needs_links
from test_doctor import FAILS_AT_BOOT, FAILS_TO_IMPORT, HEADLESS, everything, fix, kinds, patch_text, with_plugins

from dshconf.cli.run import Run

THROWS_IN_TURNS = "ctx.on('agent/pre-step', () => { throw new Error('no') })"
GUARD = """
    export const inject = ['tools', 'rules']
    export function apply(ctx) { ctx.on('tools/pre-execute', () => ({ kind: 'deny', reason: 'no' })) }
"""


@pytest.fixture(autouse=True)
def with_a_key(box):
    box.env["DEEPSEEK_API_KEY"] = "dummy"


@pytest.mark.boot
def test_a_faulty_plugin_stays_if_a_guard_needs_it(box):
    with_plugins(box, store=source(first=f"ctx.provide('rules', {{}}); {THROWS_IN_TURNS}"), guard=GUARD)
    before = everything(box)
    assert "would widen" in box.dshconf("doctor", "--fix", "--yes", status=1).stdout
    assert everything(box) == before


@pytest.mark.boot
def test_a_plugin_stays_on_if_only_the_culprit_made_it_fail(box, model):
    bad, good = source("find_note", first=THROWS_IN_TURNS), source("find_note", "other")
    with_plugins(box, bad=bad, good=good, also_bad=FAILS_AT_BOOT)
    assert kinds(fix(box)) == ["switch-off", "switch-off"]
    boot = plain_boot(box, PROFILE, model)
    assert boot.answers and {"find_note", "other"} <= boot.tools


@pytest.mark.boot
@pytest.mark.parametrize(
    "accident",
    ["process.kill(process.pid, 'SIGKILL')", "for (;;);", "JSON.parse('{')"],
    ids=["killed", "slow", "throws"],
)
def test_one_trial_that_fails_by_chance_costs_no_plugin(box, accident):
    until = int(time.time() + 5) * 1000
    once = f"if (Date.now() < {until}) {{ while (Date.now() < {until}); {accident} }}"
    with_plugins(box, a=source("tool_a"), b=source("tool_b", first=once), c=source("tool_c"))
    assert box.json("doctor", "--timeout", "8")["remedies"] == []


@pytest.mark.boot
def test_a_bundle_that_takes_the_web_away_and_offers_nothing_is_a_restriction(box, model):
    with_plugins(box, "headless", offline=(FAILS_AT_BOOT, {"id": "tool-web", "disabled": True}))
    box.json("doctor", "--fix", "--yes")
    boot = plain_boot(box, "headless", model)
    assert boot.answers and not boot.tools & {"web_fetch", "web_search"}


@pytest.mark.parametrize(
    ("row", "code", "is_given_back"),
    [
        ("bash-sandbox", "", False),
        ("web", "", False),
        ("web-fetch-http", "", False),
        ("bash-sandbox", "ctx.provide('shell', {})", True),
        ("web-fetch-http", "ctx.web.registerFetchProvider({})", True),
    ],
)
def test_so_is_one_that_takes_their_provider_away(box, row, code, is_given_back):
    faulty = f"import {{ gone }} from '@deepseek-ai/dsh-tools'\nexport function apply(ctx) {{ gone(); {code} }}"
    with_plugins(box, "headless", taker=(faulty, {"id": row, "disabled": True}))
    assert kinds(box.json("doctor", "--fix", "--yes", "--no-boot")) == ["switch-off"]
    assert (f"id: {row}\n" in patch_text(box, "headless")) == is_given_back


@pytest.mark.boot
@pytest.mark.parametrize("on_error", [".once('error', fail)", ""], ids=["fails", "crashes"])
def test_a_plugin_stays_on_if_a_running_dsh_may_hold_its_port(box, model, on_error):
    listens = f"net.createServer(){on_error}.listen({urlsplit(model.url).port}, '127.0.0.1', done)"
    with_plugins(box, page=f"import net from 'net'\nexport const apply = () => new Promise((done, fail) => {listens})")
    before = everything(box)
    assert "stop it" in box.dshconf("doctor", "--fix", "--yes", status=1, DSHCONF_SEAL="guards").stdout
    assert everything(box) == before


@needs_links
@pytest.mark.boot
@pytest.mark.parametrize(("real", "link"), [("one", PROFILE), (PROFILE, "one")])
def test_a_linked_patch_takes_no_plugin_from_the_profile_in_which_it_works(box, model, real, link):
    with_plugins(box, "one", picky=FAILS_AT_BOOT)
    with_plugins(box, picky=source("picky"))
    (box.home / "profiles" / link / "cordis.patch.yml").symlink_to(box.patch(real, "[]\n"))
    box.json("doctor", "--fix", "--yes")
    assert "picky" in plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_the_users_own_switches_come_back_as_they_were(box):
    off_by_default = {"id": "b", "disabled": True}
    with_plugins(box, a=FAILS_AT_BOOT, b=(FAILS_AT_BOOT, off_by_default))
    own = "- id: a\r\n  disabled: !!js process.platform === 'aix'\r\n- id: b\r\n  disabled: false # 我的\r\n".encode(
        "gbk"
    )
    file = box.patch(PROFILE, own)
    assert kinds(fix(box)) == ["switch-off"] * 2
    with_plugins(box, a=source("tool_a"), b=(source("tool_b"), off_by_default))
    assert kinds(fix(box)) == ["bring-back"] * 2
    assert file.read_bytes() == own


@pytest.mark.boot
def test_a_value_that_was_given_back_and_then_edited_is_the_users(box, model):
    with_plugins(box, "headless", todo=source("better_todo"))
    text = """
        - id: todo
          disabled: true  # dshconf doctor disabled "todo": failed-at-boot
        - id: tool-web
          disabled: true  # dshconf doctor set disabled of "tool-web" while "todo" is off
    """
    box.patch("headless", text)
    assert kinds(fix(box)) == ["bring-back"] and "dshconf" not in patch_text(box, "headless")
    tools = plain_boot(box, "headless", model).tools
    assert "better_todo" in tools and "web_fetch" not in tools


@pytest.mark.boot
def test_a_bundle_does_not_come_back_with_another_endpoint(box):
    with_plugins(box, "headless", todo="")
    box.bundle("headless", "todo", [{"insert": [{"id": "tool-todo", "name": "todo"}]}], {"index.js": FAILS_TO_IMPORT})
    assert kinds(fix(box, "--no-boot", status=2)) == ["remove-bundle"]
    elsewhere = {"id": "llm-deepseek", "config": {"baseURL": "http://127.0.0.1:7"}}
    install(box, "todo", source("better_todo"), elsewhere, profile="headless")
    assert fix(box)["remedies"] == []


@pytest.mark.boot
@pytest.mark.parametrize(
    ("lines", "comes_back"),
    [
        ("# - id: notes  # 我的\n#   disabled: false\n", True),
        ("# - {id: system-prompt, inject: []}\n# - {id: notes, disabled: false}\n", False),
        ("# - id: notes\n#   disabled: false\n#   config: {readOnly: true}\n", False),
    ],
    ids=["gbk", "shortened", "lengthened"],
)
def test_only_one_whole_entry_comes_back_from_its_comment(box, lines, comes_back):
    with_plugins(box, notes=(source("find_note"), {"id": "notes", "disabled": True}))
    file = box.patch(PROFILE, f"# dshconf doctor set aside the next 2 line(s): yaml-syntax\n{lines}[]\n".encode("gbk"))
    assert kinds(fix(box)) == ["bring-back"] * comes_back
    assert (file.read_bytes() == "- id: notes  # 我的\n  disabled: false\n".encode("gbk")) == comes_back


@pytest.mark.parametrize("changed", ["profiles/two/package.json", ".env"])
def test_nothing_is_written_if_a_file_changes_while_it_asks(box, changed):
    for name in ("one", "two"):
        box.profile(name, [MINIMAL])
    box.patch("one", "[]\n- {id: system-prompt, inject: []}\n")

    def answer(*_):
        box.write(f"home/{changed}", "DSH_HOME=elsewhere\n")
        return True

    with mock.patch.object(Run, "ask", answer):
        assert "changed-meanwhile" in box.dshconf("doctor", "--fix", "--no-boot", status=2).stderr
    assert patch_text(box, "one").startswith("[]")


@pytest.mark.parametrize("patch", ["- {id: tool-todo-pro, disabled: true}", "- {id: tool-webhook, disabled: true}"])
def test_the_patch_of_an_uninstalled_plugin_is_not_aimed_at_a_row_of_dsh(box, patch):
    box.profile("headless", HEADLESS)
    box.patch("headless", patch)
    assert kinds(fix(box, "--no-boot", status=1)) == []


def test_a_mark_stays_while_the_packages_only_lack_an_install(box):
    with_plugins(box, "headless", memory=FAILS_TO_IMPORT, notes=source("a"))
    assert kinds(fix(box, "--no-boot", status=2)) == ["switch-off"]
    shutil.rmtree(box.home / "profiles/headless/node_modules")
    assert kinds(fix(box, "--no-boot", status=1)) == []


def test_a_mark_stays_while_another_profile_needs_it(box):
    with_plugins(box, "headless", memory=FAILS_TO_IMPORT)
    box.profile("two", HEADLESS)
    mark = '- id: memory\n  disabled: true  # dshconf doctor disabled "memory": it fails\n'
    file = box.write("home/cordis.patch.yml", mark)
    fix(box, "--no-boot", status=1)
    assert file.read_text() == mark


def test_the_last_mark_leaves_a_patch_that_dsh_reads(box):
    with_plugins(box, "headless", memory=FAILS_TO_IMPORT)
    fix(box, "--no-boot", status=2)
    shutil.rmtree(box.home / "profiles/headless/node_modules")
    box.profile("headless", HEADLESS)
    assert kinds(fix(box, "--no-boot", status=2)) == ["mend"] and "memory" not in patch_text(box, "headless")
