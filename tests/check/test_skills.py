"""Skills as people save them. The judge is the list of skills in a real request."""

import json
import re

import pytest
from runtimes import VERSIONS
from systems import CAN_LINK

P = "headless"


def skill(name, more="", description="Does a thing."):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nThe steps.\n"


# By the name that each is meant to have.
FILES = {
    "plain": skill("plain"),
    "bom": "\ufeff" + skill("bom"),
    "crlf": skill("crlf").replace("\n", "\r\n"),
    "cjk": skill("cjk", description="生成发布说明：按模块，分组。"),
    "gbk": skill("gbk", description="生成发布说明").encode("gbk"),
    "utf16": skill("utf16").encode("utf-16"),
    "folded": skill("folded", description=">-\n  Use when: a release\n  is due."),
    "wrapped": skill("wrapped", description='"Two\n  lines"'),
    "outdented": skill("outdented", description='"Two\nlines"'),
    "tagged": skill("tagged", description="!note Tagged."),
    "metadata": skill("metadata", "metadata: {a: [1, 2]}\nallowed-tools: Bash(git:*)\n"),
    "no-body": skill("no-body").removesuffix("\nThe steps.\n"),
    "hint": skill("hint", "argument-hint: [file] [line]\n"),
    "colon": skill("colon", description="Use when: a release is due"),
    "at-sign": skill("at-sign", description="@mention the team"),
    "tab": skill("tab", "metadata:\n\tauthor: me\n"),
    "twice": skill("twice", "name: twice\n"),
    "full-width": "---\nname：full-width\ndescription：说明\n---\n",
    "blank-first": "\n" + skill("blank-first"),
    "trailing-space": skill("trailing-space").replace("---\n", "--- \n", 1),
    "cr": skill("cr").replace("\n", "\r"),
    "unclosed": "---\nname: unclosed\ndescription: Open.\n",
    "bare": "# No front matter\n",
    "undescribed": "---\nname: undescribed\n---\n",
    "unnamed": "---\ndescription: Has no name.\n---\n",
    "list": skill("list", description="[a, b]"),
    "Upper": skill("Upper"),
    "under_score": skill("under_score"),
    "2024": skill("2024"),
    "old-key": skill("old-key", "userInvocable: true\n"),
    "maybe": skill("maybe", "user-invocable: maybe\n"),
    "yes": skill("yes", "user-invocable: yes\n"),
    "manual": skill("manual", "disable-model-invocation: true\n"),
}
ELSEWHERE = {
    "flat": "home/skills/flat.md",
    "deep": "home/skills/collection/skills/deep/SKILL.md",
    "text": "home/skills/text/SKILL.md.txt",
    "spaced": "home/skills/我的 技能/SKILL.md",
    "project": "cwd/.dsh/skills/project/SKILL.md",
    "agents": "cwd/.agents/skills/agents/SKILL.md",
    "user": "user/.agents/skills/user/SKILL.md",
    "custom": "cwd/more/custom/SKILL.md",
}


def alarms(box, profile=P):
    return [finding for finding in box.json("check", profile)["findings"] if finding["severity"] != "note"]


def sent_skills(box, model):
    box.dsh("--profile", P, "hi", **model.env)
    return dict(re.findall(r"- `([^`]+)`: (.*?)\\n", json.dumps(model.requests[0], ensure_ascii=False)))


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS)
def test_each_skill_gets_the_verdict_of_dsh(box, model, version):
    for name, text in FILES.items():
        box.write(f"home/skills/{name}/SKILL.md", text if isinstance(text, bytes) else text.encode())
    for name, place in ELSEWHERE.items():
        box.write(place, skill(name))
    box.write("home/skills/README.md", "# My skills\n")
    box.write("home/skills/.system/hidden/SKILL.md", "no skill")
    box.write("home/skills/shared/SKILL.md", skill("shared", description="Of the home."))
    box.write("cwd/.agents/skills/shared/SKILL.md", skill("shared", description="Of the project."))
    box.write("user/.agents/skills/plain/SKILL.md", FILES["plain"])
    if CAN_LINK:
        (box.home / "skills/linked").symlink_to(box.write("dotfiles/SKILL.md", skill("linked")).parent)
    custom = {"id": "skill-filesystem", "config": {"customSkillDirs": ["more"]}}
    box.use(version).patch(P, [custom, {"id": "session-title-llm", "disabled": True}])

    meant = [*FILES, *ELSEWHERE, "shared", *["linked"] * CAN_LINK]
    answers = {name: box.json("why", P, name) for name in meant}
    found = alarms(box)
    sent = sent_skills(box, model)
    assert {answer["kind"] for answer in answers.values()} == {"skill"}
    assert {name for name, answer in answers.items() if answer["available"]} == set(sent) > {"bom", "crlf", "cjk"}
    dropped = {answers[name]["cause"]["file"] for name in meant if name not in sent and name != "manual"}
    assert {finding["file"] for finding in found if finding["rule"] == "dropped-skill"} == dropped
    (shadowed,) = (finding for finding in found if finding["rule"] != "dropped-skill")
    assert (shadowed["file"], sent["shared"]) == (str(box.home / "skills/shared/SKILL.md"), "Of the project.")


@pytest.mark.boot
def test_the_fixes_bring_a_skill_back_and_can_be_undone(box, model):
    before = {name: box.write(f"home/skills/{name}/SKILL.md", FILES[name]) for name in ("colon", "at-sign", "utf16")}
    box.dshconf("check", P, "--fix", status=0)
    assert sent_skills(box, model)["colon"] == "Use when: a release is due"
    assert all(box.json("why", P, name)["available"] for name in before)
    box.dshconf("undo", P, status=0)
    assert before["utf16"].read_bytes() == FILES["utf16"]


def test_a_skill_needs_the_rows_that_read_and_offer_it(box):
    box.write("home/skills/notes/SKILL.md", skill("notes"))
    assert box.json("why", "web", "notes", status=0)["kind"] == "skill"
    assert box.json("why", "web", "notes", "--preset", "minimal", status=1)["cause"]["rule"] == "not-in-preset"
    box.patch(P, [{"id": "skill-filesystem", "disabled": True}])
    assert box.json("why", P, "notes", status=1)["cause"]["rule"] == "row-disabled"
    assert 'did you mean "notes"' in box.json("why", "web", "nodes", status=1)["cause"]["hint"]


@pytest.mark.wording
@pytest.mark.parametrize(("name", "cause"), [("cr", "CR alone"), ("trailing-space", "followed by a space")])
def test_a_fault_that_cannot_be_seen_is_named(box, name, cause):
    box.write(f"home/skills/{name}/SKILL.md", FILES[name].encode())
    (finding,) = alarms(box)
    assert cause in finding["message"]


def test_a_cloned_collection_is_one_finding(box):
    for number in range(30):
        box.write(f"home/skills/collection/skills/s{number}/SKILL.md", skill(f"s{number}"))
    (finding,) = alarms(box, "web")
    assert str(box.home / "skills/collection/skills") in finding["hint"] and finding["related"]


@pytest.mark.boot
def test_a_skill_of_a_plugin_is_unknown_until_a_boot(box):
    registered = "{ name: 'own-' + 'skill', description: 'Own.', source: 'runtime', content: 'Steps.' }"
    box.write(
        f"home/profiles/{P}/own.mjs",
        f"export const inject = ['skills']\nexport function apply(ctx) {{ ctx.skills.register({registered}) }}",
    )
    box.patch(P, [{"insert": [{"id": "own", "name": "./own.mjs"}]}])
    assert box.json("why", P, "own-skill")["available"] is None
    assert box.json("why", P, "own-skill", "--live", status=0)["kind"] == "skill"
