"""The entries of a policy's `accept`: whether one covers a finding, and the one that covers exactly that finding."""

from __future__ import annotations

import hashlib
import json
import re
from functools import lru_cache

from dshconf.review.audit.model import Breach, Risk
from dshconf.syntax.values import Mapping

_PACKAGE_NAME = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*")
_REASON = "it was there when the policy was written"


def covers(acceptance: Mapping, found: Risk | Breach) -> bool:
    row = found.row
    facts = {
        "rule": (found.rule.id,),
        "row": (row.id, row.address) if row else (),
        "preset": (row.preset,) if row else (),
        "package": (found.package, row and row.name),
    }
    if not all(acceptance[key] in held for key, held in facts.items() if key in acceptance):
        return False
    return "fingerprint" not in acceptance or acceptance["fingerprint"] == _fingerprint(found)


def exact_acceptance(found: Risk | Breach) -> Mapping:
    """Return the entry that covers this finding for as long as its values stay. It shows names, and no value."""
    entry = {"rule": found.rule.id}
    if found.row and found.row.id:
        entry["row"] = found.row.id
    if found.row and found.row.preset:
        entry["preset"] = found.row.preset
    if found.package and _PACKAGE_NAME.fullmatch(found.package):
        entry["package"] = found.package
    return entry | {"fingerprint": _fingerprint(found), "reason": _REASON}


def _fingerprint(found: Risk | Breach) -> str:
    """Hash what a finding is about. Changing any of this changes the format of policies."""
    row = found.row
    about = json.dumps([found.rule.id, row and row.id, row and row.preset, found.values])
    if found.evidence is None:
        return hashlib.sha256(about.encode()).hexdigest()[:16]
    return _slow_hash(about, json.dumps(found.evidence, sort_keys=True))


@lru_cache(maxsize=1024)
def _slow_hash(salt: str, text: str) -> str:
    """A value may hold a password, so each guess at it is made dear."""
    return hashlib.scrypt(text.encode(), salt=salt.encode(), n=1 << 13, r=8, p=1, dklen=8).hex()
