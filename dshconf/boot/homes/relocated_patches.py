"""Make a user's patches mean in a shadow home what they mean in the real one."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable

from dshconf.boot.homes.replica import Replica
from dshconf.boot.homes.sparse_copy import SparseCopy
from dshconf.composition.layers import Layer
from dshconf.composition.patches import file_url
from dshconf.home.profiles import ProfileFolder
from dshconf.syntax.values import JS_KEY, Value, as_text, is_js, js


def relocated_patches(
    layers: Iterable[Layer],
    profile: ProfileFolder,
    copy: SparseCopy,
    *,
    real_data: bool = True,
    copied: Collection[str] = (),
) -> list[Value]:
    """Adapt patches to the copy of the profile. With `real_data`, `!!js` names real paths.

    A plugin in one of the home's `copied` entries is loaded from the copy too.
    """
    home, replica = copy.home, Replica(profile, copy, copied.__contains__)
    folders = (file_url(str(folder)) for folder in (copy.place(profile.directory), profile.directory))
    urls = ", () => ".join(map(json.dumps, folders))
    paths = f"{json.dumps(str(home))}, () => {json.dumps(str(profile.home))}"
    scope = {
        "baseUrl": f"baseUrl.replace({urls})",
        "dshHomePath": f"(...parts) => dshHomePath(...parts).replace({paths})",
    }

    def moved(value: Value, key: str | None = None) -> Value:
        if is_js(value):
            return _in_scope(value, scope) if real_data else value
        if isinstance(value, dict):
            return {name: moved(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [moved(item) for item in value]
        # A plugin can import the runtime's packages only from inside the profile that is being booted.
        return replica.inwards(value) if key == "name" else value

    return [moved(patch) for layer in layers for patch in layer.patches]


def _in_scope(expression: Value, scope: dict[str, str]) -> Value:
    """A path into the shadow would outlive it in sessions, and a file that is written there would stay behind."""
    source = as_text(expression[JS_KEY])
    used = [name for name in scope if re.search(rf"(?<![\w$.]){name}\b", source)]
    if not used:
        return expression
    # dsh evaluates with `eval` too, so the source may be any statements.
    return js(f"(({', '.join(used)}) => eval({json.dumps(source)}))({', '.join(scope[name] for name in used)})")
