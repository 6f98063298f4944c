"""Every key, once: for the bindings, the footer and the help."""

from __future__ import annotations

from textual.binding import Binding, BindingType

from dshconf.base.messages import EMPTY, msg, term
from dshconf.report.terminal import Line, Span, table
from dshconf.tui.rows import STATES

# The key, its action, its word in the footer if it is one of the main ones, and its help.
_KEYS = (
    ("/", "search", term("key", "search"), msg("Search ids, packages, tools, keys and values; Esc clears")),
    ("m", "only_users", msg("mine"), msg("Show only the rows that your own layers touch")),
    ("l", "layers", msg("layers"), msg("Go to the layers; Space switches one off as a what-if")),
    ("c", "compare", EMPTY, msg("Compare with a checkpoint, such as the last good state")),
    ("a", "preset", EMPTY, msg("Choose the preset whose tools and skills are listed")),
    ("o", "open", msg("open"), msg("Open the selected line in $EDITOR")),
    ("e", "switch('enable')", msg("enable"), msg("Enable the row")),
    ("d", "switch('disable')", msg("disable"), msg("Disable the row")),
    ("s", "set", msg("set"), msg("Set a value of the row")),
    ("f", "fix", EMPTY, msg("Fix what can be fixed safely")),
    ("r", "remedy", EMPTY, msg("Apply the first remedy of the finding, or of why it does not work")),
    ("D", "doctor", EMPTY, msg("Leave, and run doctor, which tries remedies and asks before it writes")),
    ("u", "undo", EMPTY, msg("Undo dshconf's last write")),
    ("p", "profile", EMPTY, msg("Switch profile")),
    ("P", "platform", EMPTY, msg("Switch platform")),
    ("b", "probe", EMPTY, msg("Boot the real runtime in a scratch copy; runs plugin code")),
    ("L", "launch", EMPTY, msg("Leave, and launch: as it is, at last-good, or past your patches")),
    ("R", "reveal", EMPTY, msg("Reveal or mask secrets")),
    ("t", "toggle_dark", EMPTY, msg("Light or dark colours")),
    ("?", "help", msg("keys"), msg("This list")),
    ("q", "quit", msg("quit"), msg("Quit")),
)
_TABS = ("rows", "tools", "findings", "diff", "plugins", "skills")
_LEGEND = (
    (STATES["on if"][0].render(), msg("on, or off, by a !!js condition")),
    ("?", msg("only a boot can tell")),
    ("+ - ~", msg("added, removed or changed by the what-if")),
)


def bindings() -> list[BindingType]:
    tabs = (Binding(str(number), f"tab('{tab}')", show=False) for number, tab in enumerate(_TABS, 1))
    return [*tabs, *(Binding(key, action, word.render(), show=bool(word)) for key, action, word, _ in _KEYS)]


def help_lines() -> list[Line]:
    tabs = f"1-{len(_TABS)}", msg("A tab; Enter says why, or goes to the row; Tab changes pane")
    pairs = [tabs, *((key, text) for key, _, _, text in _KEYS), ("", EMPTY), *_LEGEND]
    return table([[Span(key, "bold"), text.render()] for key, text in pairs])
