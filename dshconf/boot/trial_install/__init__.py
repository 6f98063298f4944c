"""Install a package into a scratch copy of a profile, as `dsh plugin add` would into the real one."""
