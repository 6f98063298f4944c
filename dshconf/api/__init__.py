"""The public Python API. Import its names from `dshconf` itself: the modules in here may move."""
