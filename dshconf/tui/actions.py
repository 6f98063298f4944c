"""The main screen's actions: what-ifs, questions, edits, the probe and the ways out."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from textual import on
from textual.app import SuspendNotSupported

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, Message, msg, say
from dshconf.base.remedies import CHECK_FIX, Command, Option
from dshconf.operations import edit
from dshconf.operations.background import BackgroundProbe, Watcher
from dshconf.operations.check import fix
from dshconf.operations.profiles import names_of_profiles
from dshconf.operations.session import Result, as_refusal
from dshconf.report.findings import findings_text
from dshconf.report.terminal import inert
from dshconf.syntax.values import dotted
from dshconf.tui.browser import Browser
from dshconf.tui.dialogs import Choice, Notice, Prompt
from dshconf.tui.editor import editor_command
from dshconf.tui.keys import help_lines
from dshconf.tui.lists import ItemList
from dshconf.tui.view import View

_POLL_SECONDS = 0.5
_LOCK_SECONDS = 3.0  # the screen stands still meanwhile
_WAYS_OUT = {
    "": msg("start dsh as it is"),
    "--at last-good": msg("as it was at its last good start"),
    "--salvage": msg("with as much of your configuration as works"),
    "--recover": msg("with the bundles alone"),
}


class Main(Browser):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.watcher = Watcher(view.loaded.stack)
        self.probe: BackgroundProbe | None = None

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self.poll)

    def on_unmount(self) -> None:
        self.stop_probe()

    @contextlib.contextmanager
    def refusals(self) -> Iterator[None]:
        try:
            yield
        except (DshconfError, OSError) as error:
            self.tell(say("Not done"), *as_refusal(error).findings)

    def tell(self, title: str, *findings: Finding) -> None:
        self.app.push_screen(Notice(title, findings_text(findings, self.view.show)))

    def flash(self, text: Message) -> None:
        self.notify(inert(self.view.show.text(text)), markup=False, timeout=3)

    def reload(self, profile: str | None = None, platform: str | None = None) -> None:
        self.stop_probe()
        with self.refusals():
            self.present(self.view.reopened(profile, platform))
            self.watcher = Watcher(self.view.loaded.stack)

    def poll(self) -> None:
        if self.watcher.changed():
            self.reload()
        if self.probe is None:
            return
        self.activity, result = self.probe.progress, self.probe.result
        if result is not None:
            finished = self.probe
            self.stop_probe()
            if isinstance(result, DshconfError):
                self.tell(say("No boot"), *result.findings)
            else:
                if not self.view.off:  # a what-if is not the profile
                    finished.remember(self.view.session, result)
                self.present(replace(self.view, boot=result))
                for note in result.notices:
                    self.flash(note.message)
        self.fill_header()

    def stop_probe(self) -> None:
        if self.probe:
            self.probe.cancel()
        self.probe, self.activity = None, EMPTY

    def action_probe(self) -> None:
        with self.refusals():
            self.probe = self.probe or BackgroundProbe(self.view.inspection)
            self.poll()

    @on(ItemList.OptionSelected, "#layers")
    def _switch_layer(self) -> None:
        if (layer := self.layer_list.item) and layer.sources:
            self.stop_probe()
            self.present(replace(self.view, off=self.view.off ^ {layer.name}, boot=None))

    @on(ItemList.OptionSelected, "#tool-list, #plugin-list, #skill-list")
    def _why(self) -> None:
        from dshconf.report.why import why_text

        if name := self.named[self.tabs.active].item:
            with self.refusals():
                self.app.push_screen(Notice(say("Why"), why_text(self.view.why(name, self.preset), self.view.show)))

    @on(ItemList.OptionSelected, "#finding-list")
    def _go_to_finding(self) -> None:
        if finding := self.findings.item:
            row = self.view.row_at(finding)
            if row:
                self.jump(row)
            else:
                self.tell(say("This is about no row"), finding)

    @on(ItemList.OptionSelected, "#detail")
    def action_open(self) -> None:
        with self.refusals():
            command = editor_command(self.selected_place, self.view)
            with contextlib.ExitStack() as stack:
                with contextlib.suppress(SuspendNotSupported):
                    stack.enter_context(self.app.suspend())
                try:
                    subprocess.run(command, check=False)
                except OSError:
                    command = command[:1]
            if not command[1:]:
                message = msg('the editor "{editor}" cannot be started', editor=command[0])
                raise refusal("no-editor", message, msg("set $EDITOR"))
            self.poll()

    def write(self, dry_run: Callable[[View], Result[edit.Written]]) -> None:
        with self.refusals():
            self.offer(*dry_run(self.view))

    def offer(self, preview: edit.Written, notices: Sequence[Finding]) -> None:
        """Show a preview, ask, and then write exactly what was shown."""
        from dshconf.report.edits import plan_text

        def confirmed(yes: bool | None) -> None:
            if yes:
                with self.refusals():
                    edit.confirm(preview, _LOCK_SECONDS)
                    self.reload()
                    self.flash(msg("Done: {edit}. u undoes it.", edit=preview.plan.summary))

        lines = [*plan_text(preview, self.view.show), [], *findings_text(notices, self.view.show)]
        title = say("Preview, of the real files and not the what-if") if self.view.off else say("Preview")
        self.app.push_screen(Notice(title, lines, confirm=bool(preview.plan.writes)), confirmed)

    def action_switch(self, action: Literal["enable", "disable"]) -> None:
        if (row := self.row_tree.row) and self.tabs.active == "rows":
            chosen = edit.RowEdit(self.view.key_in_files(row), dry_run=True)
            self.write(lambda view: edit.switch(view.session, view.loaded, chosen, action))

    def action_set(self) -> None:
        row, spot = self.row_tree.row, self.detail.item if self.focused is self.detail else None
        if row is None or self.tabs.active != "rows":
            return
        chosen = edit.RowEdit(self.view.key_in_files(row), dry_run=True)

        def entered(typed: str | None) -> None:
            key, equals, text = (part.strip() for part in (typed or "").partition("="))
            if equals:
                self.write(lambda view: edit.set_value(view.session, view.loaded, chosen, key, text, "yaml"))
            elif typed:
                hint = msg("write KEY = VALUE, as in config.mode = read-only")
                self.tell(say("Not done"), Finding("bad-value", "error", msg("there is no `=`"), hint))

        # The old value is not offered, since it may be masked.
        start = f"{dotted(spot.path)} = " if spot and spot.path else "config."
        advice = say("KEY = VALUE. A value is read as YAML: 8, true, 'text', [a, b], !!js …")
        self.app.push_screen(Prompt(say("Set a value of {row}", row=row.label), advice, start), entered)

    def action_fix(self) -> None:
        hint = msg("it is not written; if you want it, run `{command}` in a terminal", command=CHECK_FIX)
        with self.refusals():
            preview, notices = fix(self.view.session, self.view.loaded, dry_run=True)
            self.offer(preview, [*notices, *(replace(part, hint=hint) for part in preview.plan.undecided)])

    def action_remedy(self) -> None:
        from dshconf.operations.remedy_plans import preview_remedy

        with self.refusals():
            fault = self.selected_fault
            if fault is None:
                self.flash(msg("Nothing is known to be wrong here."))
            elif not fault.remedies:
                self.tell(say("No command mends this"), fault)
            else:
                preview, notices = preview_remedy(self.view.session, self.view.loaded, fault)
                if preview is None:
                    self.tell(say("Only you can run this"), fault)
                else:
                    self.offer(preview, [*notices, *preview.plan.undecided])

    def action_undo(self) -> None:
        self.write(lambda view: edit.undo(view.session, view.loaded, dry_run=True))

    def choose(self, title: str, options: dict[str, str], current: str | None, then: Callable[[str], object]) -> None:
        def chosen(answer: str | None) -> None:
            if answer is not None:
                then(answer)

        self.app.push_screen(Choice(title, options, current), chosen)

    def action_profile(self) -> None:
        current = self.view.selection.profile
        names = {name: name for name in names_of_profiles(self.view.session, current)}
        self.choose(say("Profile"), names, current, self.reload)

    def action_platform(self) -> None:
        selection = self.view.selection
        names = {"linux": "linux", "darwin": "darwin (macOS)", "win32": "win32 (Windows)"}
        current = selection.platform or selection.runtime.machine.platform
        self.choose(say("Platform"), names, current, lambda name: self.reload(platform=name))

    def action_preset(self) -> None:
        presets = {name: name for name in self.view.surfaces if name}
        if presets:
            self.choose(say("Preset"), presets, self.preset, self.choose_preset)
        else:
            self.flash(msg("This profile has no presets."))

    def action_compare(self) -> None:
        from dshconf.operations.checkpoints import checkpoints, diff_since
        from dshconf.report.checkpoints import checkpoint_choices, since_text

        def compare(word: str) -> None:
            with self.refusals():
                found = diff_since(self.view.session, self.view.loaded, word).answer
                self.app.push_screen(Notice(say("Changes"), since_text(found, self.view.show)))

        with self.refusals():
            choices = checkpoint_choices(checkpoints(self.view.session, self.view.selection.profile).answer)
            if choices:
                self.choose(say("Compare with"), choices, None, compare)
            else:
                self.flash(msg("There is no checkpoint yet."))

    def action_launch(self) -> None:
        profile = self.view.selection.profile
        ways = {way: f"launch {way:<17}{text.render()}" for way, text in _WAYS_OUT.items()}

        def leave(way: str) -> None:
            options = (Option(*way.removeprefix("--").split()),) if way else ()
            self.app.exit(Command("launch", options=options, profile=profile))

        self.choose(say("Leave into"), ways, None, leave)

    def action_doctor(self) -> None:
        self.app.exit(Command("doctor", options=(Option("fix"),), profile=self.view.selection.profile))

    def action_reveal(self) -> None:
        self.present(replace(self.view, show_secrets=not self.view.show_secrets))

    def action_toggle_dark(self) -> None:
        self.app.action_toggle_dark()

    def action_help(self) -> None:
        self.app.push_screen(Notice(say("Keys"), help_lines()))

    def action_quit(self) -> None:
        self.app.exit()
