"""Show dshconf at work on the real dsh, in a scratch home, against a model on loopback."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys

from stage import Stage, scratch_stage

from dshconf.runtime.shipped_data import data_dir

BUNDLE = "example-greeter"
WEB_TOOLS = {"web_fetch", "web_search"}


def show(stage: Stage, title: str, command: str, status: int = 0) -> None:
    """Run a dshconf command, and end the demo if it does not exit with `status`."""
    bold, plain = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else ("", "")
    print(f"\n{bold}# {title}{plain}\n$ dshconf {command}", flush=True)
    words = stage.dshconf(*shlex.split(command))
    result = subprocess.run(
        words, env=stage.env, cwd=stage.cwd, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, timeout=300
    )
    if result.returncode != status:
        sys.exit(f"demo: that command exited with {result.returncode}, and should have with {status}")


def main() -> None:
    with scratch_stage() as stage:
        profile = shutil.copytree(data_dir("profiles") / "example", stage.home / "profiles" / "example")
        shutil.copytree(data_dir("bundles") / BUNDLE, profile / "node_modules" / BUNDLE)
        print(f"This demo works in the scratch home {stage.home}, and calls no outside host.")
        show(stage, "Which layers make up the profile?", "layers example")
        show(stage, "Who set each value of a row, and what did that override?", "explain example greeter")
        show(stage, "What do my own patches change?", "diff example", status=1)
        show(stage, "Why is a tool missing?", "why example pwsh --platform linux", status=1)

        patch = profile / "cordis.patch.yml"
        patch.write_text("[]\n" + patch.read_text(encoding="utf-8"), encoding="utf-8")
        before = stage.files()
        show(stage, "Now the patch is broken: a stray `[]` stands on top.", "launch example -- hello", status=2)
        show(
            stage,
            "Boot the real dsh past it. What the patch switches off stays off.",
            "launch example --recover -- hello",
        )
        if not stage.offered or stage.offered & WEB_TOOLS:
            sys.exit("demo: the recovery sent no tools, or the web tools that the patch switches off")
        print("\nThe broken patch switches tool-web off, and the model got neither web_fetch nor web_search.")

        after = stage.files()
        sessions = [file for file in after if file.is_relative_to(stage.home / "sessions")]
        if not (before.items() <= after.items() and sessions):
            sys.exit("demo: recovery changed a file, or lost its session")
        print(f"\nAll {len(before)} files of the home are as they were, and the new session is in its sessions/.")


if __name__ == "__main__":
    main()
