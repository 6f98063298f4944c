"""Plan `mcp add`, `mcp import` and `mcp remove`."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, did_you_mean, notice
from dshconf.base.messages import EMPTY, listing, msg, quoted
from dshconf.base.remedies import Command, Option, no_remedy
from dshconf.composition.rows import Row
from dshconf.editing.mcp.clients import Client, ClientServer
from dshconf.editing.mcp.fields import Translated, translate, unusable
from dshconf.editing.mcp.placeholders import WITHHELD, Placeholders
from dshconf.editing.mcp.secrets import (
    ServerSecrets,
    env_file,
    former_secrets,
    names_in_patches,
    own_names,
    read_by_overlays,
    stored_values,
    write_adding,
    write_removing,
)
from dshconf.editing.mcp.variable_references import References
from dshconf.editing.plan import Plan, inspect_with
from dshconf.editing.rows.insert import plan_insert, plan_removal
from dshconf.editing.rows.objections import overrule
from dshconf.editing.rows.targets import EditedFile
from dshconf.editing.rows.validation import holds_mask
from dshconf.editing.writes import Write
from dshconf.fs.folders import resolved
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import known_keys, violations
from dshconf.mount.tools import missing_program
from dshconf.runtime.roles import MCP_CLIENT
from dshconf.secrets.masking import MASK
from dshconf.syntax.values import KeyPath, Mapping, as_text, children, dotted, leaves, same, value_at

_LONGEST_NAME = 32


@dataclass
class _Draft:
    """One server's row, and what goes with it."""

    name: str
    config: Mapping
    is_off: bool
    secrets: ServerSecrets
    notices: list[Finding] = field(default_factory=list)

    @property
    def row(self) -> Mapping:
        switch = {"disabled": True} if self.is_off else {}
        return {"id": row_id_of(self.name), "name": MCP_CLIENT, **switch, "config": self.config}


def plan_servers(
    target: EditedFile, servers: Sequence[ClientServer], verb: str, *, as_given: bool = False, force: bool = False
) -> Plan:
    """Insert a row for each server that the profile does not have yet. One that cannot be used is named and left out.

    `as_given` is for a caller who sees no warning: secrets stay, and a field that would be left out is refused.
    """
    before = target.inspection
    existing, stored = _servers(before), before.environment.values
    taken = names_in_patches(before)
    # A secret that a removed server has left keeps its name, which only the same secret can have again.
    former = former_secrets(before) | {name: stored[name] for name in own_names(" ".join(stored)) if name in stored}
    drafts: dict[str, _Draft] = {}
    faults: list[Finding] = []
    for server in servers:
        try:
            name = _usable_name(server)
            # The names that its row has are free for it, so that a second import comes to the same row.
            free = own_names(str(existing[name].data)) if name in existing else set()
            others = {variable: value for variable, value in former.items() if variable not in free}
            draft = _draft(server, ServerSecrets(name, taken - free, others), before, as_given=as_given, force=force)
            _check_name_is_free(draft, server, drafts, before)
        except DshconfError as error:
            faults += error.findings
            continue
        drafts[name] = draft
        taken |= draft.secrets.names
    if not drafts:
        raise DshconfError(*faults)

    new = [draft for name, draft in drafts.items() if name not in existing]
    plan = plan_insert(target, *(draft.row for draft in new), force=force) if new else Plan("", before, before)
    notices = [notice for draft in new for notice in draft.notices]
    kept = {name: value for draft in drafts.values() for name, value in draft.secrets.values.items()}
    if secrets := {name: value for name, value in kept.items() if name not in stored}:
        write = write_adding(env_file(before), secrets)
        plan = _with_writes(plan, (write, *plan.writes))
        notices += _about_secrets(drafts.values(), secrets, write)
    if not target.is_in_memory:  # an overlay shows no notices, and this one takes a mount
        notices += _missing_programs(plan.after, {draft.name for draft in new})
    for fault in faults:
        notices.append(replace(fault, severity="warning", message=msg("{fault}; it is left out", fault=fault.message)))
    return replace(plan, summary=f"mcp {verb} {listing(drafts)!s}", notices=(*plan.notices, *notices))


def plan_server_removal(target: EditedFile, name: str, *, force: bool = False, deletes_secrets: bool = False) -> Plan:
    """Remove a server by its name, or by the id of its row.

    Its secrets stay unless the user says otherwise, since an overlay that reads them may lie anywhere.
    """
    servers = _servers(target.inspection)
    row = servers.get(name) or next((row for row in servers.values() if row.id == name), None)
    if row is None:
        known = msg("its servers are {servers}", servers=listing(servers)) if servers else msg("it has none")
        hint = did_you_mean(name, servers) or known
        raise refusal("unknown-row", msg('this profile has no MCP server "{name}"', name=name), hint)
    plan = replace(plan_removal(target, row, force=force), summary=f"mcp remove {name}")
    unread = names_in_patches(plan.before) - names_in_patches(plan.after)
    readers = read_by_overlays(plan.before, unread, [write.file for write in plan.writes]) if unread else {}
    for variable, file in sorted(readers.items()):
        message = msg("{name} stays in the home's .env, since {file} reads it", name=variable, file=file)
        plan = replace(plan, notices=(*plan.notices, notice("secret-stored", message)))
        unread.remove(variable)
    file = env_file(plan.before)
    stored = sorted(unread.intersection(stored_values(file))) if unread else []
    if stored and not deletes_secrets:
        message = msg("{file} keeps {names}, in case an overlay elsewhere reads that", file=file, names=listing(stored))
        hint = msg(
            "if none does, delete that from the file; with {option}, a removal does so itself",
            option=Option("delete-secrets"),
        )
        return replace(plan, notices=(*plan.notices, notice("secret-stored", message, hint)))
    if stored and (write := write_removing(file, stored)):
        return _with_writes(plan, (*plan.writes, write))
    return plan


def _with_writes(plan: Plan, writes: tuple[Write, ...]) -> Plan:
    """Return the plan with a write to `.env` among its own, and the profile as it would read that too."""
    after = inspect_with(plan.selection, [(write.file, write.after or b"") for write in writes])
    return replace(plan, writes=writes, after=replace(after, known_catalog=plan.before.catalog))


def _draft(server: ClientServer, secrets: ServerSecrets, before: Inspection, *, as_given: bool, force: bool) -> _Draft:
    name, selection = secrets.server, before.stack.selection
    schema = before.packages.find(MCP_CLIENT).plugin.schema
    translated = translate(server, name, known_keys(schema) or {}, as_given=as_given)
    draft = _Draft(name, translated.config, translated.is_off or (server.may_be_off and not force), secrets)
    if name != server.name:
        message = msg('dsh allows no server to be called "{server}", so it is "{name}"', server=server.name, name=name)
        draft.notices.append(notice("mcp-name", message))
    if translated.ignored:
        keys = quoted(translated.ignored)
        message = msg('dsh has nothing like {keys} of "{server}", so that is left out', keys=keys, server=server.name)
        finding = Finding("ignored-field", "warning", message, EMPTY, server.place(translated.ignored[0]))
        draft.notices += overrule([finding], force=force or not as_given)
    if as_given:
        return draft
    if not force:
        _check_values(server, translated.config, schema)

    machine = selection.runtime.machine
    placeholders = Placeholders(server, translated, machine, selection.platform or machine.platform)
    references = References(secrets)
    draft.config = references.rewrite(translated.config, placeholders.texts())
    enable = Command("enable", (row_id_of(name),))
    for finding in dict.fromkeys(placeholders.unfilled):
        draft.is_off = True
        hint = msg(
            "the server is added switched off; give it that value with `set`, then run `{command}`", command=enable
        )
        draft.notices.append(replace(finding, hint=no_remedy(hint)))
    for finding in _widenings(server, translated):
        if not force and not translated.is_off:
            draft.is_off = True
            hint = msg("it is added switched off; if that is fine, run `{command}`", command=enable)
            finding = replace(finding, hint=hint)
        draft.notices.append(finding)
    draft.notices += _to_set(references.variables, name, before)
    draft.notices += _bare_variables(server, translated.config)
    return draft


def _check_values(server: ClientServer, config: Mapping, schema: Mapping | None) -> None:
    """Refuse one server for what would otherwise stop the whole edit."""
    for violation in violations(schema, config):
        message = msg(
            'dsh would reject the MCP server "{server}": {violation}', server=server.name, violation=violation.message
        )
        raise refusal("invalid-config", message, msg("correct that value"), server.place(*violation.path))
    for path, value in leaves(config):
        if holds_mask(value):
            message = msg(
                '{key} of "{server}" holds {mask}, which is how dshconf shows a secret',
                key=dotted(path),
                server=server.name,
                mask=MASK,
            )
            raise refusal("masked-value", message, msg("give the secret itself"), server.place(*path))


def _widenings(server: ClientServer, translated: Translated) -> Iterator[Finding]:
    """Find the ways in which the server would be allowed more in dsh than in its client."""
    if translated.restrictions:
        limits = quoted(translated.restrictions)
        message = msg(
            'dsh has nothing like {keys} of "{server}", so it would run without that limit',
            keys=limits,
            server=server.name,
        )
        yield Finding("mcp-unrestricted", "warning", message, EMPTY, server.place(translated.restrictions[0]))
    if server.other_project:
        message = msg(
            '"{server}" is only for the project {project}, and dsh would start it in any',
            server=server.name,
            project=server.other_project,
        )
        yield Finding("mcp-unrestricted", "warning", message, EMPTY, server.place())


def _check_name_is_free(draft: _Draft, server: ClientServer, drafts: dict[str, _Draft], before: Inspection) -> None:
    name, values = draft.name, before.environment.values
    message = msg('there is another MCP server "{name}" already', name=name)
    if name in drafts:
        raise refusal("duplicate-name", message, msg("give it another name"), server.place())
    if row := _servers(before).get(name):
        has_other_secret = any(values.get(key, secret) != secret for key, secret in draft.secrets.values.items())
        if has_other_secret or not same(row.data.get("config"), draft.config):
            hint = msg("give it another name, or first run `{command}`", command=Command("mcp remove", (name,)))
            raise refusal("duplicate-name", message, no_remedy(hint), row.origin)
    elif row := next((row for row in before.rows if row.id == row_id_of(name) and not row.preset), None):
        message = msg(
            'the MCP server "{name}" needs the id "{row}", which a row of {plugin} has',
            name=name,
            row=row.id,
            plugin=row.name,
        )
        raise refusal("duplicate-id", message, msg("give the server another name"), row.origin)


def _servers(inspection: Inspection) -> dict[str, Row]:
    rows = (row for row in inspection.rows if row.name == MCP_CLIENT)
    return {name: row for row in rows if (name := as_text(value_at(row.data, "config", "serverName")))}


def short_name(name: str) -> str:
    """The name is part of each tool's, so dsh takes only a short one of letters, digits, `_` and `-`."""
    return re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[-_LONGEST_NAME:]


def row_id_of(name: str) -> str:
    return f"mcp-{name}"


def _usable_name(server: ClientServer) -> str:
    if name := short_name(server.name):
        return name
    if server.file:
        return "server-" + hashlib.sha256(server.name.encode("utf-8", "replace")).hexdigest()[:6]
    message = msg('"{server}" cannot be the name of an MCP server', server=server.name)
    raise unusable(server, message, msg("give it one of Latin letters, digits and dashes"))


def _about_secrets(drafts: Iterable[_Draft], added: dict[str, str], write: Write) -> Iterator[Finding]:
    for draft in drafts:
        if draft.secrets.values.keys() & added.keys():
            places = listing(dict.fromkeys(map(dotted, draft.secrets.paths)))
            message = msg(
                'what is secret in {keys} of "{server}" is kept in {file}, which only you may read',
                keys=places,
                server=draft.name,
                file=write.file,
            )
            if os.name == "nt":
                message = msg(
                    'what is secret in {keys} of "{server}" is kept in {file}, as open as its folder',
                    keys=places,
                    server=draft.name,
                    file=write.file,
                )
            hint = msg("restart dsh if it is running: it reads that file when it starts")
            yield notice("secret-stored", message, hint)
    if _git_would_add(write.path):
        message = msg("{file} holds secrets, and lies in a git repository that does not ignore it", file=write.path)
        yield Finding("secret-stored", "warning", message, msg("name it in .gitignore before you commit"))


def _git_would_add(file: Path) -> bool:
    folder = next(folder for folder in file.parents if folder.is_dir())
    if not any(os.path.lexists(top / ".git") for top in resolved(file).parents):
        return False
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "-q", "--", str(file.relative_to(folder))]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=False).returncode == 1
    except (OSError, subprocess.TimeoutExpired):
        return False


def _missing_programs(after: Inspection, names: set[str]) -> Iterator[Finding]:
    for name, row in _servers(after).items():
        if name not in names or not after.mount.rows[row].may_run:
            continue
        if stop := missing_program(after.mount, after.mount.rows[row]):
            yield replace(stop.finding(), location=None)


def _to_set(variables: dict[str, KeyPath], server: str, inspection: Inspection) -> Iterator[Finding]:
    for name, path in variables.items():
        key = dotted(path)
        if inspection.environment.values.get(name):
            message = msg('{key} of "{server}" reads {name}, which is set', key=key, server=server, name=name)
            yield notice("set-variable", message)
            continue
        message = msg('{key} of "{server}" reads {name}, which is not set', key=key, server=server, name=name)
        if WITHHELD.search(name):
            hint = msg("set {name} in $DSH_HOME/.env, or in dsh's environment", name=name)
        else:
            hint = msg("set {name} in dsh's environment; every server and the agent's shell then get it too", name=name)
        yield Finding("set-variable", "warning", message, hint, subject=name)


def _bare_variables(server: ClientServer, config: Mapping) -> Iterator[Finding]:
    """Name each `$NAME` in a file that does not tell its client, since only Gemini CLI would fill it in."""
    if server.client != Client():
        return
    for key in ("env", "headers"):
        for name, value in children(config.get(key)):
            if re.fullmatch(r"(?:Bearer )?\$[A-Z_][A-Z0-9_]*", value):
                message = msg(
                    '{key} of "{server}" looks like a variable, and is taken as text',
                    key=dotted((key, name)),
                    server=server.name,
                )
                hint = msg("if the file is Gemini CLI's, undo this and add {option}", option=Option("client", "gemini"))
                yield Finding("mcp-placeholder", "warning", message, hint, server.place(key, name))
