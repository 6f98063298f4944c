"""Python imports this at start-up, when the folder is on PYTHONPATH."""

import boot_guard  # noqa: F401
