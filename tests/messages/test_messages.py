"""Every message is a literal sentence that a translator can be given, and has the arguments that it names."""

import ast
from string import Formatter

from sandbox import ROOT

TEMPLATES = {"msg": 1, "say": 1, "plural": 2, "term": 2}


def calls():
    for file in sorted((ROOT / "dshconf").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in TEMPLATES:
                yield f"{file.relative_to(ROOT)}:{node.lineno}", node


def names_in(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def fault_of(call):
    templates = call.args[: TEMPLATES[call.func.id]]
    if not all(isinstance(template, ast.Constant) for template in templates):
        return "its template is no literal"
    texts = [template.value for template in templates]
    if any(text != text.strip() or text[0] in ",;:" for text in texts):
        return "it is a fragment"
    named = {name for text in texts for name in names_in(text)}
    given = {keyword.arg for keyword in call.keywords}
    if call.func.id == "plural":
        named.discard("count")
        if len({frozenset(names_in(text)) - {"count"} for text in texts}) > 1:
            return "its forms name other arguments, so a translation could show one that English has not had masked"
    if named != given:
        return f"it names {sorted(named)}, and is given {sorted(map(str, given))}"
    if any(
        isinstance(keyword.value, ast.JoinedStr) and " " in literal_text(keyword.value) for keyword in call.keywords
    ):
        return "an argument is an f-string of words"
    return None


def literal_text(f_string):
    return "".join(part.value for part in f_string.values if isinstance(part, ast.Constant))


def test_each_message_is_a_literal_with_the_arguments_that_it_names():
    assert [f"{place}: {fault}" for place, call in calls() if (fault := fault_of(call))] == []


def test_no_message_is_made_inside_an_f_string_where_babel_cannot_see_it():
    hidden = [
        f"{file.relative_to(ROOT)}:{text.lineno}"
        for file in sorted((ROOT / "dshconf").rglob("*.py"))
        for text in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(text, ast.JoinedStr)
        for node in ast.walk(text)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in TEMPLATES
    ]
    assert hidden == []
