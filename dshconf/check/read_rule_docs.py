"""The description of each rule of `check`, with its examples, read from its docstring."""

from __future__ import annotations

import ast
import inspect
import re
from itertools import zip_longest

from dshconf.check.check_rule import CheckRule
from dshconf.check.rules import MODULES

# A file of an example: its language, its path, its encoding or "removed", and its text. `sh` alone is a command.
FENCE = re.compile(r"(?s)```(\w+) ?(\S*) ?(\S*)\n(.*?)```\n?")
EXAMPLE_HEADING = re.compile(r"(?m)^(Bad|Good)(?: \((.*)\))?:$")


def page_prose(page: str) -> list[str]:
    """Return the paragraphs of a page, each on one line, without its examples and their headings."""
    prose = EXAMPLE_HEADING.sub("\n", FENCE.sub("\n", page))
    return [" ".join(paragraph.split()) for paragraph in prose.split("\n\n") if paragraph.strip()]


def rule_docs() -> dict[str, str]:
    """Return the text of each rule of `check`: the string below its definition, or else its module's docstring."""
    docs = {}
    for module in MODULES:
        body = ast.parse(inspect.getsource(module)).body
        for statement, following in zip_longest(body, body[1:]):
            name = ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
            if isinstance(rule := vars(module).get(name), CheckRule):
                doc = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else module.__doc__
                docs[rule.id] = doc or ""
    return docs
