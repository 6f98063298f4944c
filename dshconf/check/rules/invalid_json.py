"""A `package.json` is not valid JSON, or its bundle list is not a list.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal",]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
"""

from dshconf.check.context import reported

check = reported("invalid-json")
