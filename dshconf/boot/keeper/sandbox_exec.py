"""Have macOS refuse writes outside one folder, and connections, to a command and the processes that it starts."""

import subprocess

from dshconf.boot.keeper.obstacle import ObstacleError

_PROGRAM = "/usr/bin/sandbox-exec"
_FILES = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "WRITABLE")) (literal "/dev/null") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny appleevent-send)
"""
_NETWORK = """(deny network-outbound)
(allow network-outbound (remote ip "localhost:{port}"))
"""


def prefix(writable: str, relay_port: int | None) -> list[str]:
    """Return the words to put before a command. Without a relay, the network stays open."""
    profile = _FILES if relay_port is None else _FILES + _NETWORK.format(port=relay_port)
    words = [_PROGRAM, "-D", f"WRITABLE={writable}", "-p", profile]
    # It fails inside another sandbox, and that must not look like a failure of dsh.
    tried = subprocess.run([*words, "/usr/bin/true"], capture_output=True, text=True, check=False)
    if tried.returncode and tried.stderr.strip():
        raise OSError(tried.stderr.strip())
    if tried.returncode:
        raise ObstacleError("exit", _PROGRAM, str(tried.returncode))
    return words
