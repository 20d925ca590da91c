"""The DVC commands of docs/pipelines.md, run on a cut-down copy of the paper's pipeline.

Each stage starts Python, so the steps share one copy, and are one test that takes them in order.
"""

import json
import re
import shutil
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from project import ROOT, SOURCE, copy_project, edit, leave_figures_blank, run

PAGE = (ROOT / "docs/pipelines.md").read_text(encoding="utf-8")
VAE_ERROR = "table2.vae_k2"


@pytest.fixture
def root(tmp_path):
    """A project that fits PCA and a tiny VAE to 40 digits, and which has no git yet."""
    root = copy_project(tmp_path / "a project")
    edit(root / "dvc.yaml", " data.fetched=data/olivetti.safetensors", "")
    edit(root / "dvc.yaml", "data=olivetti", "data=digits data.rows=40")
    edit(root / "dvc.yaml", "  - outputs/paper/fits/table2/ae/live/plots/metrics: {x: step}\n", "")
    fetch = "python pipelines/stage.py experiments.fetch"
    edit(root / "pipelines/data/dvc.yaml", fetch, "echo faces >")
    # The report needs two experiments. The same one twice makes only one set of stages.
    grid = "paper: {experiment: [table1, table2], model: [pca, ae, vae]}"
    edit(root / "conf/grids.yaml", grid, "paper: {experiment: [table2, table2], model: [pca, vae]}")
    edit(root / "conf/experiment/table2.yaml", "[2, 5, 10, 100]", "[2]")
    edit(root / "conf/model/vae.yaml", "[512, 256, 128]", "[8]")
    edit(root / "conf/model/vae.yaml", "epochs: 400", "epochs: 5")
    leave_figures_blank(root / "src/pca2vae")
    yield root
    end_queue_workers(root)


def end_queue_workers(root):
    """End the workers that DVC started for this project, which would wait for more work."""
    for path in root.glob(".dvc/tmp/exps/celery/dvc-exp-worker-*.pid"):
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(int(path.read_text()))
            if root.samefile(worker.cwd()):  # the id of one that has ended may be in use again
                worker.kill()


def run_section(root, heading):
    """Run the first block of commands under a heading of the page, and return each one's output."""
    _, section = PAGE.split(f"## {heading}\n")
    block = re.search(r"```sh\n(.*?)```", section, re.DOTALL).group(1)
    block = block.replace("0.25,4,16", "0.25,4")  # each queued value takes a whole run
    return [run("sh", "-c", line, cwd=root).stdout for line in block.splitlines()]


def stages_run(output):
    return set(re.findall(r"^Running stage '(?:.*:)?(.*)':", output, re.MULTILINE))


def reproduce(root):
    return stages_run(run("dvc", "repro", cwd=root).stdout)


def stale_stages(root):
    status = json.loads(run("dvc", "status", "--json", "dvc.yaml", cwd=root).stdout)
    return {address.rpartition(":")[2] for address in status}


def fitted_beta(root):
    fits = pd.read_csv(root / "outputs/paper/results.csv").set_index("model")
    return json.loads(fits.settings["vae"])["beta"]


def vae_error(root):
    return json.loads((root / "outputs/paper/metrics.json").read_text())["table2"]["vae_k2"]


def commit_to_git(root):
    edit(root / ".dvc/config.local", "no_scm = true", "")
    run("git", "init", cwd=root)
    run("git", "config", "user.name", "test", cwd=root)
    run("git", "config", "user.email", "test@example.org", cwd=root)
    run("git", "add", ".", cwd=root)
    run("git", "commit", "-m.", cwd=root)


def check_that_an_edit_to_a_model_concerns_its_fits_and_others_nothing(root):
    package = root / "src/pca2vae"
    for stray in (
        ".DS_Store",
        "data/notes.txt",
        "training/.#loop.py",
        "data/split.py.orig",
    ):
        (package / stray).write_text("stray")
    edited = [package / name for name in ("models/vae.py", "io/__init__.py", "support/shell.py")]
    originals = {path: path.read_bytes() for path in edited}
    for path, content in originals.items():
        path.write_bytes(content + b"# edit\n")
    assert stale_stages(root) == {"fit@table2-vae"}
    for path, content in originals.items():
        path.write_bytes(content)


def check_that_a_clone_pulls_everything(root):
    run_section(root, "Share the models")
    clone = root.with_name("clone")
    run("git", "clone", root, clone, cwd=root)
    shutil.copy(root / ".dvc/config.local", clone / ".dvc")
    run("dvc", "pull", cwd=clone)
    assert reproduce(clone) == set()
    for name in ("report.html", "fits/table2/vae/models/vae-k2-seed0.safetensors"):
        path = f"outputs/paper/{name}"
        assert (clone / path).read_bytes() == (root / path).read_bytes()


def check_one_experiment(root):
    """Returns the VAE's error with beta=4."""
    error_before = vae_error(root)
    log, params, metrics, _plots = run_section(root, "Change a setting")
    assert stages_run(log) == {"set_params", "fit@table2-vae", "report"}
    assert fitted_beta(root) == 4
    assert (root / "params.yaml").read_bytes() == (SOURCE / "params.yaml").read_bytes()

    _header, changed_param = params.strip().splitlines()
    assert changed_param.split() == ["conf/model/vae.yaml", "beta", "1.0", "4"]
    _header, changed_metric = metrics.strip().splitlines()  # PCA's error is not among them
    _path, name, old, new, _change = changed_metric.split()
    assert name == VAE_ERROR
    assert [float(old), float(new)] == pytest.approx([error_before, vae_error(root)], abs=1e-5)

    plots = (root / "dvc_plots/index.html").read_text(encoding="utf-8")
    assert set(re.findall(r'"rev": "(\w+)"', plots)) == {"HEAD", "workspace"}
    assert "vae-k2-seed0/kl.tsv" in plots
    return vae_error(root)


def check_a_queue(root, error_at_4):
    _queued, _log, shown, _applied = run_section(root, "Try three values, and keep one")
    rows = [row for row in shown.splitlines() if "beta-" in row]
    cells = {re.search(r"beta-\d", row)[0]: re.findall(r"[\d.]+", row)[-2:] for row in rows}
    errors, betas = zip(*(map(float, cells[name]) for name in sorted(cells)), strict=True)
    assert VAE_ERROR in shown
    assert betas == (0.25, 4)
    assert errors[0] != errors[1] == pytest.approx(error_at_4, rel=1e-4)

    # The first was applied: its settings, its committed outputs and its cached ones.
    assert "beta: 0.25" in (root / "conf/model/vae.yaml").read_text()
    assert vae_error(root) == pytest.approx(errors[0], rel=1e-4)
    assert fitted_beta(root) == 0.25
    assert reproduce(root) == set()


def check_that_a_later_edit_of_the_models_file_counts(root):
    edit(root / "conf/model/vae.yaml", "beta: 0.25", "beta: 2")
    assert stale_stages(root) == {"fit@table2-vae"}


def test_the_manuals_dvc_commands_do_what_it_says(root):
    all_stages = {
        "set_params",
        "fetch",
        "prepare@table2",
        "fit@table2-pca",
        "fit@table2-vae",
        "report",
    }
    assert reproduce(root) == all_stages  # with no .git
    check_that_an_edit_to_a_model_concerns_its_fits_and_others_nothing(root)

    commit_to_git(root)
    check_that_a_clone_pulls_everything(root)
    error_at_4 = check_one_experiment(root)
    check_a_queue(root, error_at_4)
    check_that_a_later_edit_of_the_models_file_counts(root)
