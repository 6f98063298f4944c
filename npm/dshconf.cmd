@setlocal DisableDelayedExpansion
@"%~dp0python\python.exe" -I -B -X "dshconf_launcher=%~f0" -m dshconf %*
