"""The engine installs with pip and runs away from the checkout. Its libraries are borrowed, to save a download."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stderr[-3000:]
    return finished.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, with the root package and its neighbours that could confuse a build."""
    folder = tmp_path_factory.mktemp("source") / "another-name"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "demo", "results")
    shutil.copytree(CHECKOUT, folder, ignore=litter)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        run("git", *command, cwd=folder)
    return folder


def install(requirement, folder):
    """The installed package's folder, in a new environment."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--no-deps", "--ignore-installed", "--no-compile")
    run(folder / "bin" / "python", "-m", "pip", "install", *options, requirement, cwd=folder)
    return packages / "prospectivity"


def files_of(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


def test_a_wheel_runs_prospect(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source, cwd=tmp_path)
    install(next(tmp_path.glob("*.whl")), tmp_path / "engine")
    command = tmp_path / "engine" / "bin" / "prospectivity"
    options = {"cwd": tmp_path, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    run(command, "sample-data", "--output", ".", **options)
    job = {"evidence": ["evidence.tif"], "deposits": "deposits.gpkg", "output": "map.tif", "report": "report.html"}
    printed = run(command, "prospect", "--json", "-", input=json.dumps(job), **options)
    assert json.loads(printed.splitlines()[-1])["auc"] > 0.7
    assert "<html" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_git_url_installs_the_whole_engine_and_nothing_else(source, tmp_path):
    package = install(f"git+{source.as_uri()}", tmp_path / "engine")
    assert files_of(package) == files_of(source / "prospectivity")
    assert [path.name for path in package.parent.iterdir() if not path.suffix] == ["prospectivity"]
    assert "prospect" in run(tmp_path / "engine" / "bin" / "prospectivity", "--help", cwd=tmp_path).split()
