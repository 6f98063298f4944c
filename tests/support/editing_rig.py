"""What the tests of the editing commands share."""

from dataclasses import replace
from unittest import mock

from dshconf.cli.run import Run
from dshconf.composition.apply import compose
from dshconf.composition.layers import generated
from dshconf.composition.rows import build_rows
from dshconf.fs.machine import Machine
from dshconf.home.stack import Selection
from dshconf.runtime.discovery import find_runtime
from dshconf.syntax.reader import read_yaml

DEMO = """\
- insert:
    - id: notes
      name: demo-notes
      config:
        folder: !!js process.env.NOTES ?? 'notes'
        limit: 10
        tags: [a, b]
    - id: plain
      name: demo-plain
    - id: box
      name: cordis:group
      group: true
      config:
        - id: inner
          name: demo-inner
          config: {depth: 1, width: 2}
"""


def demo(box, patch=None):
    """A small profile `p`. Returns the path of its patch."""
    box.bundle("p", "demo", DEMO)
    box.profile("p", ["demo"])
    return box.home / "profiles/p/cordis.patch.yml" if patch is None else box.patch("p", patch)


def dumped(box, profile="p", *options):
    """The rows that the real runtime prints, by id; a preset's as `preset:id`."""
    result = box.dsh("--profile", profile, *options, "--dump-config")
    assert result.returncode == 0, result.stderr
    rows = build_rows(compose([generated("dump", "overlay", [{"insert": read_yaml(result.stdout, None).value}])]))
    return {f"{row.preset}:{row.id}" if row.preset else row.id: row.data for row in rows}


def at_a_terminal(box, typed, *arguments, **options):
    """Run a command that may ask, and type this in answer."""
    with mock.patch.object(Run, "can_ask", True):
        return box.dshconf(*arguments, input=typed, **options)


def selection(box, profile="p"):
    """For calls inside the test's own process."""
    machine = replace(Machine.current(), environ=box.env, cwd=box.cwd, user_home=box.root / "user")
    return Selection(find_runtime(None, machine), box.home, profile)


# dshconf, with something done to it just before its n-th step on the file system.
SABOTEUR = """
import errno, os, signal, sys
from dshconf.cli.main import main
how, left = sys.argv.pop(1), [int(sys.argv.pop(1))]
def step(function):
    def call(*arguments, **options):
        left[0] -= 1
        if left[0] == 0 and how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if left[0] <= 0 and how == "fill":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return function(*arguments, **options)
    return call
for name in ("fsync", "link", "replace", "unlink") if how == "kill" else ("fsync", "link", "replace"):
    setattr(os, name, step(getattr(os, name)))
main()
"""
