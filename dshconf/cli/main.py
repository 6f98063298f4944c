"""The entry point. It imports next to nothing, so that signals and odd streams are dealt with from the start."""

import gc
import io
import os
import sys

from dshconf.operations.stop_signals import is_closed_pipe, on_stop_signal


def main() -> None:
    with on_stop_signal(sys.exit):
        _run()


def _run() -> None:
    # A run builds many small objects that all live until it ends, so frequent collections find nothing.
    gc.set_threshold(200_000, 50, 100)
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed by our caller
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            # A Windows pipe would get the system's code page, which cannot hold every path. dsh writes UTF-8 to it.
            is_utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if is_utf8 else None, errors="backslashreplace")
    try:
        from dshconf.cli.app import build_app
        from dshconf.cli.commands import COMMANDS

        app = build_app(sys.argv[1] if sys.argv[1:] and sys.argv[1] in COMMANDS else None)
        # On Windows typer would expand variables, `~` and globs in every argument, even in a prompt for the model.
        app(prog_name="dshconf", windows_expand_args=False)
    except OSError as error:  # while printing help, since a command reports its own
        if is_closed_pipe(error):
            sys.exit(141)
        print(f"dshconf: {error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # and the collection at exit would only walk them all once more
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # the reader of our pipe has left, or the terminal has hung up
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
