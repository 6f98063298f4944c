"""What is on show: a view of a profile, with its secrets masked or revealed."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from dshconf.base.frozen import frozen
from dshconf.operations.browse import ProfileView
from dshconf.report.presenter import Presenter
from dshconf.syntax.values import dotted, leaves
from dshconf.syntax.writer import to_flow

if TYPE_CHECKING:
    from dshconf.composition.rows import Row


@frozen(eq=False)
class View(ProfileView):
    show_secrets: bool = False

    @cached_property
    def show(self) -> Presenter:
        return Presenter(self.session, show_secrets=self.show_secrets)

    @cached_property
    def haystacks(self) -> dict[Row, str]:
        """What a search looks through. It is the masked text, so that a search cannot find a secret out."""
        return {
            row: "\n".join(
                [
                    *map(self.show.text, self.tools_of(row)),
                    *(
                        f"{dotted(path)}: {value if isinstance(value, str) else to_flow(value)}"
                        for path, value in leaves(self.show.value(self.own_data(row)))
                    ),
                ]
            ).lower()
            for row in self.mount.rows
        }
