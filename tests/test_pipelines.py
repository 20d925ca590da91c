"""What DVC tracks is what runs."""

import ast
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from project import ROOT, copy_project, edit, module_and_arguments, run, stages

DEMO = "pipelines/demo/dvc.yaml"


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """Each stage of each pipeline, with the paths that it tracks."""
    root = copy_project(tmp_path_factory.mktemp("declared") / "project")
    return [(s, [Path(d.fs_path).relative_to(root) for d in s.deps]) for s in stages(root)]


def imported(module, seen):
    """The source files that a module imports, at any depth, also inside functions."""
    path = Path("src", *module.split(".")).with_suffix(".py")
    if path in seen or not (ROOT / path).exists():
        return seen
    seen.add(path)
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pca2vae"):
            for name in [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]:
                imported(name, seen)
    return seen


def composed(overrides):
    with initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        defaults = loader.compute_defaults_list("config", overrides, RunMode.RUN).defaults
    paths = {Path("conf", f"{default.config_path}.yaml") for default in defaults}
    return {path for path in paths if (ROOT / path).exists()}


def test_each_stage_tracks_every_file_that_it_composes_or_imports(declared):
    assert len(declared) > 50
    jobs = [(Path(s.outs[0].def_path), own) for s, own in declared if s.name.startswith("fit")]
    for stage, own in declared:
        # A report is rerun whenever its fits are, so it need not repeat what they track.
        upstream = (paths for out, paths in jobs if any(map(out.is_relative_to, own)))
        tracked = set(own).union(*upstream)
        module, arguments = module_and_arguments(stage)
        overrides = {
            "job": arguments,
            "experiments.prepare": ["~model", *arguments[1:]],
            "experiments.fetch": ["~model"],
        }.get(module)
        needed = imported(f"pca2vae.{module}", set())
        for path in composed(overrides) if overrides else []:
            needed.add(path)
            read_elsewhere = path.parent.name == "data" and "prepared=" in stage.cmd
            for line in [] if read_elsewhere else (ROOT / path).read_text().splitlines():
                if "_target_:" in line:
                    imported(line.split()[1].rpartition(".")[0], needed)
        untracked = {p for p in needed if not any(p.is_relative_to(dep) for dep in tracked)}
        assert not untracked, stage.addressing


@pytest.mark.parametrize(("edited", "rerun"), [("new.py", set()), ("vae.py", {"vae"})])
def test_a_models_file_concerns_its_own_fits_alone(declared, edited, rerun):
    path = Path("src/pca2vae/models", edited)
    touched = [stage for stage, tracked in declared if any(map(path.is_relative_to, tracked))]
    jobs = [stage.cmd for stage in touched if "joint_search" not in stage.cmd]  # it fits both
    assert {job.partition(" model=")[2].split()[0] for job in jobs} == rerun


def test_the_demo_has_the_papers_stages(declared):
    def commands(file):
        return [stage.cmd for stage, _ in declared if Path(stage.path).parent.name == file]

    renamed = "\n".join(commands("project")).replace(" data.fetched=data/olivetti.safetensors", "")
    for paper, demo in [("table", "demo"), ("olivetti", "digits"), ("/paper", "/demo")]:
        renamed = renamed.replace(paper, demo)
    assert renamed.replace("report paper", "report demo") == "\n".join(commands("demo"))


def test_the_only_metrics_are_the_papers_which_every_clone_has(declared):
    metrics = [out.def_path for stage, _ in declared for out in stage.outs if out.metric]
    assert metrics == ["outputs/paper/metrics.json"]


def test_the_demo_reruns_just_what_an_edit_touches(tmp_path):
    root = copy_project(tmp_path / "a project")
    for name in ("demo1", "demo2"):
        edit(root / f"conf/experiment/{name}.yaml", "epochs: 150", "epochs: 2")
        edit(root / f"conf/experiment/{name}.yaml", "rows: 600", "rows: 40")
    edit(root / "conf/experiment/demo2.yaml", "[2, 5, 10, 20]", "[5]")
    out, vaes = root / "outputs/demo", {"fit@demo1-vae", "fit@demo2-vae"}

    def repro():
        # Bytecode is written, as on users' machines: it must not look like a change.
        done = run("dvc", "repro", DEMO, cwd=root, PYTHONDONTWRITEBYTECODE="")
        lines = [line for line in done.stdout.splitlines() if line.startswith("Running stage")]
        return {line.split(":")[1].strip("'") for line in lines}

    def stale():
        status = json.loads(run("dvc", "status", "--json", DEMO, cwd=root).stdout)
        return {name.split(":")[1] for name in status}

    assert len(repro()) == 9  # with no .git
    before = pd.read_csv(out / "table2.csv").set_index("model").mse
    assert repro() == set()

    shutil.move(root / "src/pca2vae/models/ae.py", tmp_path)
    (root / "src/pca2vae/models/ae.py").write_text((tmp_path / "ae.py").read_text() + "# edit\n")
    assert stale() == {"fit@demo1-ae", "fit@demo2-ae"}
    shutil.move(tmp_path / "ae.py", root / "src/pca2vae/models/ae.py")

    edit(root / ".dvc/config.local", "no_scm = true", "")
    run("git", "init", cwd=root)
    run("git", "add", ".", cwd=root)
    run("git", "-c", "user.name=test", "-c", "user.email=t@example.org", "commit", "-m.", cwd=root)
    edit(root / "conf/model/vae.yaml", "beta: 1.0", "beta: 4.0")
    assert repro() == {*vaes, "report"}
    assert '""beta"": 4.0' in (out / "results.csv").read_text()
    after = pd.read_csv(out / "table2.csv").set_index("model").mse
    assert (after != before).to_dict() == {"pca": False, "ae": False, "vae": True}
    changed = json.loads(run("dvc", "params", "diff", "--json", cwd=root).stdout)
    assert changed == {"conf/model/vae.yaml": {"beta": {"old": 1, "new": 4, "diff": 3}}}
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["demo2"]["vae_k5"] == pytest.approx(after["vae"], abs=1e-6)


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_names_a_wrong_python_and_replaces_the_venv_that_it_left(tmp_path):
    scripts = {
        "old": 'test "$1" = -V && echo Python 3.9.6',
        "new": 'test "$1" = -c || { echo remade "$@"; exit 1; }',
    }
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name, script in [*scripts.items(), (".venv/bin/python", scripts["old"])]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    old, new = (run("make", f"PYTHON=./{name}", cwd=tmp_path, check=False) for name in scripts)
    assert old.returncode
    assert "needs Python 3.11 to 3.13, and ./old is Python 3.9.6" in old.stdout
    assert "remade -m venv --clear .venv" in new.stdout
