"""A bundle is listed twice. Its second copy replaces its rows, and undoes the patches that came between.

Bad:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app", "@deepseek-ai/dsh-sdk-app"]}}}
```

Good:
```json package.json
{"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]}}}
```
"""

import json
from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding, Related
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.layers import Layer
from dshconf.editing.fixes.context import FixContext
from dshconf.home.profiles import BUNDLES_KEY
from dshconf.syntax.json_text import json_lines
from dshconf.syntax.repairs import Repair
from dshconf.syntax.values import value_at


def check(context: CheckContext) -> Iterator[Finding]:
    first: dict[str, Layer] = {}
    for layer in context.bundles:
        earlier = first.setdefault(layer.name, layer)
        if earlier is not layer and earlier.bundle and layer.bundle:
            message = msg('bundle "{bundle}" is listed twice, so dsh applies its patches twice', bundle=layer.name)
            related = (Related(earlier.bundle.listed_at, msg("first listed here")),)
            hint, place = msg("remove this one"), layer.bundle.listed_at
            yield Finding("repeated-bundle", "warning", message, hint, place, related, subject=layer.name)


def _explains(cause: Finding, effect: Finding) -> bool:
    return effect.rule is rules.DUPLICATE_ID and effect.location is not None and effect.location.layer == cause.subject


def fix(context: FixContext) -> Repair | None:
    from dshconf.editing.text.splices import Splicer

    names, lines = value_at(json.loads(context.text), *BUNDLES_KEY), json_lines(context.text)
    for index, name in enumerate(names):
        if name in names[:index] and lines[*BUNDLES_KEY, index] == context.number:
            text = Splicer(context.text, is_json=True).remove((*BUNDLES_KEY, index)).text
            is_safe = names[index - 1] == name  # else it outranks those in between
            return Repair(text, msg("removes the repeat"), is_safe)
    return None


RULE = CheckRule("repeated-bundle", Section.PACKAGES, row_fixes=(fix,), explains=_explains)
