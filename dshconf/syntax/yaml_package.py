"""Read YAML as npm's `yaml` package does. dsh uses that for skills, credentials and settings.yaml.

Versions after 0.2.2 read patch files with it too.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from dshconf.base.messages import msg
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.reader import read_yaml

# Beyond libyaml's own doubts: a quote or a bracket that does not end its line, or has a comment stuck to it; a tag;
# an odd number; a colon or dash without a space; a long key.
_DOUBT = re.compile(
    r"""(?mx) (?:^|[:-]\ )\ *+
    (?: (?!"[^"\\\n]*"\r?$|'[^'\n]*'\r?$|\[[\w ,.-]*\]\r?$) ["'\[{] | ! | [-+]?0[box] | - \S )
    | ^[^:\n]{1000}"""
)
# An unquoted number that the core schema reads otherwise: 0b1, -0x1, -.5, or one too large for a double.
_ODD_NUMBER = re.compile(r"(?<![^\s,\[{:])(?:[-+]?0b[01]|[-+]0[ox]\w|[-+]\.\d|[-+]?[\d.]+[eE]\+?\d{3}|\w{250})")


class YamlPackage(QuickJsReader):
    """A reader that runs the package. `source` gives the text of a file below its `dist`, or None."""

    def __init__(self, source: Callable[[str], str | None]) -> None:
        super().__init__("yaml_package.js")
        self._source = source

    def load(self, context: Any) -> bool:
        context.add_callable("sourceOf", self._source)
        return self._source("index.js") is not None

    def parse(self, text: str, mask: str = "") -> Document:
        """Parse a text, or raise UnreadableError. Ordinary YAML is read by libyaml alone."""
        try:
            return read_yaml(text, self, always_ask=bool(_DOUBT.search(text)), mask=mask)
        except UnreadableError as error:
            if "\r" in text and "\n" not in text:  # to this package, it is all one line
                cause, hint = msg("its lines end in CR alone"), msg("save it with LF or CRLF line ends")
                raise UnreadableError(error.rule_id, cause, hint) from None
            raise


class PatchYaml(YamlPackage):
    """The package as it reads patch files: with `!!js`, and with any warning taken for an error."""

    def load(self, context: Any) -> bool:
        context.eval("globalThis.readsPatches = true")
        return super().load(context)

    def doubts(self, text: str) -> bool:
        return bool(_ODD_NUMBER.search(text))

    def doubts_layout(self, text: str) -> bool:
        return text.startswith("\ufeff") or bool(_DOUBT.search(text.replace("!!js ", "")))
