"""A bundle's patch file is not in the package, most often because `files` left it out.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "dsh": {"bundle": {"patch": "patch.yml"}}}
```

Good:
```yaml node_modules/my-bundle/patch.yml
[]
```
"""

from dshconf.check.context import reported

check = reported("bundle-patch-missing")
