"""`report`: a page that is safe to post, whatever state the profile is in."""

import re

import pytest
from sandbox import Sandbox

NAME = "zhangsan"


@pytest.fixture
def box(tmp_path):
    found = Sandbox(tmp_path / f"{NAME} 张三")
    found.env["USER"] = NAME
    return found


def page(box, *options, **env):
    result = box.dshconf("report", *options, status=0, **env)
    assert result.stderr == ""
    for private in (NAME, "张三", "%E5%BC%A0", "Acme", "merger", "hunter2", box.root.parent.name):
        assert private not in result.stdout
    return result.stdout


def test_it_has_every_part_and_nothing_private(box):
    box.bundle("sdk", "notes", "- insert: [{id: notes, name: notes}]", {"index.js": "import 'gone'"})
    box.profile("sdk", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app", "notes"])
    box.dshconf("checkpoint", "sdk", "--name", "good", status=0)
    (named,) = (box.root / "user").glob("**/named-good")
    named.rename(named.with_name("named-last-good"))
    server = {
        "serverName": "db",
        "transport": "stdio",
        "command": "/srv/Acme merger/run",
        "args": ["--token", "hunter2"],
    }
    rows = [
        {"id": "db", "name": "@deepseek-ai/dsh-mcp-client", "config": server},
        {"id": f"{NAME}-tool", "name": str(box.root / "user/Acme/merger plan/tool.mjs")},
        {
            "id": "windows",
            "name": "@deepseek-ai/dsh-mcp-client",
            "config": server | {"command": "D:\\Acme merger\\a.exe"},
        },
    ]
    box.patch("sdk", [{"insert": rows}, {"id": "tool-web", "config": {"fetch": False}}])
    overlay = box.write("user/Acme/merger.yml", "- {id: absent, disabled: true}")
    text = page(box, "sdk", "--patch", overlay)
    for part in ("0.2.1-rc.2", "`notes 1.0.0`: failed", "missing-command", "web_fetch", "`config.fetch` changed"):
        assert part in text


@pytest.mark.parametrize("profile", ["sdk", "absent"])
def test_the_digest_of_dshs_build_is_not_taken_for_a_secret(box, profile):
    assert re.search(r"\(wheel, [0-9a-f]{24}\)", page(box, profile))


@pytest.mark.parametrize("fault", ["no runtime", "no profile", "broken manifest", "broken patch", "broken .env"])
def test_it_works_when_nothing_else_does(box, fault):
    files = {"manifest": "profiles/sdk/package.json", "patch": "cordis.patch.yml", ".env": ".env"}
    if name := files.get(fault.removeprefix("broken ")):
        box.write(f"home/{name}", "DSH_HOME=x\n- {apiKey: hunter2\n")
    runtime = str(box.root / "gone") if fault == "no runtime" else box.env["DSHCONF_RUNTIME"]
    text = page(box, "absent" if fault == "no profile" else "sdk", "--live", DSHCONF_RUNTIME=runtime)
    assert "Python 3" in text and ("**error**" in text if name else fault.replace("no ", "") in text)
