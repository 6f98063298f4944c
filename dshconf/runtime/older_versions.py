"""What the tested versions before a runtime had: their plugins, config keys, bundles and defaults."""

from __future__ import annotations

import json
from functools import cached_property

from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.base.remedies import MIGRATE
from dshconf.composition.layers import SCOPE
from dshconf.runtime import semver
from dshconf.runtime.behaviours import BEHAVIOURS
from dshconf.runtime.catalog import Catalog, read_catalog, shipped_file
from dshconf.runtime.installation import Runtime
from dshconf.runtime.roles import RENAMED_PLUGINS
from dshconf.runtime.shipped_data import DEFAULTS_INDEX
from dshconf.syntax.values import Mapping


@frozen(eq=False)
class Former:
    runtime: Runtime

    @cached_property
    def versions(self) -> list[str]:
        """The older versions, the newest first."""
        own = semver.order(self.runtime.version) or semver.order(self.runtime.knowledge.closest)
        return [version for version in BEHAVIOURS if own and (semver.order(version) or own) < own]

    @cached_property
    def catalogs(self) -> dict[str, Catalog]:
        found = ((version, read_catalog(shipped_file(version), self.runtime)) for version in self.versions)
        return {version: catalog for version, catalog in found if catalog}

    @cached_property
    def defaults(self) -> dict[str, Mapping]:
        """By version: the outline of each config under `bundles`, and of each preset folder under `presets`."""
        return dict(json.loads(DEFAULTS_INDEX.read_bytes()))


def dropped_hint(runtime: Runtime, name: str, *, is_row: bool = True) -> Message:
    """Return the next step for a package of dsh's own that an older version had, which is empty for any other.

    The old release of it is still on npm, and must not be installed beside this dsh.
    """
    catalogs = Former(runtime).catalogs.values() if name.startswith(SCOPE) and not runtime.own_package(name) else ()
    if not any(old.plugin(name) or old.is_library(name) or name in old.optional_bundles for old in catalogs):
        return EMPTY
    if heir := RENAMED_PLUGINS.get(name):
        state, step = msg("it is now {name}", name=heir), msg("`{command}` renames it", command=MIGRATE)
    else:
        state, step = msg("dsh has dropped it"), msg("`{command}` takes the row out", command=MIGRATE)
    return joined([state, step], "; ") if is_row else state
