"""A patch with `insert` does nothing else. Its other keys are ignored, except for an `id` that names a group.

Bad:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
  config:
    maxOutputChars: 1000
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
      config:
        maxOutputChars: 1000
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import msg, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.patches import ROW_KEYS
from dshconf.syntax.values import truthy


def check(context: CheckContext) -> Iterator[Finding]:
    for entry in context.entries:
        keys = [key for key in entry.data if key in ROW_KEYS and key != "id"]
        if entry.is_patch and truthy(entry.data.get("insert")) and keys:
            message = msg("dsh ignores {keys} beside `insert`", keys=quoted(keys))
            hint = msg("indent it into the row that it belongs to, or give it a patch of its own")
            if "id" in entry.data:
                second = max("id", "insert", key=lambda key: entry.at(key).line or 0)
                question = msg("if these are two patches, put `- ` before `{key}`", key=second)
                hint = msg("{question}; otherwise {step}", question=question, step=hint)
            yield entry.finding("ignored-beside-insert", "warning", message, hint, keys[0])


RULE = CheckRule("ignored-beside-insert", Section.MISREAD)
