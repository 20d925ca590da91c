"""Helpers that copy the project, run its commands and read its DVC stages."""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

from committed import ROOT, SETTINGS, SOURCE
from dvc.repo import Repo

from pca2vae.experiments.runner import FitRunner, results_table

# The commands `python` and `dvc` must be those of the environment that runs the tests.
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(SOURCE / "src"),
    "PYTHONDONTWRITEBYTECODE": "",  # as on users' machines. It must not look like a change to DVC.
}

COPIED_FOLDERS = ["src", "conf", "pipelines"]
COPIED_FILES = [
    "dvc.yaml",
    "params.yaml",
    "pyproject.toml",
    "constraints.txt",
    "README.md",
    "LICENSE",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "outputs/finding.md",
]


def copy_project(destination):
    """Copy the project without .git, the lock files or the outputs of any stage."""
    skipped = shutil.ignore_patterns("__pycache__", "*.egg-info", "dvc.lock")
    for folder in COPIED_FOLDERS:
        origin = SOURCE if folder in SETTINGS else ROOT
        shutil.copytree(origin / folder, destination / folder, ignore=skipped)
    for name in COPIED_FILES:
        (destination / name).parent.mkdir(exist_ok=True)
        shutil.copy((SOURCE if name in SETTINGS else ROOT) / name, destination / name)
    dvc_settings = f"[core]\nno_scm = true\nsite_cache_dir = {destination}.site\n"
    (destination / ".dvc/config.local").write_text(dvc_settings)
    return destination


def run(*command, cwd, check=True, **variables):
    """Run a command with extra environment variables. With ``check``, it must succeed."""
    process = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
    )
    if check:
        assert process.returncode == 0, process.stdout + process.stderr
    return process


def edit(path, old, new):
    """Replace text in a file, which must contain it."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def leave_figures_blank(package):
    """Make a copy of the package write each figure as an empty file, which takes no time."""
    with (package / "plots/style.py").open("a") as source:
        source.write("def save(figure, *paths):\n    for path in paths:\n        path.touch()\n")


def stages(root):
    """The stages of all DVC pipelines of a project, with their matrices expanded."""
    with Repo(str(root)) as repo:
        return list(repo.index.stages)


def modules_and_arguments(stage):
    """The parts of each of a stage's commands, `python pipelines/stage.py MODULE ARGUMENT...`.

    The module is None for a command that runs another script.
    """
    parts = []
    for command in [stage.cmd] if isinstance(stage.cmd, str) else stage.cmd:
        _python, script, *arguments = shlex.split(command)
        module = arguments.pop(0) if script == "pipelines/stage.py" else None
        parts.append((module, arguments))
    return parts


def run_here(module, *arguments):
    """Run a module of pca2vae as a script in this process, which saves the time of its imports."""
    with mock.patch.object(sys, "argv", [module, *arguments]):
        runpy.run_path(find_spec(f"pca2vae.{module}").origin, run_name="__main__")


def fitted(fits):
    """Run the fits, and return their results table and their models."""
    with FitRunner().open() as runner:
        wait_for_outcomes = runner.submit([replace(fit, keep_model=True) for fit in fits])
        outcomes = wait_for_outcomes()
    return results_table(outcomes), [outcome.model for outcome in outcomes]
