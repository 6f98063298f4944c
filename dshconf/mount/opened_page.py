"""Say who is at fault for what a browser showed of a trial's web page, and what it leaves open."""

from __future__ import annotations

import re
from dataclasses import replace

from dshconf.base.findings import Finding, Severity, notice
from dshconf.base.messages import EMPTY, Message, joined, listing, msg
from dshconf.base.remedies import ADD_UNSEALED, Command, no_remedy
from dshconf.mount.error_words import SERVICE_TAKEN
from dshconf.mount.loaded_page import PAGE_FAILS, UPDATE, LoadedPage, PagePlugin
from dshconf.mount.page_report import ObservedPage, PageEntry, PageError
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.mount.trial_phrases import in_words
from dshconf.plugins.core_copies import core_copy
from dshconf.runtime.roles import CLIENT_MODULES, HOST_CHECKERS, LISTENERS

_ASKS_FOR_LOGIN = (401, 403, 407)
_FAILED_REQUEST = re.compile(r"fetch|network|websocket|failed to load|\[object Event\]", re.IGNORECASE)
_SLOT_TAKEN = re.compile(r'slot "([^"]+)" already has')
_NEVER_LOADS = msg("the page never finishes loading")


class OpenedPage:
    """`findings` holds those that were foreseen, less what the page disproved, and those that it added."""

    def __init__(self, page: LoadedPage, seen: ObservedPage, foreseen: list[Finding]) -> None:
        self._page, self._seen, self._mount = page, seen, page.mount
        self._entries = {entry.name: entry for entry in seen.entries}
        self._plugins = {each.extras.name: each for each in page.plugins if each.extras.name in self._entries}
        self._unexplained: list[Message] = []
        self._wheel_lacks: list[Mounted] = []  # the rows that this build cannot start, and that the page waits for
        self.findings = [finding for finding in foreseen if not self._is_disproved(finding)]
        self.notices: list[Finding] = []
        if seen.outcome == "not-opened":
            reason = self._quote(seen.error)
            hint = msg("to try another browser, set DSHCONF_BROWSER to its path")
            if "sandbox" in seen.error.text.lower():  # no other browser's would start under this seal
                hint = EMPTY
            self._leave_open(msg("the web page could not be opened in the browser: {reason}", reason=reason), hint)
        elif seen.outcome == "frozen":
            self._judge_freeze()
        elif seen.status >= 400 and seen.status not in _ASKS_FOR_LOGIN:
            self._judge_refusal(msg("dsh answers with HTTP status {status}", status=seen.status))
        elif seen.outcome == "other":
            self._leave_open(msg("the web page was not judged, since another one, such as a login, came in its place"))
        else:
            self._judge_entries()

    def _is_disproved(self, finding: Finding) -> bool:
        """Tell whether it says that the page fails, while the page or the half in question has loaded."""
        active = [each for name, each in self._plugins.items() if self._entries[name].state == "active"]
        is_active = any(finding.row == plugin.mounted.row.label for plugin in active)
        return finding.severity == "error" and (is_active or self._seen.outcome == "drawn")

    def _judge_refusal(self, reason: Message) -> None:
        """Blame a copy that stands in for one of the packages that serve the page, if the profile has one."""
        servers = (*LISTENERS, *HOST_CHECKERS, CLIENT_MODULES)
        for mounted in self._mount.scopes[None]:
            if mounted.package.kind == "copy" and mounted.state == "on" and mounted.row.name in servers:
                return self._blame_copy(mounted.row.name, msg("the web page does not load: {reason}", reason=reason))
        self._blame_nobody([reason])

    def _judge_freeze(self) -> None:
        """A frozen page lists no entries. dsh's own halves may only be slow, so they get no blame."""
        plugins = {each.extras.name: each for each in self._page.plugins}
        for place in self._seen.error.places:
            if plugin := plugins.get(place.half):
                fault = msg("{half} kept a real browser busy without end", half=_title(place.half))
                return self._blame(plugin, self._seen.error, fault, msg("the page freezes"))
        self._leave_open(msg("the web page was not judged, since it stopped answering"))

    def _judge_entries(self) -> None:
        seen = self._seen
        for entry in seen.entries:
            if entry.state == "pending":
                self._judge_wait(entry)
            elif entry.state != "active":
                self._judge_failure(entry)
        for crash in dict.fromkeys(seen.crashes):
            self._judge_crash(crash)
        if self._unexplained:
            self._blame_nobody(self._unexplained)
        elif seen.outcome != "drawn" and not (self._wheel_lacks or self.notices or self._has_cause):
            self._judge_whole()
        if self._wheel_lacks:
            self._note_wheel()

    @property
    def _has_cause(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def _judge_whole(self) -> None:
        """Judge a page that is not drawn, although no entry is to blame."""
        seen, runtime = self._seen, self._mount.inputs.stack.runtime
        if runtime.is_wheel and runtime.behaviour.links_own_packages and not seen.entries:
            message = msg(
                "the web page was not judged, since the wheel of dsh {version} cannot load it", version=runtime.version
            )
            self._leave_open(message)
        elif plugin := self._named_by(seen.error):
            fault = msg(
                "{half} breaks the page: {error}", half=_title(plugin.extras.name), error=self._quote(seen.error)
            )
            self._blame(plugin, seen.error, fault, _NEVER_LOADS)
        elif seen.outcome == "loading" and not seen.error.text:
            self._leave_open(msg("the web page was not judged, since it was still loading when the trial ended"))
        else:
            self._blame_nobody([self._quote(seen.error) or msg("it stays blank")])

    def _judge_failure(self, entry: PageEntry) -> None:
        error, effect = self._quote(entry.error), PAGE_FAILS
        fault = msg("{half} failed in a real browser: {error}", half=_title(entry.name), error=error)
        if entry.state == "starting":
            fault, effect = (
                msg("{half} never finished starting in a real browser", half=_title(entry.name)),
                _NEVER_LOADS,
            )
        plugin = self._plugins.get(entry.name)
        if not plugin and (plugin := self._named_by(entry.error)):
            fault = msg(
                '{half} breaks that of dsh\'s "{victim}": {error}',
                half=_title(plugin.extras.name),
                victim=entry.name,
                error=error,
            )
        may_need_host = entry.state == "starting" or _FAILED_REQUEST.search(entry.error.text)
        if may_need_host and self._seen.was_refused:
            self._leave_open(
                msg("{fault}; that was not judged, since the trial's browser reaches no host", fault=fault)
            )
        elif plugin and plugin.mounted.not_judged and plugin.mounted.state == "unknown":
            self._leave_open(
                msg("{fault}; that was not judged, since the seal held its row back", fault=fault), ADD_UNSEALED
            )
        elif plugin:
            self._blame(plugin, entry.error, fault, effect)
        else:
            self._unexplained.append(fault)

    def _judge_wait(self, entry: PageEntry) -> None:
        lacks = [service for service in entry.lacks if not self._follows_from_another(entry, service)]
        if not lacks:
            return
        fault, step = self._page.waits(_title(entry.name), lacks)
        if plugin := self._plugins.get(entry.name):
            self._blame(plugin, PageError(), fault, PAGE_FAILS, step)
        else:
            self._unexplained.append(fault)

    def _follows_from_another(self, waiting: PageEntry, service: str) -> bool:
        """Tell whether the half that would provide a service is itself stuck, or missing by no fault of the profile."""
        providers = self._page.offering(service)
        providers += [
            half.name for half in self._page.halves if half.name != waiting.name and half.may_provide(service)
        ]
        if any(self._entries[name].state != "active" for name in providers if name in self._entries):
            return True
        for mounted in self._mount.scopes[None]:
            if mounted.row.name not in providers or mounted.row.name in self._entries or mounted.state == "off":
                continue
            if not mounted.is_foreign and mounted.package.plugin.import_fails:
                self._wheel_lacks.append(mounted)
                return True
            if mounted.not_judged:
                message = msg("the web page was not judged, since the seal held {row} back", row=named(mounted.row))
                self._leave_open(message, ADD_UNSEALED)
                return True
        return False

    def _judge_crash(self, crash: PageError) -> None:
        error = self._quote(crash)
        if plugin := self._named_by(crash):
            fault = msg("{half} crashed as it was drawn: {error}", half=_title(plugin.extras.name), error=error)
            self._blame(plugin, crash, fault, msg("the page lacks that part"), is_fatal=False)
        elif not self.findings:
            self._leave_open(msg("a part of the web page crashed, and the error names no plugin: {error}", error=error))

    def _named_by(self, error: PageError) -> PagePlugin | None:
        """Return the plugin whose code an error came through, whose name it holds, or that took what it names."""
        names = [place.half for place in error.places]
        names += [name for name in self._plugins if re.search(rf'["<]{re.escape(name)}[">]', error.text)]
        if taken := SERVICE_TAKEN.search(error.text):
            names += [half.name for half in self._page.halves if half.may_provide(taken[1])]
        if taken := _SLOT_TAKEN.search(error.text):
            takers = {half.name for half in self._page.halves if half.may_fill(taken[1])}
            names += takers if len(takers) == 1 else ()  # of several, only trials can tell
        return next((self._plugins[name] for name in names if name in self._plugins), None)

    def _blame(
        self,
        plugin: PagePlugin,
        error: PageError,
        fault: Message,
        effect: Message,
        step: Message = UPDATE,
        *,
        is_fatal: bool = True,
    ) -> None:
        """Add a finding, unless the plugin has one that is as grave."""
        half, name = plugin.extras.half, plugin.extras.name
        own = [finding for finding in self.findings if finding.package == name]
        if not half or any(finding.severity == "error" or not is_fatal for finding in own):
            return
        if plugin.mounted.package.kind == "copy":  # its row is dsh's own, and is not to be switched off
            return self._blame_copy(name, joined([fault, effect], "; "), "error" if is_fatal else "warning")
        half.keep_text()
        line = half.line_below_load(next((place.below for place in error.places if place.half == name), None))
        finding = plugin.finding("failed-in-page", fault, effect, step, half.script, line)
        self.findings.append(finding if is_fatal else replace(finding, severity="warning"))

    def _blame_copy(self, name: str, failure: Message, severity: Severity = "error") -> None:
        copy = core_copy(self._mount.inputs.stack, name)
        message = copy.causing(failure)
        finding = Finding("failed-in-page", severity, message, copy.hint, copy.location, copy.related)
        self.findings.append(replace(finding, package=copy.culprit))

    def _blame_nobody(self, reasons: list[Message]) -> None:
        if self._has_cause:
            return
        row = next(
            row for row, mounted in self._mount.rows.items() if row.name == CLIENT_MODULES and mounted.state != "off"
        )
        message = msg("the web page does not load in a real browser: {reasons}", reasons=joined(reasons[:3], "; "))
        hint = no_remedy(msg("`{command}` finds a patch or bundle that breaks it", command=Command("bisect")))
        self.findings.append(Finding("failed-in-page", "error", message, hint, row.origin))

    def _note_wheel(self) -> None:
        row = named(self._wheel_lacks[0].row)
        message = msg(
            "the web page of this wheel never finishes loading, since {row} cannot be imported, so nothing was drawn",
            row=row,
        )
        blamed = {finding.package for finding in self.findings}
        waiting = [name for name in self._plugins if self._entries[name].state == "pending" and name not in blamed]
        if waiting:
            more = msg("the browser halves of these packages were not judged: {names}", names=listing(waiting))
            message = joined([message, more], "; ")
        self._leave_open(message)

    def _leave_open(self, message: Message, hint: Message = EMPTY) -> None:
        if (found := notice("page-not-judged", message, hint)) not in self.notices:
            self.notices.append(found)

    def _quote(self, error: PageError) -> Message:
        return in_words(self._mount.quote(error.text)) if error.text else EMPTY


def _title(package: str) -> Message:
    return msg('the browser half of "{package}"', package=package)
