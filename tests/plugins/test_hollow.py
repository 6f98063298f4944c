"""Leaving the insides of functions to QuickJS changes nothing of what is read from a script."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from plugin_sources import REGISTER, after, body, install

from dshconf.plugins.javascript import module
from dshconf.plugins.javascript.hollow import HollowText, insides_of
from dshconf.plugins.javascript.module import JsModule

SOUND = "function sound(a, { b = '插件' } = {}) {\n  return `${a}}` + /}/.source // }\n}\n"
SCRIPTS = {
    "plain": f"{SOUND}export async function late() {{\n  await 1\n}}\nexport default function last() {{\n}}",
    "in_a_template": f"const text = `\n{SOUND.replace('`', '')}`\n",
    "ends_a_template": "const a = `\nfunction f() {\n  // `; import 'gone'; `\n}\n`\n",
    "ends_a_comment": "/*\nfunction f() {\n  // */ import 'gone' /*\n}\n*/\n",
    "ends_early": "function f() {\n  }\n  require('gone')\n  function g() {\n}\n",
    "goes_on_as_a_call": "function f() {\n  }\n  (a).b = function () {\n}\n",
    "brace_in_a_template": "function f() {\n  return `\n}\nimport 'gone'\n`\n}\n",
    "brace_of_a_block": "function f() {\nif (a) {\n}\nvar inner\n}\n",
    "late_import": "function f() {\n  return import('./late.js')\n}\n",
    "late_import_below": f"{SOUND}const late = () => require('./late.js')\n",
    "nested": f"if (a) {{\n{SOUND}}}\nrequire('after-a-return')\n",
    "expression": f"const a =\n{SOUND}(1)\n",
    "syntax_error": "function f() {\n  a b c\n}\nexport const a = 1\n",
    "error_after_a_repeat": "function f() {\n  let a; let a\n  a b c\n}\n",
    "lacks_a_statement": "function f() {\n  if (a)\n}\n",
    "error_outside": f"{SOUND}a b c\n{SOUND}",
    "zero_byte": "function f() {\n  return '\0'\n}\n",
    "deep": f"function f() {{\n  return {'(' * 5000}1{')' * 5000}\n}}\n",
}
LINES = sorted({line for name, text in SCRIPTS.items() if name != "deep" for line in text.splitlines()})


def assert_same_as_a_full_parse(source, piece_bytes=module._PIECE_BYTES):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_PIECE_BYTES", piece_bytes)
        quick = vars(JsModule(source))
        patch.setattr(module, "insides_of", lambda *_: ())
        assert quick == vars(JsModule(source))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_misleading_layout_changes_nothing(name, newline):
    assert_same_as_a_full_parse(f"\n{SCRIPTS[name]}\n{SOUND}import 'last'".replace("\n", newline).encode())


@given(st.lists(st.sampled_from([*LINES, *[SOUND, "function f() {", "}"] * 10]), max_size=14))
def test_any_order_of_lines_reads_as_in_a_full_parse(lines):
    assert_same_as_a_full_parse("\n".join(["", *lines]).encode())


@pytest.mark.parametrize("piece_bytes", range(90, 400, 31))
def test_a_piece_may_end_anywhere(piece_bytes):
    names = ("plain", "in_a_template", "late_import_below", "nested", "ends_a_comment", "expression")
    assert_same_as_a_full_parse("\n".join(SCRIPTS[name] for name in names).encode(), piece_bytes)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_quickjs_vouches_for_a_sound_function(newline):
    """This fails if QuickJS words its error otherwise, which would only make each first run slow."""
    source = f"\n{SOUND}".replace("\n", newline).encode()
    assert HollowText(source, insides_of(source, [])).text.strip() == b"function sound(){}"


def test_a_fault_inside_a_function_is_found_and_nothing_runs(box):
    endless = "function f() {\n  }\n  for (;;);\n  function g() {\n}"
    install(box, "headless", {"broken": after(f"{SOUND}function f() {{\n  a b\n}}"), "endless": after(f"\n{endless}")})
    (finding,) = box.json("check", "headless", status=1)["findings"]
    assert (finding["package"], finding["rule"], finding["related"][0]["line"]) == ("broken", "invalid-source", 5)


def test_no_tool_is_promised_from_a_function_that_only_quickjs_understands(box):
    install(box, "headless", {"odd": body(f"{REGISTER}\nfor (async of => 1; false; );"), "plain": body(REGISTER)})
    answer = box.json("tools", "headless")
    assert [tool["name"] for tool in answer["tools"] if tool["source"] == "source"] == ["plain"]
    assert "odd" in str(answer["unknown"])


@pytest.mark.slow
def test_a_statement_past_the_limit_is_refused_in_little_memory():
    source = b"export const table = [%b]\n" % (b"1," * 3_000_000)
    tracemalloc.start()
    try:
        assert not JsModule(source).understood
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
