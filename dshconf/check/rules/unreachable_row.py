"""A patch aims at a row that patches cannot reach: one inside a preset, or in a group whose `config` was replaced.

After a replacement the old rows still take patches, silently, and the new ones take none.

Bad:
```yaml
- insert:
    - {id: extras, name: 'cordis:group', group: true, config: []}
- id: extras
  config:
    - {id: ask, name: '@deepseek-ai/dsh-tool-ask-user'}
- id: ask
  disabled: true
```

Good:
```yaml
- insert:
    - {id: extras, name: 'cordis:group', group: true, config: []}
- id: extras
  insert:
    - {id: ask, name: '@deepseek-ai/dsh-tool-ask-user'}
- id: ask
  disabled: true
```
"""

from dshconf.check.context import reported

check = reported("unreachable-row")
