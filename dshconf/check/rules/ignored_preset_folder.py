"""The home has a preset folder of dsh 0.1.x. From 0.2.1 presets are rows, and the folder is silently ignored.

It is a note in a profile that has no presets.

Bad (web):
```yaml ../../.agent-presets/reviewer/agent.cordis.yml
- {id: persona, name: '@deepseek-ai/dsh-persona', config: {prefix: You review code.}}
```

Good:
```yaml
- insert:
    - id: preset-reviewer
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: reviewer
        plugins:
          - {id: persona, name: '@deepseek-ai/dsh-persona', config: {prefix: You review code.}}
```
"""

from collections.abc import Iterator

from dshconf.check.context import CheckContext
from dshconf.check.rule import CheckRule, Section
from dshconf.findings import Finding, Location, Severity
from dshconf.hints import MIGRATE, phrase
from dshconf.installation.home.preset_folders import USER_FOLDER, preset_files


def check(context: CheckContext) -> Iterator[Finding]:
    runtime, presets = context.stack.runtime, context.mount.scopes
    folders = preset_files(context.stack.selection.home / USER_FOLDER)
    for name, file in folders.items() if runtime.behaviour.presets == "rows" else ():
        if name not in presets:
            message = f'dsh {runtime.version} does not read .agent-presets, so there is no preset "{name}"'
            hint = phrase("turn it into a row with ", MIGRATE) if presets.keys() - {None} else "this profile has none"
            severity: Severity = "warning" if len(presets) > 1 else "note"
            yield Finding("ignored-preset-folder", severity, message, hint, Location(None, str(file), 1))


RULE = CheckRule("ignored-preset-folder", Section.PRESETS)
