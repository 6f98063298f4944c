"""Start dsh as a process, in the foreground or out of sight."""
