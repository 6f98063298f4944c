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

from collections.abc import Iterator

from dshconf.check.context import CheckContext
from dshconf.composition.layers import Layer
from dshconf.findings import Finding, Related


def check(context: CheckContext) -> Iterator[Finding]:
    first: dict[str, Layer] = {}
    for layer in context.bundles:
        earlier = first.setdefault(layer.name, layer)
        if earlier is not layer and earlier.bundle and layer.bundle:
            message = f'bundle "{layer.name}" is listed twice, so dsh applies its patches twice'
            related = (Related(earlier.bundle.listed_at, "first listed here"),)
            yield Finding("repeated-bundle", "warning", message, "remove this one", layer.bundle.listed_at, related)
