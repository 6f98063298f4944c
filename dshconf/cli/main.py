"""The entry point. It imports next to nothing, so that signals and odd streams are dealt with from the start."""

import atexit
import codecs
import contextlib
import gc
import io
import os
import sys

from dshconf.operations.stop_signals import is_closed_pipe, on_stop_signal


def main() -> None:
    with on_stop_signal(sys.exit):
        _run()


def program() -> None:
    """Run `main` as a whole process, which then ends without freeing each object. That would take 4 to 10 ms."""
    status = None

    def leave() -> None:
        if isinstance(status, int):
            _flush_streams()
            os._exit(status)

    atexit.register(leave)  # as the first, it runs after all others, and after the threads have ended
    try:
        main()
    except SystemExit as ending:
        status = ending.code
        raise


def _prepare_streams(is_chinese: bool) -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed by our caller
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=_encoding(stream, is_chinese), errors="backslashreplace")


def _encoding(stream: io.TextIOWrapper, is_chinese: bool) -> str | None:
    """A Windows pipe would get the system's code page, which cannot hold every path. dsh writes UTF-8 to it.

    But `more` and PowerShell read a pipe in their console's code page, and in 936 would garble all Chinese text.
    Git Bash has such a console too, and reads UTF-8.
    """
    if named := os.environ.get("PYTHONIOENCODING", "").partition(":")[0]:
        with contextlib.suppress(LookupError):
            return codecs.lookup(named).name  # the isolated Python of the npm packages has not read it
    if sys.platform != "win32":
        return None
    if is_chinese and not stream.isatty() and "MSYSTEM" not in os.environ:
        import ctypes

        if ctypes.windll.kernel32.GetConsoleOutputCP() == 936:
            return "gbk"
    return "utf-8"


def _run() -> None:
    # A run builds many small objects that all live until it ends, so frequent collections find nothing.
    gc.set_threshold(200_000, 50, 100)
    from dshconf.base import language

    wants_chinese = language.wants_chinese(os.environ)
    _prepare_streams(wants_chinese)
    if wants_chinese and "中".encode(sys.stdout.encoding, "ignore"):
        language.speak_chinese()
    try:
        from dshconf.cli.run_line import run_line

        run_line(sys.argv[1:])
    except OSError as error:  # while printing help, since a command reports its own
        if is_closed_pipe(error):
            sys.exit(141)
        print(f"dshconf: {error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # and the collection at exit would only walk them all once more
        _flush_streams()


def _flush_streams() -> None:
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # the reader of our pipe has left, or the terminal has hung up
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
