"""Answers as text and JSON. Secrets are masked here, and users' text is kept from acting on the terminal."""
