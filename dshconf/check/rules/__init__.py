"""The rules of `check`. Every module in this folder is found, with its rules and, if it has one, its `check(context)`.

A rule's page is the string below its definition, or else its module's docstring, and its examples are run as tests.
An example is a heading, `Bad:` or `Good:`, and fenced files. The heading may give the arguments of `check`, as in
`Bad (web):` or `Bad (web, dsh 0.1.5):`; they are `sdk` otherwise. A fence may name a path below the profile's folder,
and then an encoding or `removed`; the path is cordis.patch.yml otherwise. An `sh` fence holds a command to run, in
which `dsh-0.1.2` stands for that runtime. The good example starts from the bad one's.
"""

from importlib import import_module
from pkgutil import iter_modules

from dshconf.check.check_rule import CheckRule, Section

MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_found = (value for module in MODULES for value in vars(module).values() if isinstance(value, CheckRule))
RULES = {rule.id: rule for rule in sorted(_found, key=lambda rule: (list(Section).index(rule.section), rule.id))}
