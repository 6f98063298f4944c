"""The entry point. It imports next to nothing, so that Ctrl-C and odd streams are dealt with from the start."""

import gc
import io
import os
import sys


def main() -> None:
    # A run builds many small objects that all live until it ends, so frequent collections find nothing.
    gc.set_threshold(200_000, 50, 100)
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed by our caller
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        from dshconf.cli.app import build_app
        from dshconf.cli.commands import COMMANDS

        build_app(sys.argv[1] if sys.argv[1:] and sys.argv[1] in COMMANDS else None)(prog_name="dshconf")
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:  # while printing help, since a command reports its own
        print(f"dshconf: {error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # and the collection at exit would only walk them all once more
        try:
            sys.stdout.flush()
        except OSError:  # the reader of our pipe has left
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
