"""Have Linux's Landlock refuse writes outside one folder, to this thread and to the processes that it starts."""

import os
import struct

from dshconf.boot.keeper import libc
from dshconf.boot.keeper.obstacle import ObstacleError

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_RULE = 1, 1
_FIRST_WITH_TRUNCATE, _FIRST_WITH_SCOPES = 3, 6
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_REMOVE_MAKE_AND_MOVE = sum(1 << bit for bit in range(4, 14))
_SCOPE_SIGNALS = 1 << 1


def restrict(writable: str) -> None:
    version = libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    if version < _FIRST_WITH_TRUNCATE:
        raise ObstacleError("old-landlock")
    writes = _WRITE_FILE | _TRUNCATE | _REMOVE_MAKE_AND_MOVE
    handled = struct.pack("3Q", writes, 0, _SCOPE_SIGNALS if version >= _FIRST_WITH_SCOPES else 0)
    ruleset = libc.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, allowed in ((writable, writes), ("/dev/null", _WRITE_FILE | _TRUNCATE)):
        handle = os.open(path, os.O_PATH)
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", allowed, handle), 0)
        os.close(handle)
    libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
