"""Review a configuration before a deploy: audits, snapshots, and what a change does."""
