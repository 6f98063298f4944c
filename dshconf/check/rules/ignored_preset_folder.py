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

from dshconf.base.findings import Finding, Location, Severity
from dshconf.base.messages import msg
from dshconf.base.remedies import MIGRATE
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.home.preset_folders import USER_FOLDER, preset_files


def check(context: CheckContext) -> Iterator[Finding]:
    runtime, presets = context.stack.runtime, context.mount.scopes
    if runtime.behaviour.presets != "rows":
        return
    severity: Severity = "warning"
    hint = msg("turn it into a row with `{command}`", command=MIGRATE)
    if presets.keys() == {None}:
        severity, hint = "note", msg("this profile has none")
    for name, file in preset_files(context.stack.selection.home / USER_FOLDER).items():
        if name not in presets:
            message = msg(
                'dsh {version} does not read .agent-presets, so there is no preset "{name}"',
                version=runtime.version,
                name=name,
            )
            yield Finding("ignored-preset-folder", severity, message, hint, Location(None, str(file), 1))


RULE = CheckRule("ignored-preset-folder", Section.PRESETS)
