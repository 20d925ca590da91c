"""Scratch copies of the project, for tests of its pipelines."""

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

from dvc.repo import Repo

from pca2vae.experiments.runner import FitRunner, results_table

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def copy_project(to):
    """With no .git, no lock files and no outputs of a stage."""
    unwanted = shutil.ignore_patterns("__pycache__", "*.egg-info", "dvc.lock")
    for folder in ("src", "conf", "pipelines"):
        shutil.copytree(ROOT / folder, to / folder, ignore=unwanted)
    for folder in (".dvc", "outputs"):
        (to / folder).mkdir()
    files = ["dvc.yaml", "pyproject.toml", "README.md", "LICENSE", ".gitignore", ".dvcignore"]
    for name in [*files, ".dvc/config", ".dvc/.gitignore", "outputs/finding.md"]:
        shutil.copy(ROOT / name, to / name)
    (to / ".dvc/config.local").write_text(f"[core]\nno_scm = true\nsite_cache_dir = {to}.site\n")
    return to


def run(*command, cwd, check=True, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def stages(root):
    with Repo(str(root)) as repo:
        return list(repo.index.stages)


def module_and_arguments(stage):
    _, _, module, *arguments = shlex.split(stage.cmd)
    return module, arguments


def run_here(module, *arguments):
    """A stage's module in this process, which spares its imports."""
    with mock.patch.object(sys, "argv", [module, *arguments]):
        runpy.run_path(find_spec(f"pca2vae.{module}").origin, run_name="__main__")


def fitted(fits):
    """The results of a grid, and its models."""
    with FitRunner().open() as runner:
        outcomes = runner.submit([replace(fit, keep_model=True) for fit in fits])()
    return results_table(outcomes), [outcome.model for outcome in outcomes]
