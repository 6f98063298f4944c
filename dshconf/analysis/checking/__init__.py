"""`check`: what the rules look at, and how their findings become one list."""
