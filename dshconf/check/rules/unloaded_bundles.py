"""Bundles that dsh does not load as they are listed. `home/bundles.py` finds these faults while loading."""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.home.profiles import rewrite_problems


def check(context: CheckContext) -> Iterator[Finding]:
    yield from rewrite_problems(context.stack.profile)


OUTDATED_BUNDLE_LIST = CheckRule("outdated-bundle-list", Section.PACKAGES)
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

BUNDLE_NOT_INSTALLED = CheckRule("bundle-not-installed", Section.PACKAGES)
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

NOT_A_BUNDLE = CheckRule("not-a-bundle", Section.PACKAGES)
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

BUNDLE_PATCH_MISSING = CheckRule("bundle-patch-missing", Section.PACKAGES)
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

INCOMPATIBLE_VERSION = CheckRule("incompatible-version", Section.PACKAGES)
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

UNSUPPORTED_PLATFORM = CheckRule("unsupported-platform", Section.PACKAGES)
"""A bundle's `dsh.bundle.platforms` lacks this system. Versions after 0.2.1-rc.2 skip such a bundle.

Bad (sdk, dsh 0.3.0):
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-sdk-minimal", "my-bundle"]}}}
```
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "dsh": {"bundle": {"patch": [], "platforms": ["aix"]}}}
```

Good:
```json node_modules/my-bundle/package.json
{"name": "my-bundle", "version": "1.0.0", "dsh": {"bundle": {"patch": []}}}
```
"""

IGNORED_EXEMPTION = CheckRule("ignored-exemption", Section.PACKAGES)
"""dsh ignores a record of `compatibility.json`, or the whole file. Both sides need exact versions.

Bad:
```json compatibility.json
{"my-bundle": ["^0.2.0"]}
```

Good:
```json compatibility.json
{"my-bundle@1.0.0": ["0.2.1-rc.2"]}
```
"""
