"""The file is not saved as UTF-8.

dsh cannot parse a patch in UTF-16. It reads one in GBK or Latin-1 without complaint, and every character outside
ASCII turns into U+FFFD. In a `.env`, a BOM becomes part of the first name.

Bad:
```yaml cordis.patch.yml gbk
- id: system-prompt
  config:
    personaPrefix: 你是一个助手
```

Good:
```yaml
- id: system-prompt
  config:
    personaPrefix: 你是一个助手
```
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, Related
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext, Entry
from dshconf.editing.fixes.common_fixers import repair_file
from dshconf.syntax.values import KeyPath


def check(context: CheckContext) -> Iterator[Finding]:
    damaged: dict[str | None, list[tuple[Entry, KeyPath]]] = {}
    for entry, path, value in context.values:
        if not isinstance(value, str) or value.isascii():
            continue
        # The second pattern is UTF-8 that was read as Latin-1 or Windows-1252, and saved again.
        if re.search("\ufffd|(?:[\xc3\xe2-\xe9][\x80-\xbf\u0152-\u2122]{1,2}){2}|â€", value):
            damaged.setdefault(entry.place.file, []).append((entry, path))
    for (entry, path), *others in damaged.values():
        message = msg(
            "the text of {key} was damaged by an encoding other than UTF-8, and dsh uses it as it is",
            key=entry.named(path),
        )
        finding = entry.finding("wrong-encoding", "warning", message, msg("save the original text as UTF-8"), *path)
        yield replace(finding, related=tuple(Related(other.at(*key), other.named(key)) for other, key in others))


RULE = CheckRule("wrong-encoding", Section.UNREADABLE, fixes=(repair_file,))
