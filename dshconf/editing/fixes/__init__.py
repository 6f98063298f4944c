"""The toolkit of `check --fix`. The fixes themselves stand beside their rules, in `check/rules/`."""
