"""Work out what a boot makes of the composed rows: which run, which do not, and why."""
