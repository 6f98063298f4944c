"""An MCP server's row reads a variable that is not set. dsh starts the server with a placeholder for that value.

`mcp import` writes such rows. A secret is missing when the row came from another machine, or from a checkpoint that is
older than its `mcp remove`.

Bad:
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        transport: streamable-http
        serverName: search
        url: http://127.0.0.1:9/mcp
        headers:
          X-Key: !!js process.env.SEARCH_KEY ?? '${SEARCH_KEY}'
```

Good:
```text ../../.env
SEARCH_KEY=example
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount.unset_variables import unset_variables


def check(context: CheckContext) -> Iterator[Finding]:
    return unset_variables(context.mount)


RULE = CheckRule("unset-variable", Section.CONFIGS)
