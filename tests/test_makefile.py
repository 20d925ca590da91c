"""The Makefile makes its virtual environment with a Python that pca2vae supports."""

import shutil

import pytest
from project import ROOT, run

# Shell scripts that stand in for Python. The old one tells its version and fails all else. The
# new one passes the check of its version, and stops make at the next call, which it prints.
OLD_PYTHON = 'test "$1" = -V && echo Python 3.9.6'
NEW_PYTHON = 'test "$1" = -c || { echo remade "$@"; exit 1; }'


def write_script(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_names_a_wrong_python_and_replaces_the_venv_that_it_left(tmp_path):
    write_script(tmp_path / "old", OLD_PYTHON)
    write_script(tmp_path / "new", NEW_PYTHON)
    write_script(tmp_path / ".venv/bin/python", OLD_PYTHON)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    with_old = run("make", "PYTHON=./old", cwd=tmp_path, check=False)
    assert with_old.returncode != 0
    assert "needs Python 3.11 to 3.13, and ./old is Python 3.9.6" in with_old.stdout

    with_new = run("make", "PYTHON=./new", cwd=tmp_path, check=False)
    assert "remade -m venv --clear .venv" in with_new.stdout
