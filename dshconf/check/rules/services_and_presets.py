"""Rows that wait for a service, and faults of presets. The mount finds them, and `failed_rows.py` reports them."""

from dshconf.check.check_rule import CheckRule, Section
from dshconf.editing.fixes.common_fixers import use_suggestion

MISSING_SERVICE = CheckRule("missing-service", Section.SERVICES, consequence=3, from_catalog=True)
"""A row needs a service that nothing provides, so it waits for ever. The finding is at the line that took the provider
away, if there is one.

Bad:
```yaml
- id: web
  disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

LOST_PROVIDER = CheckRule("lost-provider", Section.SERVICES, consequence=4, from_catalog=True)
"""A row that is switched off is needed: a tool that rests on it silently vanishes, or no request can be made.

Bad:
```yaml
- id: subagent-fork-in-process
  disabled: true
```

Good:
```yaml
- id: subagent-fork-in-process
  disabled: true
- id: tool-subagent-fork
  disabled: true
```
"""

MISPLACED_ROW = CheckRule("misplaced-row", Section.PRESETS, from_catalog=True)
"""A row that works only inside a preset is mounted on the host, where it fails.

Bad:
```yaml
- insert:
    - {id: persona, name: '@deepseek-ai/dsh-persona', config: {prefix: You review code.}}
```

Good:
```yaml
- id: system-prompt
  config: {personaPrefix: You review code.}
```
"""

LEAKED_SERVICE = CheckRule("leaked-service", Section.PRESETS, from_catalog=True)
"""A preset's row provides a service outside a realm, so the preset will not mount.

Bad (web):
```yaml
- insert:
    - id: preset-planner
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: planner
        plugins:
          - {id: terminals, name: '@deepseek-ai/dsh-terminal'}
```

Good:
```yaml
- insert:
    - id: preset-planner
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: planner
        plugins:
          - {id: terminals, name: '@deepseek-ai/dsh-terminal', isolate: {terminals: true}}
```
"""

UNKNOWN_PRESET = CheckRule("unknown-preset", Section.PRESETS, row_fixes=(use_suggestion,), fixes_any_file=True)
"""The default preset does not exist, so no new session can start. dsh has renamed `code` to `ptc`.

Bad (web):
```yaml
- id: agent-preset-registry
  config: {default: minimall}
```

Good:
```yaml
- id: agent-preset-registry
  config: {default: minimal}
```
"""
