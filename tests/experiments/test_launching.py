"""How many processes ``hydra/launcher=local`` starts."""

import pytest
import torch
from hydra_plugins.hydra_joblib_launcher import _core
from project import run_here

from pca2vae.training import hardware


@pytest.mark.parametrize(
    ("has_gpu", "overrides", "n_jobs"),
    [
        (False, [], -1),
        (True, [], 1),
        (True, ["device=cpu"], -1),
        (False, ["device=cpu,mps"], 1),
        (True, ["hydra.launcher.n_jobs=3"], 3),
    ],
)
def test_jobs_on_a_gpu_share_one_process(has_gpu, overrides, n_jobs, tmp_path, monkeypatch):
    requested = []

    def start_nothing(**options):
        requested.append(options["n_jobs"])
        return lambda jobs: []

    monkeypatch.setattr(_core, "Parallel", start_nothing)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setattr(hardware, "_kernel_error", lambda _: None)
    monkeypatch.delenv("PCA2VAE_DEVICE")
    monkeypatch.chdir(tmp_path)
    run_here("job", "-m", "hydra/launcher=local", "seed=0,1", *overrides)
    assert requested == [n_jobs]
