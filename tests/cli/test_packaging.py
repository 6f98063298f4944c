"""What a newcomer gets: the demo, and a wheel that runs away from the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from sandbox import ROOT


@pytest.mark.boot
def test_the_demo_recovers_and_leaves_the_users_home_alone(box):
    result = box.run([sys.executable, ROOT / "scripts" / "demo.py"], timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    for text in ("overrides Hello", "Hello -> Ahoy", "already ends the list", "tools, with greet"):
        assert text in result.stdout
    assert [path for name in ("home", "user", "tmp") for path in (box.root / name).iterdir()] == []


@pytest.mark.slow
def test_the_built_wheel_runs_with_its_data_files(box):
    # Through the source archive, as an install from a package index or a git URL may go.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", box.root / "dist", ROOT], check=True)
    [wheel] = box.root.glob("dist/*.whl")
    venv.create(box.root / "venv")
    paths = sysconfig.get_paths("venv", {"base": box.root / "venv", "platbase": box.root / "venv"})
    python, dshconf = Path(paths["scripts"], Path(sys.executable).name), Path(paths["scripts"], "dshconf")
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed. A folder added this way does not bring its link to the checkout along.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    imported = box.run([python, "-c", "import dshconf; print(dshconf.__file__)"]).stdout.strip()
    data = Path(imported).parent / "data"
    assert data.is_relative_to(box.root)
    for name in ("schemas", "profiles", "bundles"):
        shipped = {file.relative_to(data) for file in (data / name).rglob("*") if file.is_file()}
        assert shipped == {file.relative_to(ROOT) for file in (ROOT / name).rglob("*") if file.is_file()}
    assert "配置项" in box.run([dshconf, "why", "sdk", "nope"], DSHCONF_LANG="zh").stdout
    # An anchor takes the script that drives js-yaml, and a state takes the one that decides !!js.
    box.patch("sdk", "- id: &id web\n  disabled: !!js 1 + 1 === 2\n")
    result = box.run([dshconf, "explain", "sdk", "web"], DSHCONF_RUNTIME=None)
    assert (result.returncode, result.stderr, result.stdout.split("\n")[1].strip()) == (0, "", "off")
