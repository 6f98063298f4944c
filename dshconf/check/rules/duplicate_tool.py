"""Two rows register a tool of one name, or two MCP servers have one name. The second to start loses.

Bad:
```yaml
- insert:
    - {id: helper, name: '@deepseek-ai/dsh-tool-subagent', config: {provider: spawn}}
```

Good:
```yaml
- insert:
    - {id: helper, name: '@deepseek-ai/dsh-tool-subagent', config: {provider: spawn, toolName: helper}}
```
"""

from dshconf.check.context import reported

check = reported("duplicate-tool")
