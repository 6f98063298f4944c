"""Commands to show to the user, quoted for their shell."""

import sys


def shell_words(*words: str) -> str:
    if sys.platform == "win32":
        import subprocess

        return subprocess.list2cmdline(words)
    import shlex

    return shlex.join(words)
