"""`python -m dshconf`."""

from dshconf.cli.main import main

main()
