"""The plain install, which lacks the extras, and the Makefile's choice of a Python."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Flax brings Optax and Orbax along, so a plain install has those.
OF_EXTRAS = ("array_record", "grain", "h5py", "tensorboardX", "tensorflow_datasets", "onnx", "open3d", "torch")
DEMO = ROOT / "sphere_normals" / "cli" / "demo"


def run_without_extras(folder, module, *arguments):
    script = f"""
import runpy
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name in {OF_EXTRAS} else find(name, *where)
runpy.run_module("{module}", run_name="__main__")
"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("train", ("sphere_normals", "train", "smoke", "--run-dir", "run")),
        ("train", ("sphere_normals", "evaluate", "--data", "data_set", "--out", "out")),
        ("train", ("data_prep", "folder", DEMO, "--out", "out")),
    ],
)
def test_a_command_names_its_missing_extra_in_one_line(extra, command, tmp_path):
    (tmp_path / "data_set").mkdir()
    (tmp_path / "data_set" / "dataset_info.json").touch()
    result = run_without_extras(tmp_path, *command)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and f'pip install "sphere-normals[{extra}]"' in line


def test_a_frame_folder_is_evaluated_without_extras(tmp_path):
    arguments = "evaluate", "--data", DEMO, "--targets", "fitted", "--baseline", "plane-fit", "--out", "out"
    result = run_without_extras(tmp_path, "sphere_normals", *arguments)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out" / "report.html").exists()


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def declared_by(extra):
    """The distributions that pyproject.toml names for an extra, or for those that it takes in."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"][extra]:
        name, extras = re.match(r"([\w-]+)(?:\[(.*)\])?", requirement).groups()
        yield name
        if name == project["name"]:
            for other in extras.split(","):
                yield from declared_by(other)


def test_the_test_extra_names_every_library_that_the_tests_import():
    """One that merely comes along with another would go missing when that one drops it."""
    modules = {module for path in (ROOT / "tests").rglob("*.py") for module in imported_by(path)}
    libraries = modules - sys.stdlib_module_names - {path.name for path in ROOT.iterdir()}
    declared = set(declared_by("test"))
    providers = packages_distributions()
    for library in libraries:
        assert declared & {name.lower().replace("_", "-") for name in providers[library]}, library


def plan(folder, goal, wanted_minor=sys.version_info.minor):
    """What make would do with this Python, were `wanted_minor` in .python-version."""
    shutil.copy(ROOT / "Makefile", folder)
    (folder / ".python-version").write_text(f"3.{wanted_minor}\n")
    (folder / "pyproject.toml").touch()
    command = ["make", "--dry-run", goal, f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


def test_a_newer_python_runs_the_demo_and_is_told_what_the_tests_need(tmp_path):
    wanted = sys.version_info.minor - 1
    assert "sphere-normals demo" in plan(tmp_path, "demo", wanted).stdout
    (line,) = plan(tmp_path, "test", wanted).stderr.splitlines()
    assert f"need Python 3.{wanted}" in line and f"uv python install 3.{wanted}" in line


def test_an_older_python_is_refused(tmp_path):
    wanted = sys.version_info.minor + 1
    assert f"needs Python 3.{wanted} or newer" in plan(tmp_path, "demo", wanted).stderr


def test_a_venv_is_rebuilt_only_if_another_python_made_it(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    assert "-m venv" not in plan(tmp_path, "demo").stdout

    python = tmp_path / ".venv" / "bin" / "python"
    python.unlink()
    python.write_text("#!/bin/sh\necho 3.11.7\n")
    python.chmod(0o755)
    assert "-m venv" in plan(tmp_path, "demo").stdout
