"""A package's `engines.dsh`, or else one of its dsh peer ranges, excludes this runtime.

From 0.2.1 dsh skips such a bundle, and disables such a row at boot, which its dump does not show.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "engines": {"dsh": "<0.2"}, "dsh": {"bundle": {"patch": []}}}
```

Good:
```json compatibility.json
{"my-bundle@1.0.0": ["0.2.1-rc.2"]}
```
"""

from dshconf.check.context import reported

check = reported("incompatible-version")
