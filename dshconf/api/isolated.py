"""The isolated home that an application hands to the official SDK."""

from __future__ import annotations

import atexit
import os
import threading
from pathlib import Path
from typing import Any, Self

from dshconf.api.results import Finding
from dshconf.operations.sdk_home import SdkHome


class IsolatedHome:
    """A temporary home, from `Profile.isolated()`. Use it in a `with` block, or call `close()`."""

    def __init__(self, made: SdkHome, notices: tuple[Finding, ...]) -> None:
        self._made, self._notices = made, notices
        self._owner, self._closing, self._closed = os.getpid(), threading.Lock(), False
        # This also keeps the home from the garbage collector, when only its arguments are still held.
        atexit.register(self.close)

    def __repr__(self) -> str:
        return f"<dshconf.IsolatedHome {'closed' if self._closed else self.path}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The child's `DSH_HOME`. Copy what you want to keep of it, such as sessions, before closing."""
        return self._made.home.home

    @property
    def notices(self) -> tuple[Finding, ...]:
        """What was left out or worked around."""
        return self._notices

    @property
    def arguments(self) -> dict[str, Any]:
        """For `DeepSeekHarness(**home.arguments)`. Its `env` holds the child's variables, unmasked."""
        if self._closed:
            raise ValueError("this isolated home has been closed")
        return {
            "dsh_bin": str(self._made.launcher),
            "dsh_home": str(self.path),
            "profile": self._made.home.profile,
            "patches": self._made.patches,
            "env": dict(self._made.home.environment),
            "runtime_cwd": str(self._made.cwd),
            **self._made.route,
        }

    def close(self) -> None:
        """End any dsh that still runs in the home, wait for it, and remove the home. A second call does nothing."""
        if os.getpid() != self._owner:
            import ctypes

            # A forked worker leaves its parent's home alone. Even collecting the context at exit would remove it.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._made.held))
            return
        with self._closing:
            self._closed = True
            atexit.unregister(self.close)
            self._made.held.close()
