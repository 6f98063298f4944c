"""Judge each plugin of a profile on one dsh, whatever the gate, the other plugins and the user's patch do to it."""
