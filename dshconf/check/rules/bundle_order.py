"""A bundle is listed before the bundle whose rows it patches, so those patches are skipped.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-app", "@deepseek-ai/dsh-base"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]}}}
```
"""

from dshconf.check.context import reported

check = reported("bundle-order")
