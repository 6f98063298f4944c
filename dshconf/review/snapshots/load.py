"""A snapshot that has been read: rows and an outline, as a profile gives them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg, verbatim
from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row
from dshconf.fs.machine import Variables
from dshconf.mount.expressions.decide import BootConditions, Decider, SecretStandIn
from dshconf.review.audit.model import RiskIdentity
from dshconf.review.snapshots.files import FORMAT, VERSION_KEY, damaged
from dshconf.review.snapshots.row_records import Record, Restorer
from dshconf.review.snapshots.summary_diff import Component, RecordedRisk, Summary
from dshconf.secrets.harmless_forms import FINGERPRINT
from dshconf.secrets.names import is_secret_name

HOME = "$DSH_HOME"
_ROW_ID = re.compile(r"(?:(?:insert|config|config\.plugins)\.\d+\.)*id")


@frozen(eq=False)
class LoadedSnapshot:
    profile: str
    summary: Summary
    composition: Composition
    rows: list[Row]
    record: Record

    @property
    def is_public(self) -> bool:
        """Whether it shows only what is plainly harmless. A checkpoint's does not, nor does an older format."""
        return self.summary.format >= 3 and not self.record.get("private")

    def decider(self) -> Decider:
        return neutral_decider(self.profile, self.summary.profile_context, self.summary.platform, self.summary.env)


def neutral_decider(profile: str, has_context: bool, platform: str, env: Mapping[str, str]) -> Decider:
    """Return a decider for a machine of which only the platform and these variables are known."""
    home = f"/{HOME}"
    secrets = {name: value for name, value in env.items() if is_secret_name(name) and FINGERPRINT.search(value)}
    env = Variables(platform, {**env, **{name: SecretStandIn(value) for name, value in secrets.items()}})
    return Decider(
        BootConditions(platform, env, "/$PWD", "/$HOME", home, profile, f"{home}/profiles/{profile}", has_context)
    )


def summary_record(summary: Summary) -> Record:
    reached: Record = {}
    if summary.dependencies is not None:
        reached = {"dependencies": _parts_record(summary.dependencies), "unseen": list(summary.unseen)}
    return {
        "runtime": summary.runtime,
        "profile-context": summary.profile_context,
        "platform": summary.platform,
        "env": dict(sorted(summary.env.items())),
        "bundles": _parts_record(summary.bundles),
        "code": _parts_record(summary.code),
        "files": _parts_record(summary.files),
        **reached,
        "settings": dict(summary.settings),
        "skipped": dict(summary.skipped),
        "risks": list(map(_risk_record, summary.risks)),
        "tools": _tools_record(summary.tools),
    } | ({} if summary.booted_tools is None else {"booted-tools": _tools_record(summary.booted_tools)})


def _parts_record(parts: tuple[Component, ...]) -> list[Record]:
    return [{key: value for key, value in part._asdict().items() if value not in (None, "loaded")} for part in parts]


def _tools_record(tools: Mapping[str | None, tuple[str, ...]]) -> list[Record]:
    return [{"preset": preset, "names": list(names)} for preset, names in tools.items()]


def _risk_record(risk: RecordedRisk) -> Record:
    assert risk.identity
    _, row, preset, values = risk.identity
    record = {"rule": risk.rule_id, "severity": risk.severity, "title": str(risk.title), "row": row, "preset": preset}
    return {key: value for key, value in record.items() if value is not None} | {"values": list(values)}


def _risk(item: Record) -> RecordedRisk:
    identity = RiskIdentity(item["rule"], item.get("row"), item.get("preset"), tuple(item.get("values", ())))
    return RecordedRisk(item["rule"], item["severity"], verbatim(item["title"]), identity if "values" in item else None)


def _is_about_an_id(risk: RecordedRisk) -> bool:
    """Format 2 took a row's id for a secret if it looked random."""
    if risk.rule is not rules.LITERAL_SECRET or not risk.identity:
        return False
    return any(map(_ROW_ID.fullmatch, risk.identity.values))


def read_record(record: Record, file: str) -> LoadedSnapshot:
    """Rebuild a snapshot from its record. After the checksum, only one made by other means can fail here."""
    try:
        layers: dict[str, Layer] = {}
        for item in record["layers"]:
            layer = Layer(item["name"], item["kind"], "loaded", tuple(item.get("files", ())))
            layers |= dict.fromkeys(layer.files or (layer.name,), layer)
        host = Restorer(layers)
        rows = host.rows(record["rows"])
        for folder in record.get("preset-folders", ()):
            rows += Restorer(layers).rows(folder["rows"], folder["preset"])
        return LoadedSnapshot(record["profile"], _summary(record), host.composition, rows, record)
    except KeyError as error:
        raise damaged(file, msg("it lacks {key}", key=str(error))) from None
    except (TypeError, ValueError, AttributeError):
        raise damaged(file, msg("it does not have the form of one")) from None


def _summary(record: Record) -> Summary:
    def part(item: Record) -> Component:
        return Component(item["name"], item.get("version"), item.get("digest"), item.get("status", "loaded"))

    bundles, code = (tuple(map(part, record[key])) for key in ("bundles", "code"))
    files, dependencies = (tuple(map(part, record.get(key, ()))) for key in ("files", "dependencies"))
    tools, booted = (
        {item["preset"]: tuple(item["names"]) for item in items}
        for items in (record["tools"], record.get("booted-tools", ()))
    )
    risks = tuple(risk for risk in map(_risk, record["risks"]) if not _is_about_an_id(risk))
    env = dict(record["env"])
    texts = dict(record.get("settings", {})), dict(record.get("skipped", {}))
    more = (files, *texts, booted or None, record.get(VERSION_KEY, FORMAT))
    # Format 1 went by the number.
    has_context = record.get("profile-context", not str(record["runtime"]).startswith(("0.0.", "0.1.", "0.2.0")))
    summary = Summary(record["runtime"], record["platform"], env, bundles, code, tools, risks, *more, has_context)
    if "dependencies" not in record:
        return summary
    return replace(summary, dependencies=dependencies, unseen=tuple(map(str, record["unseen"])))
