"""Decide `!!js` expressions for a machine, without running them on this one."""
