"""A throwaway machine in which both dshconf and the real dsh can be run."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import jsonschema
from runtimes import CURRENT, wheel

ROOT = Path(__file__).resolve().parents[1]
BASE = "@deepseek-ai/dsh-base"


class Sandbox:
    """File names are relative to the root, which holds home/ (dsh's), user/ (HOME) and cwd/."""

    def __init__(self, root, version=CURRENT):
        self.root = Path(root).resolve()
        self.home, self.cwd = self.root / "home", self.root / "cwd"
        for name in ("home", "user", "cwd", "tmp"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        self.env = {
            **{name: value for name, value in os.environ.items() if name.upper() in ("SYSTEMROOT", "LD_LIBRARY_PATH")},
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "HOME": str(self.root / "user"),
            "USERPROFILE": str(self.root / "user"),
            "TMPDIR": str(self.root / "tmp"),
            "DSH_HOME": str(self.home),
            # dsh's defaults reach public hosts.
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": "http://127.0.0.1:9",
        }
        self.use(version)

    def use(self, version):
        self.runtime = wheel(version)
        self.env["DSHCONF_RUNTIME"] = str(self.runtime)
        return self

    def write(self, name, content):
        """Text is dedented, bytes are kept, and anything else is written as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2) + "\n"
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return file

    def profile(self, name, bundles, **fields):
        manifest = {"name": name, "version": "1.0.0", **fields, "dsh": {"profile": {"bundles": bundles}}}
        return self.write(f"home/profiles/{name}/package.json", manifest)

    def patch(self, profile, content):
        return self.write(f"home/profiles/{profile}/cordis.patch.yml", content)

    def bundle(self, profile, name, patch, files=(), **fields):
        """Install a bundle in a profile, without listing it. Returns its folder."""
        folder = f"home/profiles/{profile}/node_modules/{name}"
        manifest = {
            "name": name,
            "version": "1.0.0",
            "type": "module",
            "dsh": {"bundle": {"patch": "cordis.patch.yml"}},
        }
        for file, content in {"package.json": manifest | fields, "cordis.patch.yml": patch, **dict(files)}.items():
            self.write(f"{folder}/{file}", content)
        return self.root / folder

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}

    def command(self, *arguments):
        return [sys.executable, "-m", "dshconf", *map(str, arguments)]

    def run(self, command, input="", timeout=180, **env):
        """A variable given as None is unset."""
        return subprocess.run(
            [str(word) for word in command],
            env={name: value for name, value in (self.env | env).items() if value is not None},
            cwd=self.cwd,
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )

    def dsh(self, *arguments, **options):
        return self.run([self.runtime, *arguments], **options)

    def dshconf(self, *arguments, status=None, **options):
        result = self.run(self.command(*arguments), **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def json(self, command, *arguments, **options):
        """A command's JSON answer, checked against its schema."""
        result = self.dshconf(command, "--format", "json", *arguments, **options)
        assert result.stdout, result.stderr
        answer = json.loads(result.stdout)
        schema = json.loads((ROOT / "schemas" / f"{command}.schema.json").read_text(encoding="utf-8"))
        jsonschema.validate(answer, schema)
        return answer
