"""Fetches a release of dsh into the cache, with the user's own pip or npm."""
