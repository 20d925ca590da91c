"""What `pca2vae init` writes. test_wheel.py runs such a project with DVC."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from project import run_here, stages


def test_a_project_on_images_with_an_awkward_path_fits_and_reports(cli, rng, tmp_path, monkeypatch):
    photos = tmp_path / "my photos, [é] #1 ${x}"
    photos.mkdir()
    for number in range(20):
        Image.fromarray(rng.integers(256, size=(9, 6), dtype=np.uint8)).save(
            photos / f"{number}.png"
        )
    assert cli("init", tmp_path / "project", "--data", photos, "--size", "4x6").error is None

    monkeypatch.chdir(tmp_path / "project")
    fit, _report = stages(tmp_path / "project")
    assert str(photos) in [dependency.fs_path for dependency in fit.deps]
    run_here("job", "study=every_model", "epochs=2", "k=[2,3]")
    assert cli("collect", "fits", "--out", "outputs").error is None
    summary = pd.read_csv("outputs/summary.csv")
    assert list(summary.model.unique()) == ["pca", "ae", "vae"]
    assert (summary.split[0], summary.seeds[0]) == ("test", 3)
    assert "nan" not in (tmp_path / "project/outputs/summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("existing", ["dvc.yaml", "outputs", ".gitignore"])
def test_nothing_is_replaced(existing, cli, table, tmp_path):
    (tmp_path / existing).write_text("mine")
    assert existing in cli("init", tmp_path, "--data", table).error
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([existing, table.name])


def test_data_that_cannot_be_read_leaves_no_project(cli, tmp_path):
    assert "no such file" in cli("init", tmp_path / "project", "--data", "absent.csv").error
    assert not (tmp_path / "project").exists()
