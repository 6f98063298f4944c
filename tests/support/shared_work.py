"""What each command would work out again from the runtime wheels, done once in a test process.

Only what follows from files that no test changes is shared, and a test gets it as a copy or cannot change it.
dshconf's own cache still starts empty in each sandbox. A command in a process of its own shares nothing, and neither
does a test that is marked `cold`.
"""

import copy
import json
import os
import sys
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from types import MappingProxyType

from runtimes import STORE

from dshconf.mount.expressions import child
from dshconf.plugins import web_page
from dshconf.plugins.package_lookup import PackageFinder
from dshconf.runtime import catalog
from dshconf.runtime.archives.executable import Executable
from dshconf.runtime.installation import Runtime
from dshconf.syntax import libyaml

_INSTALLED = (os.path.realpath(sys.prefix) + os.sep, str(STORE) + os.sep)
_BUNDLE_SIZES = range(2_000, 200_000)  # in characters
_open_executable, _read_yaml, _read_catalog = Executable.__init__, libyaml.read, catalog.read_catalog
_read_page, _in_child = web_page._read, child.in_child
_kept = {}


def share(monkeypatch):
    monkeypatch.setattr(Executable, "__init__", _shared_executable)
    monkeypatch.setattr(libyaml, "read", _shared_yaml)
    monkeypatch.setattr(catalog, "read_catalog", _shared_catalog)
    monkeypatch.setattr(web_page, "_read", _shared_page)
    monkeypatch.setattr(child, "in_child", partial(_evaluated_once, {}))
    _share_property(monkeypatch, Runtime, "patch_parser", lambda runtime: runtime)
    _share_property(monkeypatch, Runtime, "yaml_package", lambda runtime: runtime)
    _share_property(monkeypatch, PackageFinder, "_of_runtime", lambda finder: finder.stack.runtime)


def _once(key, work):
    if key not in _kept:
        _kept[key] = work()
    return _kept[key]


def _is_installed(file):
    """Whether it is a file of a real release, and so not a copy that a test has made to change it."""
    return str(file).startswith(_INSTALLED)


def _once_for_a_wheel(runtime, name, work):
    if runtime.is_wheel and _is_installed(runtime.root) and not runtime.known:
        return _once((name, str(runtime.root)), work)
    return work()


def _share_property(monkeypatch, owner, name, runtime_of):
    """For a property that is a reader of the runtime's files, and keeps nothing but what it has read there."""
    compute = vars(owner)[name].func
    shared = cached_property(lambda self: _once_for_a_wheel(runtime_of(self), name, lambda: compute(self)))
    shared.__set_name__(owner, name)
    monkeypatch.setattr(owner, name, shared)


def _shared_page(runtime):
    return copy.deepcopy(_once_for_a_wheel(runtime, "page", lambda: _read_page(runtime)))


def _evaluated_once(answers, sources, request):
    """Spare the commands of one test a new process for the same expressions among the same facts."""
    key = json.dumps([sources, request])
    if key not in answers:
        answers[key] = _in_child(sources, request)
    return copy.deepcopy(answers[key])


def _shared_executable(self, file, cache=None):
    if _is_installed(file):
        vars(self).update(_fields_of_executable(file))
    else:
        _open_executable(self, file, cache)


@cache
def _fields_of_executable(file):
    opened = Executable.__new__(Executable)
    _open_executable(opened, file)
    directories = {folder: tuple(names) for folder, names in opened.directories.items()}
    return vars(opened) | {"files": MappingProxyType(opened.files), "directories": MappingProxyType(directories)}


def _shared_catalog(file, runtime):
    if file != catalog.shipped_file(runtime.version):
        return _read_catalog(file, runtime)
    key = "catalog", file, catalog.build_of(runtime)
    shared = _once(key, lambda: _read_catalog(file, runtime))
    if shared is None:
        return None
    # Comparing takes a fraction of the time of a copy.
    assert shared.data == _once((key, "as read"), lambda: copy.deepcopy(shared.data)), "a catalog was changed in memory"
    return replace(shared)


_parsed = lru_cache(maxsize=100)(_read_yaml)


def _shared_yaml(text):
    if len(text) not in _BUNDLE_SIZES:
        return _read_yaml(text)
    document, lines = _parsed(text), {}
    if document.aliased or not isinstance(document.value, list):
        return _read_yaml(text)

    def copied(original):
        result = original.copy()
        if id(original) in document.lines:
            lines[id(result)] = document.lines[id(original)].copy()
        for key, item in original.items() if isinstance(original, dict) else enumerate(original):
            if isinstance(item, (dict, list)):
                result[key] = copied(item)
        return result

    return replace(document, value=copied(document.value), lines=lines)
