"""What a deployment may do, and what it sends where. The entry point is `run.audit`."""
