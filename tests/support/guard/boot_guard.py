"""Stops a boot of dsh in a test that lacks the `boot` marker, so that `make quick` stays free of boots.

It watches the processes that the test starts, and through sitecustomize.py those that its Python children start.
"""

import os
import sys

VARIABLE = "DSHCONF_TEST_BOOT_LOG"
_BOOTS_NOTHING = {"-h", "--help", "--dump-config", "--dump-default-config", "--dump-config-schema"}
# Boots are refused while this file exists, and listed in it: the refusal itself could be caught, or be in a thread.
log = os.environ.get(VARIABLE)


def environment():
    """The variables that carry the guard into a Python child."""
    return {VARIABLE: log, "PYTHONPATH": os.path.dirname(__file__)} if _is_armed() else {}


def _is_armed():
    return bool(log) and os.path.exists(log)


def _watch(event, details):
    if event != "subprocess.Popen" or not _is_armed():
        return
    command = details[1]
    words = command.split() if isinstance(command, str) else [str(word) for word in command]
    if "--profile" in words and _BOOTS_NOTHING.isdisjoint(words):
        with open(log, "a", encoding="utf-8") as file:
            print(*words, file=file)
        raise RuntimeError("this test boots dsh, and needs @pytest.mark.boot")


sys.addaudithook(_watch)
