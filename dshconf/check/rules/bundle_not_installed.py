"""A listed bundle is found neither in the installation nor in the profile. From 0.2.1 dsh skips it; before, it stops.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal"]}}}
```
"""

from dshconf.check.context import reported

check = reported("bundle-not-installed")
