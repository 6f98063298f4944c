"""The commands that edit presets and MCP servers."""

from typing import Annotated, Literal

from dshconf.base.errors import refusal
from dshconf.base.messages import msg, say
from dshconf.cli.declarations import CliGroup, argument, option
from dshconf.cli.options import DryRunOption, ForceOption, FormatOption, LayerOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.operations import named_edits as edits
from dshconf.operations.named_edits import Destination, edit_by_name
from dshconf.syntax.values import Mapping

preset_command = CliGroup(say("Copy an agent preset, choose the default, or remove one."))
mcp_command = CliGroup(say("Add, import or remove MCP servers."))

ClientName = Literal["claude-code", "claude-desktop", "cline", "codex", "cursor", "gemini", "opencode", "vscode", "zed"]
PresetArgument = Annotated[str, argument("ID", say("A preset's id, such as standard."))]
ServerArgument = Annotated[str, argument("NAME", say("The server's name; its tools are mcp__NAME__*."))]


@preset_command.command("copy")
@with_run(writes=True)
def copy(
    run: Run,
    profile: ProfileArgument,
    source: Annotated[str, argument("FROM", say("The preset to copy."))],
    new: Annotated[str, argument("NEW", say("The id of the copy."))],
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Make a preset of your own, which `migrate` can keep up with the one it came from."""
    planner = edits.preset_copy(source, new)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)


@preset_command.command("default")
@with_run(writes=True)
def default(
    run: Run,
    profile: ProfileArgument,
    preset: PresetArgument,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Start new sessions with this preset."""
    planner = edits.preset_default(preset)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)


@preset_command.command("remove")
@with_run(writes=True)
def remove_preset(
    run: Run,
    profile: ProfileArgument,
    preset: PresetArgument,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Delete a preset of your own, or switch off a shipped one."""
    planner = edits.preset_remove(preset)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)


@mcp_command.command("add")
@with_run(without=("env",), writes=True)
def add(
    run: Run,
    profile: ProfileArgument,
    name: ServerArgument,
    command: Annotated[list[str] | None, argument("[-- COMMAND...]", say("What starts it."))] = None,
    url: Annotated[str | None, option("--url", say("Its streamable HTTP address."), "URL")] = None,
    variables: Annotated[
        list[str] | None, option("--env", say("A variable for the command. Repeatable."), "NAME=VALUE")
    ] = None,
    headers: Annotated[
        list[str] | None, option("--header", say("A header for --url. Repeatable."), "'NAME: VALUE'")
    ] = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Add a server by its command or its address. A secret is kept in the home's .env."""
    if bool(command) == bool(url) or (headers if command else variables):
        hint = msg("give `-- COMMAND...` with any --env, or --url with any --header")
        raise refusal("bad-option", msg("a server has either a command or an address"), hint)
    fields: Mapping
    if command:
        fields = {"command": command, "env": _pairs(variables, "=")}
    else:
        stripped = {header: value.strip() for header, value in _pairs(headers, ":").items()}
        fields = {"type": "http", "url": url, "headers": stripped}
    planner = edits.mcp_add(run.session, name, fields)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)


def _pairs(words: list[str] | None, separator: str) -> dict[str, str]:
    if not all(word.find(separator) > 0 for word in words or ()):
        message = msg("a value is not of the form NAME{separator}VALUE", separator=separator)
        raise refusal("bad-option", message, msg("put `{separator}` between them", separator=separator))
    return {name.strip(): value for name, _, value in (word.partition(separator) for word in words or ())}


@mcp_command.command("import")
@with_run(writes=True)
def import_servers(
    run: Run,
    profile: ProfileArgument,
    file: Annotated[str, argument("FILE", say("A client's JSON or TOML, or a server.json."))],
    client: Annotated[
        ClientName | None, option("--client", say("Whose file it is, if its name and keys do not tell."))
    ] = None,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Add the servers of a README or another client. A secret is kept in the home's .env."""
    planner = edits.mcp_import(run.session, file, client)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)


@mcp_command.command("remove")
@with_run(writes=True)
def remove_server(
    run: Run,
    profile: ProfileArgument,
    name: ServerArgument,
    deletes_secrets: Annotated[
        bool, option("--delete-secrets", say("Also delete its secrets from .env, unless a known patch reads them."))
    ] = False,
    layer: LayerOption = "profile",
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Delete a server's row, or switch off one that a bundle brings."""
    planner = edits.mcp_remove(name, deletes_secrets=deletes_secrets)
    run.written(edit_by_name(run.session, profile, planner, Destination(layer, force, dry_run)), format)
