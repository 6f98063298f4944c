"""Files that dsh cannot read. Loading finds these faults, and `syntax/causes.py` tells them apart."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.common_fixers import repair_file
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.text.lines import line_span, with_a_list, without_lines
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import same


def check(context: CheckContext) -> Iterator[Finding]:
    yield from (file.misread for file in context.inspection.environment.files if file.misread)
    missing = (problem for problem in context.load_problems if problem.rule is rules.MISSING_FILE)
    yield from (replace(problem, rule_id="unreadable-file") for problem in missing)


UNREADABLE_FILE = CheckRule("unreadable-file", Section.UNREADABLE)
"""A patch file cannot be opened: it is a folder, a loop of links or closed to you, or an overlay does not exist.

Bad:
```yaml cordis.patch.yml/notes.yml
[]
```

Good:
```yaml
[]
```
"""

YAML_SYNTAX = CheckRule("yaml-syntax", Section.UNREADABLE)
"""The file is not valid YAML for dsh's parser.

dsh stops on a profile, home or overlay patch like this. From 0.2.1 it skips a bundle that has one.

Bad:
```yaml
- id: tool-web
   disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

MANIFEST_BOM = CheckRule("manifest-bom", Section.UNREADABLE, fixes=(repair_file,))
"""A `package.json` starts with a byte order mark. dsh accepts one in a patch, but not in JSON.

Bad:
```json package.json utf-8-sig
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
"""

INVALID_JSON = CheckRule("invalid-json", Section.UNREADABLE, fixes=(repair_file,))
"""A `package.json` is not valid JSON, or its bundle list is not a list.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal",]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
"""

LAUNCH_ONLY_VARIABLE = CheckRule("launch-only-variable", Section.UNREADABLE, from_behaviour="home_env_allows")
"""A `.env` sets a name that only the launching environment may set, such as `PATH` or `DSH_*`.

dsh's dump does not notice, and the boot stops. `DEEPSEEK_BASE_URL` and `DEEPSEEK_SEARCH_BASE_URL` are such names too,
but from dsh 0.2.2-rc.2 the home's `.env` may set them, in capitals.

Bad:
```sh ../../.env
DSH_PERMISSION_MODE=read-only
```

Good:
```sh ../../.env
MY_PLUGIN_MODE=read-only
```
"""

BEYOND_DSHCONF = CheckRule("beyond-dshconf", Section.UNREADABLE)
"""The file is past one of dshconf's limits, so nothing in it is checked. dsh may accept it.

Bad:
```yaml
- id: tool-web
  __proto__: {disabled: true}
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

ALIAS_EXPANSION = CheckRule("alias-expansion", Section.UNREADABLE)
"""Aliases make a value contain itself, or expand past dshconf's limit. dsh overflows its stack or hangs.

Bad:
```yaml
- &patch {id: tool-web, config: [*patch]}
```

Good:
```yaml
- {id: tool-web, disabled: true}
```
"""


def _stray_list(context: FixContext) -> Repair | None:
    from dshconf.editing.text.splices import Splicer

    start, end = line_span(context.text, context.number)
    if context.is_in_text:
        return None
    if stray := re.fullmatch(r"(\s*)\[\s*\]\s*(#.*)?", context.line):
        text = context.with_line(stray[1] + stray[2]) if stray[2] else without_lines(context.text, start, end)
        return Mend(text, msg("deletes the `[]`"))
    head = context.text[:end]
    splicer = Splicer(head.removeprefix("\ufeff"), head[: head.startswith("\ufeff")])
    entries = context.file_text.read(head).value
    spread = splicer.put((), entries).text
    if not same(context.file_text.read(spread).value, entries):
        return None
    return Mend(spread + context.text[end:], msg("puts each entry on a `- ` line"))


LIST_ALREADY_ENDED = CheckRule("list-already-ended", Section.UNREADABLE, fixes=(_stray_list,))
"""Entries follow `[]`, or a list in brackets.

dsh creates a profile's patch with `[]` in it, and that is already a whole list.

Bad:
```yaml
[]
- id: tool-web
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""


def _missing_list(context: FixContext) -> Repair:
    return Mend(with_a_list(context.text), msg("adds `[]`"))


EMPTY_PATCH_FILE = CheckRule("empty-patch-file", Section.UNREADABLE, fixes=(_missing_list,))
"""The file is empty or holds only comments, which is not a list.

Bad:
```yaml
# nothing for now
```

Good:
```yaml
# nothing for now
[]
```
"""


def _lone_patch(context: FixContext) -> Repair | None:
    value = context.document.value
    if isinstance(value, dict) and ("id" in value or "insert" in value):
        return Mend(context.changed((), [value]), msg("makes the patch an entry of a list"))
    return None


NOT_A_PATCH_LIST = CheckRule("not-a-patch-list", Section.UNREADABLE, fixes=(_lone_patch,))
"""The file is not a list, or one of its entries is not a mapping.

Bad:
```yaml
id: tool-web
disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""


def _lone_row(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if path[1:] == ("insert",) and isinstance(value, dict) and "name" in value:
            return Mend(context.changed(path, [value]), msg("makes the row an entry of a list"))
    return None


INSERT_NOT_A_LIST = CheckRule("insert-not-a-list", Section.UNREADABLE, fixes=(_lone_row,))
"""`insert` holds something other than a list of rows. dsh dies with a TypeError that names no file.

Bad:
```yaml
- insert:
    id: editor
    name: '@deepseek-ai/dsh-tool-str-replace-editor'
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```
"""
