"""An MCP server's command is not found on this machine. dsh starts, says nothing, and has none of its tools.

Bad:
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: search, command: no-such-program}
```

Good:
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: streamable-http, serverName: search, url: 'http://127.0.0.1:8000/mcp'}
```
"""

from dshconf.check.context import reported

check = reported("missing-command")
