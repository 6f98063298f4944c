"""Layers of patches to rows, with a trace. Pure, and the only copy of the patch rules."""
