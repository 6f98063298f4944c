"""The text of a policy that also accepts today's findings."""

from __future__ import annotations

from collections.abc import Sequence

from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.editing.text.splices import Splicer
from dshconf.review.audit.policy_file import FORMAT, Policy
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Mapping, same
from dshconf.syntax.writer import to_yaml

_HEADER = """\
# A policy for `dshconf audit --policy`. An entry with a fingerprint accepts one finding, while its values stay.
# Give each entry its real reason, and delete it once the finding is mended.
"""


def new_policy_text(sections: Mapping, acceptances: Sequence[Mapping]) -> str:
    return _HEADER + to_yaml(_with_acceptances(sections, acceptances))


def extended_policy_text(policy: Policy, acceptances: Sequence[Mapping]) -> str:
    """Add entries to the text of a user's policy, and keep its comments and its layout."""
    wanted = _with_acceptances(policy.at(), acceptances)
    try:
        splicer = Splicer.of(policy.document.text, policy.file).revise((), policy.at(), wanted)
        written = read_yaml(splicer.text, None).value
        if written.keys() == wanted.keys() and all(same(written[key], wanted[key]) for key in wanted):
            return splicer.text
    except UnreadableError:
        pass
    message = msg("no edit of this policy was found that adds to `accept` and changes nothing else")
    raise refusal("cannot-edit", message, msg("write out its anchors and aliases"), policy.location())


def _with_acceptances(sections: Mapping, acceptances: Sequence[Mapping]) -> Mapping:
    return {"format": FORMAT, **sections} | {"format": FORMAT, "accept": [*sections.get("accept", ()), *acceptances]}
