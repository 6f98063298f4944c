"""Start-up is most of a run, so the common commands must not load what they do not use, nor start a process."""

import sys

import pytest

PROGRAM = """
import atexit, sys
from dshconf.cli.main import main
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("a child", file=sys.stderr))
atexit.register(lambda: print(*sys.modules, sep="\\n", file=sys.stderr))
main()
"""
NEVER = {
    "a child",
    "jsonschema",
    "rich",
    "typer",
    "tree_sitter",
    "dshconf.mount.boot_report",
    "dshconf.boot.probe",
    "dshconf.plugins.reach.walk",
}


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("compose web", {"dshconf.mount", "dshconf.plugins", "_quickjs"}),
        ("why web web_search", {"dshconf.check", "dshconf.editing"}),
        ("check web", {"dshconf.rescue"}),
        ("diff web --patch mine.yml", {"dshconf.check", "dshconf.editing"}),
    ],
)
def test_a_command_loads_only_what_it_uses(box, command, unused):
    box.write("cwd/mine.yml", "- id: tool-web\n  disabled: true\n")
    loaded = set(box.run([sys.executable, "-c", PROGRAM, *command.split()]).stderr.splitlines())
    assert "dshconf.inspection" in loaded
    assert loaded & (NEVER | unused) == set()


def test_a_quick_exit_still_cleans_up_and_keeps_the_status(box):
    program = """if True:
        import sys, tempfile, threading, time
        from dshconf.cli import main
        def run():
            main.kept = tempfile.TemporaryDirectory()
            threading.Thread(target=lambda: (time.sleep(0.1), print("late"))).start()
            sys.exit(3)
        main.main = run
        main.program()"""
    result = box.run([sys.executable, "-c", program])
    assert (result.returncode, result.stdout, list((box.root / "tmp").iterdir())) == (3, "late\n", [])


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compose web --format json", "explain web", "check web", "why web nothing"])
def test_what_is_cached_changes_no_answer(box, command):
    """Each run is a process, since those of a test share what they read of dsh."""
    patch = box.write("home/cordis.patch.yml", "- {id: tool-wbe, disabled: true}\n- id: web\n  config: {a: 1}\n")
    first, second = (box.dshconf(*command.split(), status=None, process=True) for _ in range(2))
    assert (first.returncode, first.stdout, first.stderr) == (second.returncode, second.stdout, second.stderr)
    kinds = {file.parent.name for file in (box.root / "user").rglob("*") if file.is_file()}
    assert {"executables-1", "shipped-yaml-1"} <= kinds
    assert ("confirmed-yaml-1" in kinds) == command.startswith("check")
    patch.write_text("- {id: tool-wbe, disabled: true}\n- id: web\n  config: {a: 1\n", encoding="utf-8")
    broken = box.dshconf(*command.split(), status=None, process=True)
    assert "yaml-syntax" in broken.stdout + broken.stderr
