"""The words by which dsh's errors are recognised, both in a trial and in a log."""

from dshconf.base.patterns import lazy_pattern

COLOUR = lazy_pattern(r"\x1b\[[0-9;?]*[A-Za-z]")
SERVICE_TAKEN = lazy_pattern(r'service "([^"]+)" has been registered')
NOT_INJECTED = lazy_pattern(r'cannot get property "([\w.-]+)" without inject')
BAD_REFERENCE = lazy_pattern(r'prompt variable (?:reference (?:at )?)?"(\{\{[^"…]*)')
# The Windows wheel looks for its native modules in \snapshot on the current drive, and has them only in C:\snapshot.
OTHER_DRIVE = lazy_pattern(r"Module not found\W+[ABD-Z]:\\snapshot\\")
# dsh's codes for a route that leads nowhere, each with the key of the choice that it is about.
ROUTE_KEYS = {
    "NO_ADAPTER": "provider",
    "UNKNOWN_MODEL": "model",
    "MODEL_UNSUPPORTED": "model",
    "UNSUPPORTED_REASONING_EFFORT": "reasoningEffort",
}
