import gc
import os
import shutil
import signal
import sys
import uuid
from pathlib import Path

import boot_guard
import pytest
import shared_work
from hypothesis import HealthCheck, settings
from model import Model
from sampling import mark_slow_beyond_samples
from sandbox import Sandbox

from dshconf.base.messages import Message

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("sample", settings.get_profile("seeded"), max_examples=10)


def refuse_formatting(message, _):
    raise AssertionError(f"{message!r} is put into an f-string, where it could not be translated")


def pytest_configure(config):
    settings.load_profile("sample" if "not slow" in config.option.markexpr else "seeded")
    # Without bytecode, each worker would compile every test and module again. Commands in a sandbox write it anyway.
    sys.dont_write_bytecode = False
    os.environ["DSHCONF_LANG"] = "en"  # for the commands that run outside a sandbox
    Message.__format__ = refuse_formatting
    # A background job or nohup ignores these, and so would every command under test. A handler is not inherited.
    for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    mark_slow_beyond_samples(items)


def pytest_collection_finish():
    # The collector took a tenth of the time, mostly in walking the imported modules again and again.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.fixture(scope="session")
def boot_log(tmp_path_factory):
    boot_guard.log = str(tmp_path_factory.mktemp("guard") / "boots")
    return Path(boot_guard.log)


@pytest.fixture(autouse=True)
def boots_are_marked(request, boot_log):
    if request.node.get_closest_marker("boot"):
        yield
        return
    boot_log.touch()
    yield
    boots = boot_log.read_text(encoding="utf-8")
    boot_log.unlink()
    assert not boots, "this test boots dsh, and needs @pytest.mark.boot"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    """Keep a test that runs outside a sandbox from the user's cache, and from what other tests have booted."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex))


@pytest.fixture(autouse=True)
def shares_work(request):
    with pytest.MonkeyPatch.context() as patches:
        if not request.node.get_closest_marker("cold"):
            shared_work.share(patches)
        yield


@pytest.fixture
def tmp_path(tmp_path):
    yield tmp_path
    # Each boot unpacks 80 MB of native modules into HOME, and pytest keeps the folders of three runs.
    shutil.rmtree(tmp_path / "user/.cache/pkg", ignore_errors=True)


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def model():
    with Model() as endpoint:
        yield endpoint
