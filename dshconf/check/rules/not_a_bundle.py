"""A listed package does not declare `dsh.bundle.patch`.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0"}
```

Good:
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "dsh": {"bundle": {"patch": []}}}
```
"""

from dshconf.check.context import reported

check = reported("not-a-bundle")
