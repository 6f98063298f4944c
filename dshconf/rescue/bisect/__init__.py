"""Find the smallest set of patches and bundles that fails, by trial boots."""
