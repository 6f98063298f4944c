"""The entry list as YAML that dsh can read."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.errors import refusal
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import inert
from dshconf.syntax.values import JS_KEY, Value, is_js, leaves
from dshconf.syntax.writer import to_yaml


def check_printable(composition: Composition) -> None:
    """dsh composes a `__jsExpr` that is not text, and then fails to print it."""
    if any(JS_KEY in source.document.text for layer in composition.layers for source in layer.sources):
        for _, value in leaves(composition.entries):
            if is_js(value) and not isinstance(value[JS_KEY], str):
                message = f"`{JS_KEY}` must hold the text of an expression; dsh cannot print this one"
                raise refusal("invalid-expression", message, "put it in quotes", composition.origins.of_start(value))


def origin_comment(layers: Sequence[Layer]) -> str:
    first, *later = (layer.name for layer in layers)
    return f"{first}, patched by {', '.join(later)}" if later else first


def entries_yaml(entries: Sequence[Value], comments: Sequence[str], show: Presenter) -> str:
    """Runs of entries under the `# ==` comments of dsh's dump."""
    parts = [
        f"# == {inert(comment)}\n{to_yaml([show.value(entry) for _, entry in run])}"
        for comment, run in groupby(zip(comments, entries, strict=True), key=lambda pair: pair[0])
    ]
    return "".join(parts) or "[]\n"
