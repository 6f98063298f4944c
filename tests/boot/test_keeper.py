"""The keeper reports data, and dshconf words it."""

import json
import os
import sys
from typing import get_args

import pytest

from dshconf.base.errors import DshconfError
from dshconf.boot.keeper.obstacle import Obstacle, ObstacleError
from dshconf.boot.process.background import Confinement, run_background
from dshconf.boot.process.process_tree import UnavailableError, _obstacle
from dshconf.boot.seal.denials import read_denials
from dshconf.mount.not_judged import _describe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the keeper of Linux")


def run(folder, source, confinement=None):
    command = [sys.executable, "-c", source]
    return run_background(command, os.environ, folder, folder, 20, lambda: None, home=folder, confinement=confinement)


@pytest.mark.parametrize("kind", get_args(Obstacle))
def test_each_obstacle_has_words(kind):
    assert _obstacle(**json.loads(json.dumps(ObstacleError(kind, "/a", "why").answer))).render()


def test_a_seal_that_the_system_lacks_gives_its_error_and_runs_nothing(tmp_path):
    with pytest.raises(UnavailableError) as raised:
        run(tmp_path, "open('ran', 'w')", Confinement("sandbox-exec", True, ()))
    assert (str(raised.value.reason), (tmp_path / "ran").exists()) == ("No such file or directory", False)


@pytest.mark.slow
def test_a_keeper_that_is_killed_gives_no_verdict(tmp_path):
    with pytest.raises(DshconfError, match="the trial was ended from outside"):
        run(tmp_path, "import os, time; time.sleep(1); os.kill(os.getppid(), 9)")


def test_a_connection_whose_address_cannot_be_read_is_refused_and_recorded(tmp_path):
    source = "import ctypes, socket; own = socket.socket(); ctypes.CDLL(None).connect(own.fileno(), None, 16)"
    try:
        run(tmp_path, source, Confinement("landlock", False, ()))
    except UnavailableError as error:
        pytest.skip(str(error.reason))
    [denial] = read_denials(tmp_path / "shared", None, sees_programs=True)
    assert str(_describe(denial)) == "the trial refused a connection to an unknown address"
