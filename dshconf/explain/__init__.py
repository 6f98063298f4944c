"""Find out why a tool is missing: `why`, and the accounts of rows, plugins and services."""
