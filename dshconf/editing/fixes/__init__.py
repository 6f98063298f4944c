"""The fixes of `check --fix`. Each turns one finding into the new text of its file; `planner` runs and proves them."""
