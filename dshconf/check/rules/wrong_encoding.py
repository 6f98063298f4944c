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

from dshconf.check.context import CheckContext, reported
from dshconf.findings import Finding, Related
from dshconf.syntax.values import dotted


def check(context: CheckContext) -> Iterator[Finding]:
    yield from reported("wrong-encoding")(context)
    damaged: dict[str | None, list[Related]] = {}
    for entry, path, value in context.values:
        # The second pattern is UTF-8 that was read as Latin-1 or Windows-1252, and saved again.
        if isinstance(value, str) and re.search("\ufffd|(?:[\xc3\xe2-\xe9][\x80-\xbf\u0152-\u2122]{1,2}){2}|â€", value):
            damaged.setdefault(entry.place.file, []).append(
                Related(entry.at(*path), f'{dotted(path)} of "{entry.label}"')
            )
    for first, *others in damaged.values():
        message = f"the text of {first.message} was damaged by an encoding other than UTF-8, and dsh uses it as it is"
        yield Finding(
            "wrong-encoding", "warning", message, "save the original text as UTF-8", first.location, tuple(others)
        )
