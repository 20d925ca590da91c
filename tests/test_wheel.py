import site
import sys
import sysconfig
import zipfile

import pandas as pd
from project import ROOT, copy_project, run


def test_the_wheel_is_whole_and_runs_outside_the_checkout(tmp_path, table):
    source, target = copy_project(tmp_path / "source"), tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    run(*pip, "wheel", *offline, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    shipped = set(zipfile.ZipFile(wheel).namelist())
    for folder, prefix in [(ROOT / "src/pca2vae", "pca2vae"), (ROOT / "conf", "pca2vae/conf")]:
        files = [p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
        assert {f"{prefix}/{p.relative_to(folder).as_posix()}" for p in files} <= shipped

    run(*pip, "install", *offline, "--target", target, wheel, cwd=tmp_path)
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    # -S skips .pth files, so the dependencies are found and the editable checkout is not.
    python, path = [sys.executable, "-S"], ":".join(map(str, [target, *libraries]))
    compare = ["compare", table, "--out", "out", "--k", "2", "--epochs", "1", "--seeds", "1"]
    done = run(*python, target / "bin/pca2vae", *compare, cwd=tmp_path, PYTHONPATH=path)
    assert "Recommendation" in done.stdout
    job = ["data=digits", "model=pca", "k=2", "hydra.run.dir=job"]
    run(*python, "-m", "pca2vae.job", *job, cwd=tmp_path, PYTHONPATH=path)
    assert list(pd.read_csv(tmp_path / "job/results.csv").rows) == [1797]
