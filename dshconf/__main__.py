"""`python -m dshconf`."""

from dshconf.cli.main import program

program()
