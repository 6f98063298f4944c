"""What became of the user's restrictions in a boot that lacks some of their configuration."""

from __future__ import annotations

from dataclasses import field

from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Option
from dshconf.composition.layers import Layer, generated
from dshconf.rescue.partial.plugin_configs import Unconfigured
from dshconf.review.comparison.widening import RowKey, Widening
from dshconf.syntax.values import Value

LAYER_NAME = "your restrictions"


@frozen
class Carried:
    patches: list[Value] = field(default_factory=list)
    prevented: tuple[Widening, ...] = ()  # what the patches keep from happening
    lifted: tuple[Widening, ...] = ()  # restrictions that stop dsh, and so are not kept
    widenings: tuple[Widening, ...] = ()  # what could not be carried, which the user must agree to
    variables: tuple[str, ...] = ()  # that the patches read
    unconfigured: tuple[Unconfigured, ...] = ()  # third-party rows that run without a part of the user's config
    switched_off: tuple[Unconfigured, ...] = ()  # those that are off, so as not to
    configured: tuple[RowKey, ...] = ()  # those that the patches give the whole of it

    @property
    def layer(self) -> Layer:
        return generated(LAYER_NAME, "overlay", self.patches)

    @property
    def notices(self) -> list[Finding]:
        notices = []
        if self.prevented:
            rows = listing(dict.fromkeys(each.row.label for each in self.prevented if each.row))
            message = msg("this boot keeps what you switched off or chose for {rows}", rows=rows)
            hint = msg("{option} boots without that", option=Option("unrestricted"))
            notices.append(notice("restrictions-kept", message, hint))
        for each in {each.row: each for each in self.lifted}.values():
            assert each.row
            message = msg('row "{row}" is on in this boot, because dsh does not work without it', row=each.row.label)
            notices.append(Finding("restriction-lifted", "warning", message, location=each.location))
        for row, _, place in self.switched_off:
            message = msg('row "{row}" is off in this boot, since your config of it cannot be used', row=row.label)
            hint = msg(
                "to run it, give it a config with {patch}; {unrestricted} boots without any of your restrictions",
                patch=Option("patch"),
                unrestricted=Option("unrestricted"),
            )
            notices.append(Finding("left-out", "warning", message, hint, place))
        for row, lacked, _ in self.unconfigured:
            keys = ", ".join(lacked) or "config"
            message = msg('row "{row}" runs in this boot without what you set for {keys}', row=row.label, keys=keys)
            hint = msg(
                "if that restricts the plugin, restate it in a file and give that with {option}", option=Option("patch")
            )
            notices.append(Finding("left-out", "warning", message, hint))
        return notices
