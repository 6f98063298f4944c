"""The model is sent `web_search` or `web_fetch`, and every call fails, since no one provider is there to serve it.

The chosen provider is not registered, or there are several and none is chosen. dsh says nothing until the first call.

Bad (headless):
```yaml
- id: web
  config: {searchProvider: ddg, fetchProvider: http}
```

Good:
```yaml
- id: web
  config: {searchProvider: deepseek-search-api, fetchProvider: http}
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.common_fixers import use_suggestion
from dshconf.mount import web_keys, web_providers
from dshconf.mount.tools import is_registered


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    sent = {
        tool.name
        for mounted in mount.rows.values()
        for tool in mounted.tools
        if tool.name in web_providers.TOOLS and is_registered(mount, mounted, tool)
    }
    for name in sorted(sent, reverse=True):
        if stop := web_providers.call_fault(mount, name):
            effect = msg("{tool} is sent, and every call of it fails", tool=name)
            yield replace(stop.finding("warning", [effect]), subject=name)
        elif stop := web_keys.missing_key(mount, name):
            yield replace(stop.finding("note", [msg("every call of it fails")]), subject=name)


RULE = CheckRule(web_providers.RULE, Section.CONFIGS, row_fixes=(use_suggestion,), consequence=3, from_catalog=True)

MISSING_KEY = CheckRule(web_keys.RULE, Section.CONFIGS, from_catalog=True)
"""The chat goes to another provider, and `web_search` still goes to DeepSeek, for which no key is found.

It is a note, since the key may be set where dsh runs.

Bad (headless):
```yaml
- id: llm-pi-ai
  config:
    providers:
      local: {api: openai-completions, baseURL: 'http://127.0.0.1:9/v1', models: [{id: small}], apiKeyEnv: LOCAL_KEY}
- id: agent-default-model
  config: {provider: local, model: small}
```

Good:
```env ../../.env
DEEPSEEK_API_KEY=your-key
```
"""
