"""The words by which dsh's errors are recognised, both in a trial and in a log."""

import re

COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
SERVICE_TAKEN = re.compile(r'service "([^"]+)" has been registered')
NOT_INJECTED = re.compile(r'cannot get property "([\w.-]+)" without inject')
BAD_REFERENCE = re.compile(r'prompt variable (?:reference (?:at )?)?"(\{\{[^"…]*)')
# The Windows wheel looks for its native modules in \snapshot on the current drive, and has them only in C:\snapshot.
OTHER_DRIVE = re.compile(r"Module not found\W+[ABD-Z]:\\snapshot\\")
# dsh's codes for a route that leads nowhere, each with the key of the choice that it is about.
ROUTE_KEYS = {
    "NO_ADAPTER": "provider",
    "UNKNOWN_MODEL": "model",
    "MODEL_UNSUPPORTED": "model",
    "UNSUPPORTED_REASONING_EFFORT": "reasoningEffort",
}
