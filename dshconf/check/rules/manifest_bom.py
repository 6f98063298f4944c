"""A `package.json` starts with a byte order mark. dsh accepts one in a patch, but not in JSON.

Bad:
```json package.json utf-8-sig
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
"""

from dshconf.check.context import reported

check = reported("manifest-bom")
