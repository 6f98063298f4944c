"""Name the file, bundle or setting of the machine that kept dsh from loading a profile."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import Message, either, joined, msg
from dshconf.base.remedies import dsh_plugin
from dshconf.composition.layers import SCOPE
from dshconf.home import credentials, saved_settings
from dshconf.mount.error_words import OTHER_DRIVE
from dshconf.mount.failed_turn import START_ON_DRIVE_C
from dshconf.rescue.logs.entries import PACKAGE, ROW, LoggedRow
from dshconf.rescue.logs.starts import LoggedStart, quote
from dshconf.rescue.logs.steps import or_mend, packages_in_paths, unlist, without_plugin
from dshconf.secrets.masking import MASK
from dshconf.syntax.causes import explain
from dshconf.syntax.document import parser_error, utf16_error

_BUNDLE = re.compile(rf'(skipping |cannot resolve )?profile bundle "({PACKAGE})"(?(1)| declares no)')
_GATED_ROW = re.compile(rf'disabling profile plugin (?:row "(?P<row>{ROW})")?')
INCOMPATIBLE = re.compile(rf"Plugin ({PACKAGE})@(\S+) is incompatible with dsh ([\w.+-]+)")
_BAD_YAML = re.compile(r"failed to parse (?:overlay|patches|config) (.{1,400}?): (?:YAML\w+|\w*Error): (.*)")
_POSITION = re.compile(r" \((\d{1,5}):(\d{1,5})\)| at line (\d{1,5}), column (\d{1,5}):?")
_EXCERPT = re.compile(r"^ *(\d{1,5}) \|(?: (.*))?$", re.MULTILINE)
_NAMES_ROW = re.compile(r"[ -]*(?:id|name): \S+$")
_NO_LIST = re.compile(r"(?:patches|overlay|config) (?:entry \d+ in )?(.{1,400}?) must be a (top-level YAML|mapping)")
_UNREAD = re.compile(r"failed to read (?:overlay|patches|profile manifest) (.{1,400}?): (\w*Error.*)")
_LAUNCH_ONLY = re.compile(r'dsh[\w-]{0,20}: ((?:(?!: ).){1,400}?) sets "(\w+)", which only the launching')
_BAD_JSON = re.compile(
    r"SyntaxError: (?:Unexpected token '(?P<bom>|锘.?|\?|\ufffd|ï»¿|∩╗┐)', \"|.{0,200}JSON|Unexpected token)"
)
_DUPLICATE_ID = re.compile(rf"duplicate loader entry id: ({ROW})")
_NO_PROFILE = re.compile(r'profile "([^"]+)" does not exist')
_BAD_INSERT = re.compile(r"insert\??\.\w+ is not a function|insert is not iterable")

_PORT = re.compile(r"listen (EADDRINUSE|EACCES)\b[^\n]{0,80}:(\d+)")
_OPEN_CREDENTIALS = re.compile(r"credentials-local: (.{1,400}?) is readable beyond its owner")
_STRAY_FOLDER = re.compile(r"dsh[\w-]{0,20}: ((?:(?!: ).){1,400}?) exists and is not a (?:symlink|dsh-managed)")
_REFUSED = re.compile(r"\b(?:EACCES|EPERM|ENOSPC|EROFS|EBUSY): [^\n]{1,400}")
_OLD_NODE = re.compile(r"module 'node:[\w/]+' does not provide an export|No such built-in module: node:")
_LACKS_OWN = re.compile(r"Cannot find package '([^']+)' imported from [^\n]{0,400}@deepseek-ai[\\/][\w-]+[\\/]lib[\\/]")
_WILDCARD = re.compile(r'host "?(0\.0\.0\.0|::)"? is (?:an unspecified|intentionally not)')
_CORRUPT_SESSION = re.compile(r"corrupt [\w ]{0,20}session log[^\n]{0,400}")
_DAMAGED_STORE = re.compile(r"unit '[^'\n]{1,100}': [^\n]{0,100}(?:JSON|malformed|header)[^\n]{0,200}")
_SETTINGS = re.compile(r"settings-file: [^\n]{0,400}?settings\.yaml")


def bundle_faults(start: LoggedStart) -> Iterator[tuple[LoggedRow, Finding]]:
    """Yield the bundles and rows that dsh refused or left out, each with an entry that others may wait for."""
    for at, found in start.matches(_BUNDLE):
        bundle, text = found[2], start.lines[at].text
        severity: Severity = "warning" if found[1] == "skipping " else "error"
        rule, message, hint = _of_bundle(start, bundle, text)
        yield LoggedRow(at, None, bundle), replace(start.finding(at, rule, message, hint, severity), package=bundle)
    for at, found in start.matches(_GATED_ROW):
        if not (gate := INCOMPATIBLE.search(start.lines[at].text)):
            continue
        package, rule, message = gate[1], rules.INCOMPATIBLE_VERSION.id, _gated(gate)
        hint = without_plugin(start, None, package)
        if package.startswith(SCOPE):
            rule = rules.SHADOWED_PACKAGE.id
            message = joined([msg("the profile has a copy of its own of {package}", package=package), message], ": ")
            hint = or_mend(start, msg("remove that copy, or the plugin that depends on it"))
        finding = start.finding(at, rule, message, hint, "warning")
        yield LoggedRow(at, found["row"], package), replace(finding, package=package, row=found["row"])


def _gated(gate: re.Match[str]) -> Message:
    return msg(
        "{package} {release} is not made for dsh {version}, which leaves it out",
        package=gate[1],
        release=gate[2],
        version=gate[3],
    )


def _of_bundle(start: LoggedStart, bundle: str, text: str) -> tuple[str, Message, Message]:
    if gate := INCOMPATIBLE.search(text):
        return rules.INCOMPATIBLE_VERSION.id, _gated(gate), without_plugin(start, None, bundle)
    if "cannot resolve profile bundle" in text:
        message = msg("the profile lists the bundle {bundle}, which is not installed", bundle=bundle)
        install = msg("install it with `{command}`", command=dsh_plugin(start.profile or "PROFILE", "install"))
        return rules.BUNDLE_NOT_INSTALLED.id, message, without_plugin(start, None, bundle, install)
    if "declares no dsh.bundle" in text:
        message = msg("the profile lists {bundle} as a bundle, and its package.json has no dsh.bundle", bundle=bundle)
        return "not-a-bundle", message, unlist(start, bundle)
    if "ENOENT" in text:
        message = msg("the patch file of the bundle {bundle} is missing", bundle=bundle)
        return rules.BUNDLE_PATCH_MISSING.id, message, without_plugin(start, None, bundle)
    message = msg("dsh skips the bundle {bundle}: {error}", bundle=bundle, error=quote(text.partition('": ')[2]))
    rule = rules.YAML_SYNTAX if "failed to parse" in text else rules.UNREADABLE_FILE
    return rule.id, message, without_plugin(start, None, bundle)


def file_faults(start: LoggedStart) -> Iterator[Finding]:
    """Yield the faults of patches, manifests and .env files, each of which stops dsh before any row starts."""
    for finding in _file_faults(start):
        yield replace(finding, is_fatal=True)


def _file_faults(start: LoggedStart) -> Iterator[Finding]:
    for at, found in start.matches(_BAD_YAML):
        yield _in_file(start, at, found[1], *_bad_yaml(start, at, quote(found[1]), found[2]))
    for at, found in start.matches(_NO_LIST):
        message = msg("{file} is not a list of patches; it may be empty, or hold only comments", file=quote(found[1]))
        step = msg("start each entry with `- `, or write `[]` if there is none")
        yield _in_file(start, at, found[1], rules.NOT_A_PATCH_LIST.id, message, step)
    for at, found in start.matches(_UNREAD):
        message = msg("{file} cannot be read: {error}", file=quote(found[1]), error=quote(found[2].partition(",")[0]))
        rule = rules.MISSING_FILE if "ENOENT" in found[2] else rules.UNREADABLE_FILE
        yield _in_file(start, at, found[1], rule.id, message, msg("restore the file, or correct its path or mode"))
    for at, found in start.matches(_LAUNCH_ONLY):
        message = msg("{file} sets {name}, which dsh takes only from the shell", file=quote(found[1]), name=found[2])
        yield start.finding(at, "launch-only-variable", message, msg("delete that line, and set it in the shell"))
    for at, found in start.matches(_BAD_JSON):
        trace = start.text_from(at, 8)
        if found["bom"] is not None and not packages_in_paths(trace):
            message = msg("a package.json, probably the profile's, starts with a byte order mark that stops dsh")
            yield start.finding(at, "manifest-bom", message, or_mend(start, msg("save it as UTF-8 without a BOM")))
        elif "readProfileManifest" in trace:
            message = msg("the package.json of the profile or of one of its bundles is not valid JSON")
            yield start.finding(at, "invalid-json", message, or_mend(start, msg("correct its commas and quotes")))
    for at, found in start.matches(_DUPLICATE_ID):
        message = msg('two rows have the id "{row}", as when a patch inserts what a bundle inserts too', row=found[1])
        step = msg("delete one of the two inserts, or take one of their bundles off the list")
        yield replace(start.finding(at, rules.DUPLICATE_ID.id, message, or_mend(start, step)), row=found[1])
    for at, _ in start.matches(_BAD_INSERT):
        message = msg("an `insert` in one of the patches is not a list")
        yield start.finding(at, "insert-not-a-list", message, or_mend(start, msg("start each of its rows with `- `")))
    for at, found in start.matches(_NO_PROFILE):
        message = msg('the home has no profile "{name}"', name=quote(found[1]))
        yield start.finding(at, "unknown-profile", message, msg("correct the name, or DSH_HOME"))


def _in_file(start: LoggedStart, at: int, file: str, rule: str, message: Message, step: Message) -> Finding:
    """A bundle's file is not the user's to mend."""
    if not (bundles := packages_in_paths(file)):
        return start.finding(at, rule, message, or_mend(start, step))
    if rules.rule_of(rule) is rules.MISSING_FILE:
        rule = rules.BUNDLE_PATCH_MISSING.id
    return replace(start.finding(at, rule, message, without_plugin(start, None, bundles[0])), package=bundles[0])


def _bad_yaml(start: LoggedStart, at: int, file: str, complaint: str) -> tuple[str, Message, Message]:
    """Put the lines that the parser quotes back in their places, so that they are explained as the file would be."""
    if complaint.startswith("null byte"):
        message = msg(
            "{file} is probably saved as UTF-16, and dsh reads only UTF-8; or a crash filled it with zero bytes",
            file=file,
        )
        return rules.WRONG_ENCODING.id, message, utf16_error().hint
    position = _POSITION.search(complaint)
    if not position:
        message = msg("{file} is not valid YAML: {error}", file=file, error=quote(complaint))
        return rules.YAML_SYNTAX.id, message, msg("correct the file")
    line, column = map(int, filter(None, position.groups()))
    shown = {int(number): text for number, text in _EXCERPT.findall(start.text_from(at + 1, 8))}
    text = "\n".join(shown.get(number, "") for number in range(1, max(shown, default=0) + 1))
    error = parser_error(complaint[: position.start()], line, max(column - 1, 0))
    if not shown.get(line, "").strip():
        message = msg(
            "line {line} of {file} is not valid YAML: {error}", line=line, file=file, error=quote(error.complaint)
        )
        return error.rule_id, message, msg("correct the YAML at or just above this line")
    error = explain(text, error, "" if _NAMES_ROW.match(shown[line]) else MASK)
    message = msg("{file} cannot be read at line {line}: {cause}", file=file, line=error.line, cause=error.cause)
    return error.rule_id, message, error.hint


def in_system(start: LoggedStart, at: int, error: str) -> Finding | None:
    """Explain an error by a port, a file of the home or the version of Node.js, whichever row met it."""
    if found := _PORT.search(error):
        message = msg("dsh cannot listen on port {port}, which is in use or reserved", port=found[2])
        hint = either([msg("quit the other dsh or desktop app"), msg("start dsh with another `--port`")])
        return start.finding(at, "port-in-use", message, hint)
    if found := _OPEN_CREDENTIALS.search(error):
        message = msg("others may read {file}, so dsh refuses it", file=quote(found[1]))
        return start.finding(at, credentials.RULE, message, or_mend(start, msg("give it the mode 600 with `chmod`")))
    if "credentials-local: " in error:  # its words may quote the file
        message = msg("dsh cannot read .credentials.yaml in its home; another version of dsh may have written it")
        return start.finding(at, credentials.RULE, message, msg("move that file aside, and enter your keys again"))
    if _SETTINGS.search(error):
        message = msg("dsh cannot read settings.yaml in its home")
        return start.finding(at, saved_settings.RULE, message, or_mend(start, msg("correct the file")))
    if found := _STRAY_FOLDER.search(error):
        message = msg("{folder} is a real folder, where dsh keeps a link of its own", folder=quote(found[1]))
        return start.finding(at, "blocked-link", message, or_mend(start, msg("move that folder aside")))
    if found := _CORRUPT_SESSION.search(error):
        message = msg("the log of a session is damaged: {error}", error=quote(found[0]))
        return start.finding(at, "corrupt-session", message, msg("move that session's folder out of `sessions`"))
    if found := _DAMAGED_STORE.search(error):
        message = msg("a file in `storages` is damaged: {error}", error=quote(found[0]))
        return start.finding(at, rules.DAMAGED_STORE.id, message, or_mend(start, msg("move that file aside")))
    if found := _WILDCARD.search(error):
        message = msg("dsh refuses to listen on {host}, which would open it to the whole network", host=found[1])
        return start.finding(at, rules.INVALID_CONFIG.id, message, msg('give "webserver" the host 127.0.0.1'))
    if "host preparation failed" in error and "node-addon" in error:
        message = msg("dsh cannot run on this build of Node.js or Electron, whatever the profile holds")
        return start.finding(at, "no-node", message, msg("run it with an official build of Node.js 24 or later"))
    if (found := _LACKS_OWN.search(error)) and not packages_in_paths(found[0]):
        message = msg("dsh's installation lacks {package}", package=quote(found[1]))
        return start.finding(at, "damaged-runtime", message, msg("install dsh or the desktop app again"))
    if _OLD_NODE.search(error):
        return start.finding(at, "no-node", msg("this Node.js is too old for dsh"), msg("install Node.js 24 or later"))
    if OTHER_DRIVE.search(error):
        message = msg("this wheel of dsh was started on another drive than C")
        return start.finding(at, rules.TURN_FAILS.id, message, START_ON_DRIVE_C)
    if found := _REFUSED.search(error):
        message = msg("the system refused dsh a file: {error}", error=quote(found[0]))
        hint = msg("check its owner, its permissions and the free space, and close programs that hold it")
        return start.finding(at, "system-error", message, hint)
    return None
