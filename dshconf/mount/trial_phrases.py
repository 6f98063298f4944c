"""What the probe and the seal say in words of their own, as messages.

They say it in English, since plugins get the same words as errors, and boots are compared by them.
"""

from __future__ import annotations

from dshconf.base.messages import Message, joined, msg
from dshconf.base.recognition import ANY, recognised

# What the probe could not see. An error may follow, after a colon.
_UNSEEN = (
    msg("listeners"),
    msg("clashes"),
    msg("the row behind each tool"),
    msg("the import of settings.yaml"),
    msg("rows of presets"),
    msg("import errors"),
    msg("providers"),
    msg("presets"),
    msg("what lies behind an error"),
    msg("the launcher's services"),
    msg("progress"),
)
PHRASES = (
    *_UNSEEN,
    msg('whether provider "{provider}" has the model "{model}", which only its host can say', provider=ANY, model=ANY),
    msg("a tool call that succeeds: the trial's own tool was refused"),
    msg("the row behind {tool} is not known", tool=ANY),
    msg("which row the seal kept something from: the loader's internals have changed"),
    msg("rows of a broken preset or of a failed boot may be missing: the loader's internals have changed"),
    msg("this dsh does not say when it is ready, so a late failure may be missed"),
    msg("whether tool calls are let through: a plugin was slow to decide, or waits for a person"),
    # How a turn or a row ended.
    msg("no stand-in fits this dsh's llm service"),
    msg("it was still going after {count} requests", count=ANY),
    msg("a plugin ended it over the trial's own tool"),
    msg("a plugin answered in the model's place"),
    msg("it ended before the model was asked"),
    msg("it returns no result"),
    msg("too little of the trial's time was left for it"),
    msg("no time was left for it"),
    msg("no answer within {seconds} s", seconds=ANY),
    msg("the request cannot be prepared: {error}", error=ANY),
    msg("no row provides the tools service"),
    msg("no agent can be created: {error}", error=ANY),
    msg("no request can be assembled: {error}", error=ANY),
    msg("the module exports no plugin"),
    msg("it did not answer"),
    msg("the page does not answer"),
    msg("it does not answer as Chromium does"),
    # Why there is no trial.
    msg("this dsh did not run the probe before its other rows"),
    msg("a guard cannot be set up: {error}", error=ANY),
    # What the seal withheld.
    msg("a write to {path}", path=ANY),
    msg("a look at the newly written package {path}", path=ANY),
    msg("a change to the file with descriptor {number}", number=ANY),
    msg("the unknown file system call {name}", name=ANY),
    msg("an SQLite statement that opens a computed path"),
    msg("to move {path}", path=ANY),
    msg("to change {path}", path=ANY),
    msg("to load the new {path}", path=ANY),
    msg("to make the socket {path}", path=ANY),
    msg("a list of addresses"),
    msg("multicast"),
    msg("a shell"),
    msg("process {number}", number=ANY),
    msg("its config"),
)


def in_words(text: str) -> Message:
    """Make a message of a trial's text. A plugin's or dsh's own words stay as they are."""
    subject, _, error = text.partition(": ")
    if error and any(subject == unseen.template for unseen in _UNSEEN):
        return joined([recognised(subject, _UNSEEN), error], ": ")
    return recognised(text, PHRASES)
