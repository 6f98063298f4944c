"""`why`: walk the assembly of one tool, row or package, and find where it stops."""
