"""Each DVC stage tracks all the files that it runs, and none of the tool for users' data."""

import ast
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from dvc.utils.hydra import apply_overrides
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf
from project import ROOT, SOURCE, copy_project, modules_and_arguments, stages

import pca2vae
from pca2vae.support.settings import compose

PACKAGE = Path("src/pca2vae")
CORE = ["data", "training", "models", "metrics", "experiments"]
# A stage runs these files too, but they compute none of its numbers.
PLUMBING = [
    PACKAGE / name
    for name in (
        "__init__.py",
        "errors.py",
        "job.py",
        "support",
        "experiments/estimates.py",
        "experiments/fingerprint.py",
        "experiments/folders.py",
        "experiments/live.py",
        "experiments/provenance.py",
        "experiments/resuming.py",
        "experiments/sweeps.py",
    )
]
USERS_TOOL = ["io", "apply", "comparison", "cli"]
JOINT_SEARCH = "paper.studies.fitting.joint_search"
LEARNING_CURVE = "paper.studies.fitting.learning_curve"


@dataclass(frozen=True)
class Stage:
    """What a dvc.yaml declares about one stage. Paths start at the project's root."""

    name: str
    pipeline: str  # the name of the folder that holds its dvc.yaml
    command: str
    module: str | None
    arguments: list[str]
    later_modules: list[str]
    dependencies: list[Path]
    outputs: list[Path]
    cached_outputs: list[str]
    metrics: list[str]

    @property
    def fits_models(self):
        return self.module in ("job", JOINT_SEARCH, LEARNING_CURVE)

    def tracks(self, path):
        """Whether the path is a dependency, or lies in a folder that is one."""
        return any(path.is_relative_to(dependency) for dependency in self.dependencies)

    def tracks_any_of(self, folder):
        return self.tracks(folder) or any(path.is_relative_to(folder) for path in self.dependencies)


@pytest.fixture(scope="module")
def all_stages(tmp_path_factory):
    root = copy_project(tmp_path_factory.mktemp("declared") / "project")
    declared = []
    for stage in stages(root):
        (module, arguments), *later_commands = modules_and_arguments(stage)
        declared.append(
            Stage(
                name=stage.addressing,
                pipeline=Path(stage.path).parent.name,
                command=stage.cmd,
                module=module,
                arguments=arguments,
                later_modules=[module for module, _ in later_commands],
                dependencies=[Path(dep.fs_path).relative_to(root) for dep in stage.deps],
                outputs=[Path(out.def_path) for out in stage.outs],
                cached_outputs=[out.def_path for out in stage.outs if out.use_cache],
                metrics=[out.def_path for out in stage.outs if out.metric],
            )
        )
    assert len(declared) > 50
    return declared


@pytest.fixture(scope="module")
def fitting_stages(all_stages):
    fitting = [stage for stage in all_stages if stage.fits_models]
    assert len(fitting) > 50
    return fitting


@cache
def parse(path):
    return ast.parse((ROOT / path).read_text(encoding="utf-8"))


def source_files(name):
    """The files that Python runs to import a dotted name: a module and its packages' __init__."""
    parts = name.split(".")
    files = []
    for length in range(1, len(parts) + 1):
        stem = Path("src", *parts[:length])
        files += [stem / "__init__.py", stem.with_suffix(".py")]
    return [path for path in files if (ROOT / path).exists()]


@cache
def imported_names(path):
    """The dotted names that a file imports, also inside its functions."""
    # The package's own __init__.py names every export for type checkers, inside an `if`. It loads
    # an export only when it is asked for, so only its top-level imports run.
    nodes = parse(path).body if path == PACKAGE / "__init__.py" else ast.walk(parse(path))
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which is not followed here"
            for alias in node.names:
                if node.module == "pca2vae" and alias.name in pca2vae.__all__:
                    names.append(getattr(pca2vae, alias.name).__module__)
                else:
                    names.append(f"{node.module}.{alias.name}")
    return [name for name in names if name.partition(".")[0] == "pca2vae"]


@cache
def imported_files(name):
    """The source files that importing a dotted name may run, at any depth."""
    files = set()
    pending = source_files(name)
    while pending:
        path = pending.pop()
        if path not in files:
            files.add(path)
            for imported in imported_names(path):
                pending += source_files(imported)
    return frozenset(files)


def can_change_results(path):
    """False for plumbing, and for a file that is only a docstring."""
    if any(map(path.is_relative_to, PLUMBING)):
        return False
    module = parse(path)
    docstrings = 1 if ast.get_docstring(module) else 0
    return len(module.body) > docstrings


def composed_files(stage):
    """The files of conf/ from which Hydra composes a stage's settings."""
    if stage.module == "job":
        overrides = stage.arguments
    elif stage.module == "experiments.prepare":
        _output, *settings = stage.arguments
        overrides = ["~model", *settings]
    else:
        return set()
    with initialize_config_dir(str(SOURCE / "conf"), version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        defaults = loader.compute_defaults_list("config", overrides, RunMode.RUN).defaults
    paths = {Path("conf", f"{default.config_path}.yaml") for default in defaults}
    paths.remove(Path("conf/hydra/folders.yaml"))  # it changes no result
    return {path for path in paths if (SOURCE / path).exists()}


def needed_files(stage):
    """The settings that a stage composes, and the code that it or their `_target_`s import."""
    if stage.module is None:
        return {Path("pipelines/set_params.py"), Path("params.yaml")}
    settings_files = composed_files(stage)
    if stage.module == "experiments.fetch":  # whose output has a fixed SHA-256
        return {PACKAGE / "data/olivetti.py"}
    names = [f"pca2vae.{module}" for module in [stage.module, *stage.later_modules]]
    for path in settings_files:
        if path.parent.name == "data" and "prepared=" in stage.command:
            continue  # an earlier stage ran the data's loader
        names += re.findall(r"_target_: *(\S+)", (SOURCE / path).read_text(encoding="utf-8"))
    code = {path for name in names for path in imported_files(name) if can_change_results(path)}
    return settings_files | code


def test_imports_are_followed_through_a_packages_init_file():
    files = imported_files("pca2vae.io.read")
    assert {PACKAGE / "io/__init__.py", PACKAGE / "io/images.py"} <= files
    assert can_change_results(PACKAGE / "io/__init__.py")
    assert PACKAGE / "models/__init__.py" in imported_files("pca2vae.models.pca")


def test_each_stage_tracks_every_file_that_it_composes_or_imports(all_stages, fitting_stages):
    for stage in all_stages:
        # A report is rerun whenever its fits are, so it need not repeat what they track.
        upstream = [fit for fit in fitting_stages if any(map(stage.tracks, fit.outputs))]
        untracked = {
            path
            for path in needed_files(stage)
            if not any(tracker.tracks(path) for tracker in [stage, *upstream])
        }
        assert not untracked, stage.name


def test_every_tracked_source_file_exists(all_stages):
    paths = {path for stage in all_stages for path in stage.dependencies}
    sources = {path for path in paths if path.is_relative_to(PACKAGE)}
    assert [path for path in sources if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("folder", USERS_TOOL)
def test_no_stage_tracks_the_tool_for_users_data(all_stages, folder):
    assert (ROOT / PACKAGE / folder).is_dir()
    assert [stage.name for stage in all_stages if stage.tracks_any_of(PACKAGE / folder)] == []


@pytest.mark.parametrize("folder", ["plots", "report"])
def test_no_fitting_stage_tracks_the_figures_or_the_page(fitting_stages, folder):
    assert (ROOT / PACKAGE / folder).is_dir()
    assert [stage.name for stage in fitting_stages if stage.tracks_any_of(PACKAGE / folder)] == []


def test_a_hydra_job_tracks_no_source_outside_the_core(fitting_stages):
    jobs = [stage for stage in fitting_stages if stage.module == "job" and not stage.later_modules]
    paths = {path for job in jobs for path in job.dependencies if path.is_relative_to(PACKAGE)}
    assert {path.relative_to(PACKAGE).parts[0] for path in paths} == set(CORE)
    assert not [job.name for job in jobs if any(map(job.tracks_any_of, PLUMBING))]


def test_every_fitting_stage_tracks_the_libraries_and_names_its_precision(fitting_stages):
    for stage in fitting_stages:
        assert stage.tracks(Path("constraints.txt"))
        if stage.module == "job" and stage.pipeline != "studies":
            overrides = [word for word in stage.arguments if not word.startswith("hydra.")]
            assert compose(overrides).precision == "float64"


@pytest.mark.parametrize(("edited", "rerun"), [("new.py", set()), ("vae.py", {"model=vae"})])
def test_a_models_file_concerns_its_own_fits_alone(all_stages, edited, rerun):
    models = set()
    for stage in all_stages:
        # The joint search fits both networks in one stage, and a measurement may load any model.
        is_plain = stage.module != JOINT_SEARCH and not stage.later_modules
        if stage.tracks(PACKAGE / "models" / edited) and is_plain:
            (model,) = [word for word in stage.arguments if word.startswith("model=")]
            models.add(model)
    assert models == rerun


def test_no_fitting_stage_tracks_a_studys_tables_and_figures(fitting_stages):
    drawing = [path.relative_to(ROOT) for path in (ROOT / PACKAGE / "paper/studies").glob("*.py")]
    assert len(drawing) > 10
    assert [stage.name for stage in fitting_stages if any(map(stage.tracks, drawing))] == []


def test_the_demo_has_the_papers_stages(all_stages):
    paper = "\n".join(stage.command for stage in all_stages if stage.pipeline == "project")
    demo = "\n".join(stage.command for stage in all_stages if stage.pipeline == "demo")
    differences = {
        " data.fetched=data/olivetti.safetensors": "",
        "table": "demo",
        "olivetti": "digits",
        "/paper": "/demo",
        "report paper": "report demo",
    }
    for in_paper, in_demo in differences.items():
        paper = paper.replace(in_paper, in_demo)
    assert paper == demo


def test_every_clone_has_the_metrics_of_the_paper_and_the_demo(all_stages):
    metrics = {path for stage in all_stages for path in stage.metrics}
    assert metrics == {"outputs/paper/metrics.json", "outputs/demo/metrics.json"}
    assert [path for path in metrics if not (ROOT / path).exists()] == []


def test_after_the_paper_alone_no_cached_output_is_missing(all_stages):
    # `dvc exp apply` fails if one is, whichever pipeline it belongs to.
    others = [stage for stage in all_stages if stage.pipeline in ("demo", "studies")]
    assert [path for stage in others for path in stage.cached_outputs] == []


def test_each_stage_runs_after_params_yaml_has_been_moved_into_conf(all_stages):
    outputs = [path for stage in all_stages for path in stage.outputs]
    # A stage that tracks no other's output may run first. DVC allows no cycles, so all the
    # others run after such a stage.
    first = [stage.name for stage in all_stages if not any(map(stage.tracks, outputs))]
    assert [name.rpartition(":")[2] for name in first] == ["set_params"]


def test_every_tracked_file_of_conf_accepts_set_param(all_stages, tmp_path):
    tracked = {path for stage in all_stages for path in stage.dependencies}
    files = sorted(path for path in tracked if path.is_relative_to("conf"))
    assert {Path("conf/config.yaml"), Path("conf/grids.yaml")} < set(files)
    for path in files:
        copy = shutil.copy(SOURCE / path, tmp_path / "copy.yaml")
        expected = OmegaConf.to_container(OmegaConf.load(copy))
        key = list(expected)[-1]
        expected[key] = 7
        apply_overrides(copy, [f"{key}=7"])  # the function behind `dvc exp run -S`
        assert OmegaConf.to_container(OmegaConf.load(copy)) == expected, path
        # Hydra reads where a file's settings go from this comment.
        assert ("@package" in copy.read_text()) == ("@package" in (SOURCE / path).read_text())
