"""The usual complaints of the YAML and JSON parsers, as messages, so that they are translated."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.base.recognition import ANY, recognised

_USUAL = (
    # js-yaml
    msg("bad indentation of a mapping entry"),
    msg("bad indentation of a sequence entry"),
    msg("end of the stream or a document separator is expected"),
    msg("can not read a block mapping entry; a multiline key may not be an implicit key"),
    msg("can not read an implicit mapping pair; a colon is missed"),
    msg("missed comma between flow collection entries"),
    msg("unexpected end of the stream within a flow collection"),
    msg("unexpected end of the stream within a double quoted scalar"),
    msg("unexpected end of the stream within a single quoted scalar"),
    msg("unknown escape sequence"),
    msg("expected hexadecimal character"),
    msg("tab characters must not be used in indentation"),
    msg("the stream contains non-printable characters"),
    msg("duplicated mapping key"),
    msg('unidentified alias "{name}"', name=ANY),
    msg("unknown tag {tag}", tag=ANY),
    # libyaml
    msg("did not find expected key"),
    msg("did not find expected node content"),
    msg("did not find expected '-' indicator"),
    msg("could not find expected ':'"),
    msg("mapping values are not allowed in this context"),
    msg("found character that cannot start any token"),
    # JSON
    msg("expecting value"),
    msg("expecting property name enclosed in double quotes"),
    msg("expecting ':' delimiter"),
    msg("unterminated string starting"),
    msg("invalid control character"),
    msg("invalid \\escape"),
    msg("extra data"),
)


def in_words(complaint: str) -> Message:
    return recognised(complaint, _USUAL)
