"""Plan a launch: plain, recovered, salvaged or isolated."""
