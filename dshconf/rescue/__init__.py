"""Boot when the user's configuration is broken: recoveries, salvage, bisect and checkpoints."""
