"""One function a command: a session and arguments in, a result with its notices out. Nothing here prints."""
