"""Merge a backup of a patch, or a checkpoint, into the files of today."""
