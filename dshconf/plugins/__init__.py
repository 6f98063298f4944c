"""Resolve bundles and plugins as Node.js and dsh do, and read what they declare."""
