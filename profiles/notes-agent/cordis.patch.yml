# This profile's own patches. dsh applies them after its bundles.
# The restrictions are in bundles/dshconf-bare and the tools in bundles/dshconf-notes, where a recovery or an
# isolated launch keeps them. To choose the notes: dshconf set PROFILE notes-store config.file /path/to/notes.json
[]
