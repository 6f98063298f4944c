"""A snapshot that has been read: rows and an outline, as a profile gives them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dshconf.analysis.expressions.decide import Decider, Target
from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.composition.rows import Row
from dshconf.installation.machine import Variables
from dshconf.installation.runtime.behaviours import rules_for
from dshconf.snapshots.files import damaged
from dshconf.snapshots.row_records import Record, Restorer
from dshconf.snapshots.summary_diff import Outline, Part, Stated

HOME = "$DSH_HOME"


@dataclass(frozen=True, eq=False)
class Snapshot:
    profile: str
    outline: Outline
    composition: Composition
    rows: list[Row]

    def decider(self) -> Decider:
        return neutral_decider(self.profile, self.outline.runtime, self.outline.platform, self.outline.env)


def neutral_decider(profile: str, runtime: str, platform: str, env: Mapping[str, str]) -> Decider:
    """For a machine of which only the platform and these variables are known."""
    home = f"/{HOME}"
    has_context = rules_for(runtime)[0].profile_context
    env = Variables(platform, env)
    return Decider(Target(platform, env, "/$PWD", "/$HOME", home, profile, f"{home}/profiles/{profile}", has_context))


def outline_record(outline: Outline) -> Record:
    def parts(items: tuple[Part, ...]) -> list[Record]:
        return [
            {key: value for key, value in part._asdict().items() if value not in (None, "loaded")} for part in items
        ]

    return {
        "runtime": outline.runtime,
        "platform": outline.platform,
        "env": dict(sorted(outline.env.items())),
        "bundles": parts(outline.bundles),
        "code": parts(outline.code),
        "risks": [risk._asdict() for risk in outline.risks],
        "tools": [{"preset": preset, "names": list(names)} for preset, names in outline.tools.items()],
    }


def restore(record: Record, file: str) -> Snapshot:
    """The checksum has vouched for the record, so only one that was put together by other means can fail here."""
    try:
        layers = {
            name: layer
            for item in record["layers"]
            for layer in [Layer(item["name"], item["kind"], "loaded", tuple(item.get("files", ())))]
            for name in layer.files or (layer.name,)
        }
        host = Restorer(layers)
        rows = host.rows(record["rows"])
        for folder in record.get("preset-folders", ()):
            rows += Restorer(layers).rows(folder["rows"], folder["preset"])
        return Snapshot(record["profile"], _outline(record), host.composition, rows)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "it does not have the form of one"
        raise damaged(file, cause) from None


def _outline(record: Record) -> Outline:
    bundles, code = (
        tuple(
            Part(item["name"], item.get("version"), item.get("digest"), item.get("status", "loaded")) for item in items
        )
        for items in (record["bundles"], record["code"])
    )
    tools = {item["preset"]: tuple(item["names"]) for item in record["tools"]}
    risks = tuple(Stated(**risk) for risk in record["risks"])
    return Outline(record["runtime"], record["platform"], dict(record["env"]), bundles, code, tools, risks)
