"""Reads what dsh, a desktop app, pnpm or the web page said of a failure, and names the cause."""
