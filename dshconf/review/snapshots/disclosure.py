"""What may be published of the profiles that were read: of their values, and of messages about them."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from dshconf.composition.rows import own_data
from dshconf.home.credentials import CREDENTIALS_FILE
from dshconf.inspection import Inspection
from dshconf.review.snapshots.load import LoadedSnapshot
from dshconf.review.snapshots.portable import all_layers
from dshconf.runtime import roles
from dshconf.runtime.catalog import Catalog, shipped_file
from dshconf.runtime.files import read_text
from dshconf.secrets.harmless import Harmless, Owner
from dshconf.secrets.harmless_forms import VERSION
from dshconf.secrets.known_words import KnownWords
from dshconf.secrets.masking import Secrets
from dshconf.secrets.secret_words import WORD, SecretWords
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import JS_KEY, KeyPath, Value, as_text, children, is_js, is_leaf, leaves

if TYPE_CHECKING:
    from dshconf.review.audit.policy_file import Policy


class Disclosure:
    def __init__(self, secrets: Secrets) -> None:
        self.values, self.words = Harmless(secrets), KnownWords()
        self._catalogs: set[object] = set()
        self._dsh_names: set[str] = set()  # the words of dsh's own layers, and its tools

    def secret_words(self, secrets: Secrets, profile: str) -> SecretWords:
        """Return the judge of names. The profile's own name is always shown, since commands look that up."""

        def is_common(word: str) -> bool:
            return word in self._dsh_names or word in WORD.findall(profile) or self.words.is_own(word.lower())

        return SecretWords(secrets, is_common)

    def learn_build(self, digest: str) -> None:
        """Record the digest of dsh's code, which looks as random as a secret."""
        self._dsh_names.add(digest)

    def learn_runtime(self, inspection: Inspection) -> None:
        """Record dsh's own defaults, choices and names."""
        self._learn_catalog(inspection.catalog)
        for layer in all_layers(inspection):
            if layer.is_shipped:
                self.allow(texts := _texts(layer.patches))
                self._dsh_names.update(WORD.findall("\n".join(texts)))
                for path, value in leaves(layer.patches):
                    if path[-1:] != ("id",):
                        self.values.shipped.update(_texts(value))
        self.allow(self.values.shipped)

    def learn_profile(self, inspection: Inspection) -> None:
        """Record which of a profile's texts are harmless, and which are not."""
        stack = inspection.stack
        self.learn_runtime(inspection)
        self.allow((stack.profile.name, stack.runtime.version, *stack.selection.env))
        for row in inspection.rows:
            self.values.owner(row.data)
            self.allow((row.preset,))
        for layer in all_layers(inspection):
            if layer.bundle:
                self.allow((layer.name,))
            if not layer.is_shipped:
                for patch in layer.patches:
                    self.learn(patch, self.values.owner(patch))
        if saved := inspection.saved_settings:
            for name, section in saved.file.sections.items():
                self.learn({"id": name, "config": section}, settings_owner(name))
        self.learn_variables(stack.selection.env)

    def learn_plugins(self, inspection: Inspection) -> None:
        """Record the names of the tools, services and packages that a profile's plugins have."""
        for mounted in inspection.mount.rows.values():
            if mounted.is_foreign:
                self.allow(tool.name for tool in mounted.tools)
                self.allow(need.service for need in mounted.needs)
                self.allow(provision.service for provision in mounted.provides)
                self.allow(each.name for each in mounted.names)
                self.allow(mounted.package.imports)

    def learn_files(self, inspection: Inspection) -> None:
        """Record what else the user wrote: comments, lines that do not parse, and .env files."""
        for layer in inspection.stack.layers:
            for file in () if layer.is_shipped else layer.files:
                self.words.suspect(inspection.stack.texts.seen.get(file, ""))
        for variables in inspection.environment.files:
            self.learn_variables({name: line.value for name, line in variables.assignments.items()})

    def learn_snapshot(self, snapshot: LoadedSnapshot) -> None:
        """All of a public snapshot is harmless. Any other is judged, by the catalog of its dsh if we have that."""
        if snapshot.is_public:
            self.values.shipped.update(_texts(snapshot.record))
            self.allow(_texts(snapshot.record))
        elif re.fullmatch(VERSION, str(snapshot.summary.runtime)):
            file = shipped_file(snapshot.summary.runtime)
            if file.is_file():
                self._learn_plugins(json.loads(file.read_bytes())["plugins"])
                self.allow(self.values.shipped)
        for row in snapshot.rows:
            self.learn(own_data(row), self.values.owner(row.data))

    def learn_policy(self, policy: Policy) -> None:
        """A policy holds names and reasons, which are written to be shown. The values that it demands are judged."""
        for path, value in leaves(policy.at()):
            if path[0] == "values" and len(path) > 2 and path[2] in ("equals", "one-of", "none-of", "matches"):
                demand = policy.at(*path[:2])
                self.learn(value, self.values.owner({"id": demand["row"]}), tuple(demand["key"].split(".")))
            else:
                self.allow(_texts([*path, value]))

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        self.learn(dict(variables), Owner())

    def learn(self, value: Value, owner: Owner, path: KeyPath = ()) -> None:
        def forbid(label: str, keys: KeyPath, text: str) -> str:
            self.words.forbid(text)
            return " "

        for text in _texts(self.values.conceal(value, owner, path, forbid)):
            self.words.allow(text)

    def allow(self, names: Iterable[str | None]) -> None:
        for name in filter(None, names):
            self.words.allow(name)

    def _learn_catalog(self, catalog: Catalog) -> None:
        if catalog.file in self._catalogs:
            return
        self._catalogs.add(catalog.file)
        self.values.shipped.update(catalog.tool_names(), catalog.optional_bundles)
        self._dsh_names.update(catalog.tool_names())
        self._learn_plugins(catalog.data["plugins"])

    def _learn_plugins(self, plugins: Mapping[str, Value]) -> None:
        self.values.shipped.update(plugins)
        for plugin in plugins.values():
            self.allow(_texts([plugin.get(part) for part in ("inject", "needs", "provides", "names", "missing")]))
            self._learn_schema(plugin.get("schema"), "")

    def _learn_schema(self, schema: Value, key: str) -> None:
        if not isinstance(schema, dict):
            return
        self.allow((key,))
        self.values.shipped.update(_texts([schema.get("enum"), schema.get("default")]))
        self.values.shipped_keys.add(key)
        if schema.get("type") in ("number", "integer"):
            self.values.numeric_keys.add(key)
        for name, inner in schema.get("properties", {}).items():
            self._learn_schema(inner, name)
        for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
            self._learn_schema(inner, key)


def learn_other_secrets(inspection: Inspection, secrets: Secrets) -> None:
    """Record the stored credentials and the secrets of settings.yaml, which only what is published has to know."""
    configs = [row.data.get("config") for row in inspection.rows if row.name == roles.CREDENTIALS]
    for file in {inspection.home.place(config, CREDENTIALS_FILE) for config in (None, *configs)}:
        with contextlib.suppress(UnreadableError):
            secrets.learn_credentials(read_text(file) if file else "")
    if saved := inspection.saved_settings:
        secrets.learn(saved.file.sections)


def settings_owner(section: str) -> Owner:
    """Return the owner of a section of settings.yaml, which is a config."""
    plugins, _ = roles.SAVED_SECTIONS.get(section, ((), None))
    return Owner(section, plugins[0] if plugins else None)


def _texts(value: Value) -> list[str]:
    """List the keys, the texts, the numbers and the sources of the expressions in a value."""
    if is_js(value):
        return [as_text(value[JS_KEY])]
    if is_leaf(value):
        return [as_text(value)] if isinstance(value, str | int | float) else []
    found = list(value) if isinstance(value, dict) else []
    for _, item in children(value):
        found += _texts(item)
    return found
