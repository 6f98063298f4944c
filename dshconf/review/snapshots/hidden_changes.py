"""Changes between snapshots in which one side or both hold fingerprints."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from dshconf.composition.diff import TreeChange
from dshconf.review.snapshots.fingerprints import ALONE, fingerprint, slow_digest, stands_for
from dshconf.review.snapshots.summary_diff import Summary
from dshconf.secrets.harmless import row_label_of, salt
from dshconf.secrets.harmless_forms import FINGERPRINT
from dshconf.secrets.masking import Secrets
from dshconf.syntax.values import JS_KEY, KeyPath, Value, as_text, is_js, is_leaf, js, same


def is_only_hidden(change: TreeChange, texts: Mapping[str, str]) -> bool:
    """Tell whether the sides differ only in what they hide, as when a newer dsh ships a value of the user's."""
    if change.kind != "changed" or not all(map(is_leaf, (change.old, change.new))):
        return False
    if is_js(change.old) != is_js(change.new):
        return False
    old, new = _text(change.old), _text(change.new)
    if old == new:
        return False
    hashed = partial(fingerprint, row_label_of(change.row.data), salt(change.path))
    return stands_for(old, _spelt_out(new, texts), hashed) or stands_for(new, _spelt_out(old, texts), hashed)


def is_beyond_comparing(change: TreeChange) -> bool:
    """Tell whether snapshots of two formats each hide a value in their own way, and agree in what they show of it."""
    if change.kind != "changed" or not all(map(is_leaf, (change.old, change.new))):
        return False
    old, new = (FINGERPRINT.split(_text(side)) for side in (change.old, change.new))
    return len(old) > 1 and len(new) > 1 and (old[0].startswith(new[0]) or new[0].startswith(old[0]))


def with_slow_digests(summary: Summary, other: Summary) -> Summary:
    """Hash a bundle's digest again where the other side has, since formats differ in which bundles get that."""
    slow = {bundle.name for bundle in other.bundles if (bundle.digest or "").startswith("scrypt:")}
    bundles = []
    for bundle in summary.bundles:
        if bundle.name in slow and bundle.digest and not bundle.digest.startswith("scrypt:"):
            bundle = bundle._replace(digest=slow_digest(bundle.name, bundle.digest))
        bundles.append(bundle)
    return replace(summary, bundles=tuple(bundles))


def with_known_texts(change: TreeChange, texts: Mapping[str, str], secrets: Secrets) -> TreeChange:
    """Put back the values of a profile that is at hand, but for those that a screen would mask."""

    def known(value: Value, path: KeyPath) -> Value:
        if isinstance(value, list):
            return [known(item, (*path, n)) for n, item in enumerate(value)]
        if is_js(value):
            plain: Value = js(_spelt_out(as_text(value[JS_KEY]), texts))
        elif isinstance(value, dict):
            return {key: known(item, (*path, key)) for key, item in value.items()}
        elif isinstance(value, str):
            plain = _spelt_out(value, texts)
        else:
            return value
        return plain if same(secrets.redact(plain, path), plain) else value

    return replace(change, old=known(change.old, change.path), new=known(change.new, change.path))


def _text(value: Value) -> str:
    return as_text(value[JS_KEY] if is_js(value) else value)


def _spelt_out(text: str, texts: Mapping[str, str]) -> str:
    return ALONE.sub(lambda found: texts.get(found[0], found[0]), text)
