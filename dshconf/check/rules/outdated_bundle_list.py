"""The bundle list is one that dsh rewrites before it composes. This is a note.

Bad (headless):
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app", "@deepseek-ai/dsh-headless"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"]}}}
```
"""

from dshconf.check.context import reported

check = reported("outdated-bundle-list")
