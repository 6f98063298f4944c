"""Everything that reads the disk: runtimes, homes, profiles and bundles."""
