"""Every rule id, with its meaning. docs/rules.md is made from this, and the tests refuse an id that is not here.

The rules of `check` are described in `check/rules/`, and those of `audit` in `rules.py`. A released id stays.
"""

from __future__ import annotations

from typing import NamedTuple

from dshconf.check.rules import RULES
from dshconf.rules import AUDIT_RULES


class Group(NamedTuple):
    """A section of docs/rules.md."""

    title: str
    remark: str
    meanings: dict[str, str]
    is_brief: bool = False  # the page has only its ids, since each message says it all


_AUDIT = Group(
    "Rules of audit",
    "A row counts unless it is switched off, even if it would fail on this machine. Endpoints and the default "
    "permission\npreset in the home's `settings.yaml` count too. A policy can change the severity.",
    {name: f"{rule.severity.capitalize()}. {rule.risk}" for name, rule in AUDIT_RULES.items()},
)
_POLICY = Group(
    "Findings of a policy",
    "These cannot be rated. All but the last two can be accepted, by an entry with a fingerprint.",
    {
        **{f"required-{kind}": f"A {kind} is missing, or does not work." for kind in ("bundle", "package", "tool")},
        **{f"forbidden-{kind}": f"A {kind} is forbidden, or not allowed." for kind in ("bundle", "package", "tool")},
        "forbidden-value": "A value fails its test.",
        "policy-undecided": "Only a boot could tell. The finding lists the rows, and says why.",
        "policy-mismatch": "The policy names a row, preset or config key that does not exist, or forbids a name or "
        "a value that can never match. A forbidden name that resembles nothing is at most a note.",
        "unused-acceptance": "An acceptance covers nothing. A note.",
    },
)
_UPGRADE = Group(
    "Findings of upgrade",
    "It also reports what is new among the findings of `check` and `audit`.",
    {
        "dead-patch": "A patch that works today will be skipped. The hint names the likely new row.",
        "hidden-default": "A patch replaces a whole `config`, and so hides a key that is new or has a new default.",
        "ignored-preset": "A preset of yours is in a place or form that the other version does not read.",
        "settings-move": "0.2.1 will move `settings.yaml` into a profile's patch. A note.",
    },
)
_CAUSES = Group(
    "Causes of a missing tool or a skipped patch",
    "`why`, `tools` and `compose` give these, beside the rules of `check`.",
    {
        "row-disabled": "The row is switched off.",
        "condition": "A `!!js` condition switches it off here.",
        "switched-off": "A config key switches the tool or service off.",
        "dropped-row": "A replaced config no longer holds the row.",
        "other-realm": "The service exists only inside another group's `isolate`.",
        "possible-owners": "Several plugins that do not run may have the tool.",
        "tool-gone": "The plugin that had the tool in an earlier boot is gone, or no longer has it.",
        "not-in-preset": "The tool is in other presets only.",
        "not-inserted": "No layer inserts the tool's plugin.",
        "swallowed-patch": "The patch hit a row that a replaced config had dropped.",
        "unknown-tool": "No known plugin has a tool of this name.",
        "unexpected-tools": "The tools are not those of `--expect`.",
        "no-id": "The patch has neither an id nor rows.",
        "unknown-id": "No row has the patch's id.",
        "unknown-group": "No group has the id of an `insert`.",
    },
    is_brief=True,
)
_EDITS = Group(
    "Objections to an edit",
    "One that is an error stops the edit, unless `--force` is given.",
    {
        "bad-value": "The value does not fit the key.",
        "unknown-config-key": "The plugin has no such key.",
        "invalid-expression": "The `!!js` value does not parse.",
        "masked-value": "The value is a mask, copied from output.",
        "made-private": "A file gets values from a more private one, and so a narrower mode.",
        "hidden-edit": "A later layer or row would hide the edit.",
        "disabled-ignored": "dsh ignores `disabled` on this row.",
        "row-in-preset": "A preset has a row of this id too.",
        "conditional-row": "A condition may switch the row off elsewhere.",
        "row-is-off": "The edited row is off.",
        "row-is-replaced": "A later row takes the edited row's id.",
        "inherited-value": "The value comes from a lower layer.",
        "preset-restated": "The preset is copied, and no longer follows dsh's.",
        "home-layer": "The home patch applies to every profile.",
        "shared-layer": "The edit changes other profiles.",
        "secret-copied": "A secret would be copied into another file.",
        "side-effect": "The edit changes more than was asked.",
        "new-overlay": "dsh reads the new file only with `--patch`.",
        "core-bundle": "The profile cannot do without the bundle.",
        "misplaced-bundle": "The template's bundle does not fit this profile.",
        "installed": "A bundle of dshconf's own is copied into the profile.",
        "default-preset": "The preset is the default one.",
        "new-preset": "How to make the new preset the default.",
        "other-tools": "More tools come or go than the one that was named.",
        "mcp-name": "The server's name was changed to one that dsh allows.",
        "ignored-field": "dsh has nothing like a field of the imported server.",
        "mcp-placeholder": "dsh cannot fill in a placeholder of the imported server.",
        "mcp-unrestricted": "The imported server would be allowed more than in its client.",
        "secret-stored": "A secret of the server is kept in the home's `.env`.",
        "set-variable": "The server reads a variable, which you have to set.",
        "still-installed": "The removed bundle's package stays.",
    },
    is_brief=True,
)
_MIGRATION = Group(
    "Steps of a migration",
    "`migrate` lists what it did, and leaves the last two to you, with any error or warning of `check`.",
    {
        "preset-moved": "A preset's folder became a row.",
        "setting-carried": "A saved setting moved into a patch.",
        "retargeted": "A patch, row or key follows its new name.",
        "dropped": "A patch, row or key is gone, since dsh no longer has it.",
        "rebased": "A copy took over a change of dsh's default.",
        "tools-changed": "A moved preset gains or loses tools.",
        "removed-since": "A setting or preset that you have removed is not brought back.",
        "unknown-origin": "The result depends on which version or preset a copy was made from.",
        "merge-conflict": "Both you and dsh changed a value. Yours stays.",
        "lost-restriction": "A dropped key kept something from the agent.",
    },
    is_brief=True,
)
_NOTICES = Group(
    "Notices",
    "These go to stderr, and qualify an answer or a launch.",
    {
        "partial": "The answer rests on part of the configuration.",
        "unknown-version": "This dsh is not among the tested ones, so its rules are measured or assumed.",
        "not-cached": "A measurement could not be kept.",
        "approximate-catalog": "The catalog is another version's.",
        "other-runtime": "An installation that was found was passed over.",
        "desktop-app": "The profile belongs to a desktop app.",
        "unconfirmed-yaml": "dsh's own parser could not confirm our reading of a file.",
        "telemetry-switch": "The telemetry switch is left out, as in dsh's dump.",
        "ignored-environment": "A snapshot does not use this shell's variables.",
        "not-hashed": "A snapshot cannot cover all the code that a row loads.",
        "older-snapshot": "A new snapshot would cover more than this one.",
        "profiles": "A next step after listing or creating profiles.",
        "migration": "How to bring the home up to the new dsh.",
        "value-type": "`set` took a value as text or as a number, by what its key holds.",
        "policy-written": "`audit --write-policy` wrote its file.",
        "progress": "A long step has begun.",
        "remembered": "What the last boot showed, as a dated hint.",
        "not-booted": "No boot was tried, since a file stops it or a snapshot has none to compare with.",
        "not-in-trial": "A trial boot has none of your credentials, sessions and stores.",
        "corrupt-session": "A session's log may be why dsh did not start.",
        "sealed": "The seal that the trial boot had, and what it does not stop.",
        "unsealed": "The trial boot had no seal.",
        "probe-gap": "The trial boot could not see everything.",
        "connection-refused": "A row tried to connect during the trial boot.",
        "scripts-not-run": "A preview left out code that an installation may run.",
        "folder-not-copied": "A folder is too large for a trial boot.",
        "wheel-workaround": "The trial boot went round a fault of the wheel.",
        "workaround": "How to go round a known fault of dsh.",
        "died-starting": "dsh ended early, for no known cause.",
        "more-errors": "Further errors would stop dsh too.",
        "recovery": "How to boot all the same.",
        "left-out": "A patch, bundle or file was left out.",
        "protection-left-out": "Booting without a line may widen access, or change the endpoint.",
        "widens": "A fix or a migration gives more than your files allowed, with your consent.",
        "layer-left-out": "An isolated home lacks a layer.",
        "mended": "A mended copy of a file was used.",
        "manifest-fallback": "Another bundle list stands in for the profile's.",
        "opted-out": "An upload stays switched off.",
        "not-tried": "A dry run boots nothing.",
        "not-isolated": "An isolated home still reaches something outside.",
        "no-api-key": "An isolated home has no key.",
        "no-sdk-server": "The profile cannot serve the SDK.",
        "shadow-removed": "The temporary home is gone.",
        "settings-kept": "Settings changed in a recovery were kept aside.",
        "data-left-behind": "Data of a recovery could not be moved home.",
        "restrictions-kept": "Your restrictions were carried into a boot that lacks the lines which set them.",
        "restriction-lifted": "A row that you switched off is on, because dsh does not work without it.",
        "tools-return": "This boot has tools that your configuration switches off.",
        "since-last-good": "What has changed since the last good start.",
        "not-recorded": "The state could not be kept as `last-good`.",
        "not-reproduced": "A checkpoint cannot give this back.",
        "packages-differ": "The installed packages are not those of the checkpoint.",
        "name-moved": "The name was another checkpoint's.",
        "culprit": "What `bisect` found, in its text output.",
        "not-searched": "`bisect` could not search part of the profile.",
        "protections-kept": "`bisect` kept the patches that protect you.",
        "stock-extended": "`bisect` needed more than the stock bundles.",
        "slow-trials": "A trial ran out of time.",
        "untested": "Your test could not judge some trials.",
    },
    is_brief=True,
)
_REFUSALS = Group(
    "Refusals",
    "The command could not answer, and exits with 2. A file that cannot be read is refused under a rule of `check`.",
    {
        "bad-option": "An option or argument cannot be used.",
        "bad-key": "The text is not a key's path.",
        "missing-file": "A named file does not exist.",
        "no-home": "The dsh home does not exist, so there is nothing to judge.",
        "no-directory": "The working directory is gone.",
        "system-error": "The system refused to read or write.",
        "no-runtime": "No dsh installation was found.",
        "damaged-runtime": "The app's archive is damaged.",
        "no-pnpm": "pnpm is missing.",
        "bad-package": "The argument names no package that can be previewed.",
        "bad-mcp-server": "The description of an MCP server cannot be used.",
        "bad-archive": "The archive is damaged, too large or unsafe.",
        "install-failed": "pnpm could not install the package.",
        "no-node": "Node.js is missing, or too old.",
        "cannot-seal": "The seal that was asked for cannot be set up, so no trial ran.",
        "cannot-probe": "The probe or the guards do not work on this dsh, so a trial gives no verdict.",
        "cannot-start": "A program cannot be started.",
        "no-catalog": "dshconf's catalogs are missing.",
        "not-a-catalog": "The output file holds something else.",
        "dump-failed": "dsh's own dump hung, crashed or printed something else.",
        "survey-failed": "A catalog could not be built.",
        "invalid-profile": "The name cannot be a profile's.",
        "profile-exists": "The name is taken.",
        **{f"unknown-{kind}": f"There is no such {kind}." for kind in ("profile", "template", "bundle", "row", "key")},
        "unknown-checkpoint": "There is no such checkpoint.",
        "ambiguous-row": "Several rows have the id.",
        "cannot-edit": "The file cannot be edited safely.",
        "cannot-write": "The file cannot be written.",
        "locked": "Another program holds the profile's lock.",
        "changed-meanwhile": "The file changed during the edit.",
        "edited-since": "An undo would overwrite a later change.",
        "nothing-to-undo": "No write is left to revert.",
        "other-home": "An undo would write to another home, through a link that has changed.",
        "no-history": "The history cannot be kept.",
        **{f"damaged-{kind}": f"The {kind} is damaged." for kind in ("history", "snapshot", "checkpoint")},
        **{f"newer-{kind}": f"A newer dshconf wrote the {kind}." for kind in ("history", "snapshot", "checkpoint")},
        "not-a-snapshot": "The file holds something else.",
        "unreadable-snapshot": "The snapshot does not parse.",
        "file-exists": "The output file exists, and is left as it is.",
        "invalid-policy": "The policy does not fit its schema.",
        "needs-consent": "A question was declined, or could not be asked.",
        "cannot-recover": "No usable bundle list was found.",
        "cannot-salvage": "Even without your patches, dsh does not start.",
        "test-gave-up": "Your test ended the search.",
        "no-terminal": "The interface needs a terminal.",
        "no-editor": "The editor cannot be started.",
        "no-file": "The line comes from no file.",
        "packed-file": "The line is inside the runtime.",
    },
    is_brief=True,
)
_VERIFY = Group(
    "Verification",
    "`check --live` adds this finding to those of its rules.",
    {"runtime-disagrees": "dsh's own dump differs from what dshconf composes. `verify` shows how."},
)
GROUPS = (_VERIFY, _AUDIT, _POLICY, _UPGRADE, _CAUSES, _EDITS, _MIGRATION, _NOTICES, _REFUSALS)
RULE_IDS = frozenset(RULES).union(*(group.meanings for group in GROUPS))
