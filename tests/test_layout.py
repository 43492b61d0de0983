"""Imports run as docs/architecture.md says."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from scenes import ROOT

PACKAGE = ROOT / "projects" / "FFT" / "flowfuse"
FOLDERS = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
ALLOWED = {
    "tracking": set(),
    "analytics": set(),
    "interop": set(),
    "runtime": {"modeling"},
    "io": {"tracking", "analytics"},
    "evaluation": {"io", "runtime", "tracking"},
    "commands": {"io", "runtime", "tracking", "evaluation", "analytics"},
}


def imports(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{each.name}" for each in node.names)
            elif isinstance(node, ast.Import):
                yield from (each.name for each in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_those_below_it(folder):
    ours = [name for name in imports(folder) if name.startswith("flowfuse.") and "tracking.protocols" not in name]
    assert {name.split(".")[1] for name in ours} & FOLDERS <= {folder, *ALLOWED[folder]}


def test_the_trackers_see_no_pixels_and_no_torch():
    assert not {name.split(".")[0] for name in imports("tracking")} & {"cv2", "torch", "detectron2", "onnxruntime"}


def test_tracking_arrays_imports_no_detectors_library():
    script = """
import sys, flowfuse
flowfuse.replace_tracker
assert len(flowfuse.FFTPredictor("flow")(None, [[10, 10, 50, 90, 0.95]])) == 1
print(*{"torch", "detectron2", "supervision", "ultralytics"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
