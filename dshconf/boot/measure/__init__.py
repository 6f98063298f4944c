"""Ask a runtime how it behaves: with its dump on small probe homes, with small boots, or on the user's own profile."""
