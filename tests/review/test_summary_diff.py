"""What `diff` says above the values, and Markdown."""

import json

import pytest
from markdown_it import MarkdownIt
from sandbox import BASE

AWKWARD = [
    "``` </details> <img src=x> ````",
    "[link](http://a.example) ![i](b) @someone #12 :smile: www.a.example *b* _c_ ~~d~~ $e$ &amp; \\",
    "a\n# heading\n\n| a | b |\n|---|---|\n```\n<script>\r- item\x1b[31m\u202e",
    '`` ` " <b>`',
]


def summary_changes(box, *arguments):
    return [(s["subject"], s["kind"], s["name"]) for s in box.json("diff", *arguments, status=1)["meaning"]]


def test_bundles_added_removed_reordered_and_upgraded(box):
    for profile, names, version in (("old", "abc", "1.9.0"), ("new", "bad", "1.10.0")):
        box.profile(profile, list(names))
        for name in names:
            box.bundle(profile, name, "[]", version=version if name == "a" else "1.0.0")
    found = [shift[1:] for shift in summary_changes(box, "old", "new") if shift[0] == "bundle"]
    assert found == [("upgraded", "a"), ("added", "d"), ("removed", "c"), ("reordered", "bundles")]


@pytest.mark.boot
def test_tools_gained_and_lost_are_those_of_real_boots(box, model):
    editor = {"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}
    overlay = box.write("x.yml", [{"id": "tool-web", "config": {"fetch": False}}, {"insert": [editor]}])
    sent = []
    for options in ((), ("--patch", overlay)):
        model.requests.clear()
        box.dsh("--profile", "headless", *options, "hi", **model.env)
        sent.append(model.tools())
    found = summary_changes(box, "headless", "headless", "--patch", overlay)
    assert {name for _, kind, name in found if kind == "added"} == sent[1] - sent[0] == {"str_replace_editor"}
    assert {name for _, kind, name in found if kind == "removed"} == sent[0] - sent[1] == {"web_fetch"}


def test_the_meaning_stands_above_the_values(box):
    patch = """\
        - {id: session-log-deepseek, disabled: true}
        - {id: sandbox-policy, config: {mode: danger-full-access}}
        - insert: [{id: e, name: '@deepseek-ai/dsh-tool-str-replace-editor'}]
        """
    box.patch("web", patch)
    meaning, values = box.dshconf("diff", "web", status=1).stdout.split("\n\n")[1:]
    assert "+ gained in standard, minimal and cordis: str_replace_editor" in meaning
    assert "+ gained error full-access" in meaning
    assert "- lost note session-upload" in meaning
    assert "config.mode" in values


@pytest.mark.parametrize("command", ["diff", "audit", "upgrade"])
def test_markdown_stays_inert_whatever_the_values_hold(box, command):
    rows = [
        {"id": text, "name": "@deepseek-ai/dsh-mcp-client", "config": {"serverName": text, "command": "x", text: text}}
        for text in AWKWARD
    ]
    box.profile("own", [BASE, *AWKWARD[:2]])
    box.patch("own", [{"insert": [*rows, *({"id": f"n{n}", "name": text} for n, text in enumerate(AWKWARD))]}])
    arguments = {"diff": ("sdk", "own"), "audit": ("own",), "upgrade": ("own", "--to", box.runtime)}[command]
    if command == "upgrade":
        box.use("0.1.5rc1").profile("own", [BASE])
        box.patch("own", [{"id": "tool-ralph", "disabled": True}, {"insert": rows}])
    text = box.dshconf(command, *arguments, "--format", "markdown", status=1).stdout
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not set("@#<>[]\\$&`~/") & set("".join(token.content for token in inline if token.type == "text"))
    markup = [block.content.split("<summary>")[0].strip() for block in blocks if block.type == "html_block"]
    assert markup in ([], ["<details>", "</details>"], ["<details open>", "</details>"])
    assert "src=x" in text or command == "upgrade"
    assert not set("\x1b\r\u202e") & set(text)


@pytest.mark.slow
def test_a_huge_diff_fits_a_comment(box):
    box.profile("own", [])
    box.patch("own", json.dumps([{"insert": [{"id": f"row-{n}", "name": f"package-{n}"} for n in range(1500)]}]))
    text = box.dshconf("diff", "own", "--format", "markdown", status=1).stdout
    assert len(text) < 65536
    assert text.endswith("```\n\n</details>\n") and "more lines" in text
