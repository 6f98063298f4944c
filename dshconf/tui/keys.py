"""Every key, once: for the bindings, the footer and the help."""

from __future__ import annotations

from textual.binding import Binding, BindingType

from dshconf.report.terminal import Line, Span, table

# The key, its action, its word in the footer if it is one of the main ones, and its help.
_KEYS = (
    ("/", "search", "search", "Search ids, packages, tools, keys and values; Esc clears"),
    ("m", "only_users", "mine", "Show only the rows that your own layers touch"),
    ("l", "layers", "layers", "Go to the layers; Space switches one off as a what-if"),
    ("c", "compare", "", "Compare with a checkpoint, such as the last good state"),
    ("a", "preset", "", "Choose the preset whose tools and skills are listed"),
    ("o", "open", "open", "Open the selected line in $EDITOR"),
    ("e", "switch('enable')", "enable", "Enable the row"),
    ("d", "switch('disable')", "disable", "Disable the row"),
    ("s", "set", "set", "Set a value of the row"),
    ("f", "fix", "", "Fix what can be fixed safely"),
    ("u", "undo", "", "Undo dshconf's last write"),
    ("p", "profile", "", "Switch profile"),
    ("P", "platform", "", "Switch platform"),
    ("b", "probe", "", "Boot the real runtime in a scratch copy; runs plugin code"),
    ("L", "launch", "", "Leave, and launch: as it is, at last-good, or past your patches"),
    ("R", "reveal", "", "Reveal or mask secrets"),
    ("t", "toggle_dark", "", "Light or dark colours"),
    ("?", "help", "keys", "This list"),
    ("q", "quit", "quit", "Quit"),
)
_TABS = ("rows", "tools", "findings", "diff", "plugins", "skills")
_LEGEND = (
    ("on if", "on, or off, by a !!js condition"),
    ("?", "only a boot can tell"),
    ("+ - ~", "added, removed or changed by the what-if"),
)


def bindings() -> list[BindingType]:
    tabs = (Binding(str(number), f"tab('{tab}')", show=False) for number, tab in enumerate(_TABS, 1))
    return [*tabs, *(Binding(key, action, word, show=bool(word)) for key, action, word, _ in _KEYS)]


def help_lines() -> list[Line]:
    tabs = f"1-{len(_TABS)}", "A tab; Enter says why, or goes to the row; Tab changes pane"
    pairs = [tabs, *((key, text) for key, _, _, text in _KEYS), ("", ""), *_LEGEND]
    return table([[Span(key, "bold"), text] for key, text in pairs])
