"""The package as a user installs it: in a clean environment, outside the checkout, with no PyTorch."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from footage import assert_tracked, write_sequence
from scenes import ROOT

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd, check=True):
    finished = subprocess.run(list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert (finished.returncode == 0) == check, finished.stderr[-3000:]
    return finished


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a fresh repository of the project's files, and an empty virtual environment of users' Python."""
    home = tmp_path_factory.mktemp("install")
    ignore = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("projects", "flownet2_ops"):
        shutil.copytree(ROOT / name, home / "source" / name, ignore=ignore)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, home / "source")
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "."],
    ):
        run("git", *command, cwd=home / "source")
    python = "python" + (ROOT / ".python-version").read_text().strip()
    run(python if shutil.which(python) else sys.executable, "-m", "venv", home / "venv", cwd=ROOT)
    write_sequence(home / "clip")
    return home


@pytest.mark.parametrize("way", ["wheel", "git"])  # the next test installs from a folder
def test_an_installed_flowfuse_tracks_and_evaluates(way, home):
    pip, command = (home / "venv/bin/python", "-m", "pip"), home / "venv/bin/flowfuse"
    target = f"git+{(home / 'source').as_uri()}"
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", "wheels", "./source", cwd=home)
        (target,) = (home / "wheels").glob("flowfuse-*-py3-none-any.whl")
    run(*pip, "uninstall", "--yes", "flowfuse", cwd=home)
    run(*pip, "install", "--no-compile", target, cwd=home)

    run(command, "track", "clip", "--out", way, "--video", cwd=home)
    assert_tracked(home / way / "clip.txt")
    assert json.loads(run(command, "eval", "clip", way, "--json", cwd=home).stdout)["COMBINED"]["IDF1"] == 100
    code = "import flowfuse as f, numpy; print(len(f.FFTPredictor()(numpy.zeros((99, 99, 3), 'uint8'))), f.__file__)"
    assert run(pip[0], "-c", code, cwd=home).stdout.startswith(f"0 {home / 'venv'}")
    refusal = run(command, "track", "clip", "--preset", "paper", cwd=home, check=False).stderr
    assert "install PyTorch, Detectron2" in refusal and "Traceback" not in refusal


def test_the_lowest_declared_versions_install_together_and_work(home):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert all(">=" in each for each in project["dependencies"])
    lowest, command = [each.replace(">=", "==") for each in project["dependencies"]], home / "lowest/bin/flowfuse"
    run(sys.executable, "-m", "venv", "lowest", cwd=home)
    run(home / "lowest/bin/python", "-m", "pip", "install", "--no-compile", "./source", *lowest, cwd=home)

    run(command, "track", "clip", "--out", "low", "--video", cwd=home)
    assert_tracked(home / "low" / "clip.txt")
    run(command, "track", "low/clip.mp4", "--out", "low_video", cwd=home)  # decoding, and the built-in detector
    assert json.loads(run(command, "eval", "clip", "low", "--json", cwd=home).stdout)["COMBINED"]["IDF1"] == 100
    (installed,) = (home / "lowest").glob("lib/*/site-packages/flowfuse-*.dist-info")
    assert "License-Expression: Apache-2.0\n" in (installed / "METADATA").read_text()
    assert "COCO" in (installed / "licenses" / "NOTICE").read_text()
