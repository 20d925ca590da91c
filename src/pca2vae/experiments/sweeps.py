"""Finding the jobs of a Hydra sweep, and gathering their results into one table."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import pandas as pd
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.support import migrations
from pca2vae.support.settings import conf_of_jobs

MULTIRUN = "multirun.yaml"  # in which Hydra describes a sweep
# Each of these has a column of its own, or says how a job is run and not what it fits.
NO_SWEPT_SETTINGS = ("model", "k", "seed", "prepared", "workers", "group", "force")

Overrides = tuple[str, ...]  # of one job, such as ("model=vae", "k=10")


class Job(NamedTuple):
    """One job of a sweep. It has no folder until it starts."""

    overrides: Overrides
    folder: Path | None

    @property
    def has_results(self) -> bool:
        """Whether at least some of its fits have succeeded."""
        return self.folder is not None and (self.folder / results.RESULTS).exists()

    @property
    def problem(self) -> str | None:
        """Why it lacks results, if it does."""
        if self.folder is None:
            return "is missing: it has not started, or another job has its folder."
        if (self.folder / results.ERROR).exists():
            message = (self.folder / results.ERROR).read_text(encoding="utf-8")
            first_line, _, _ = message.partition("\n")
            return f"failed: {first_line}"
        if not self.has_results:
            return "is missing: it has not finished, or it was killed."
        return None


def is_search(hydra_settings: Any) -> bool:
    """Whether the sweeper chooses its jobs by their objective, as Optuna does."""
    return not hydra_settings.sweeper._target_.endswith(BasicSweeper.__name__)


def typed_overrides(hydra_settings: Any) -> Overrides:
    """The overrides of the command line as they were typed, with no ``${...}`` resolved."""
    return tuple(map(str, OmegaConf.to_container(hydra_settings.overrides.task) or []))


def expand(hydra_settings: Any) -> list[Overrides]:
    """The overrides of each job of a grid, in the order of the jobs' numbers."""
    in_config = [f"{key}={values}" for key, values in (hydra_settings.sweeper.params or {}).items()]
    # `model=glob(*)` stands for files of conf/, which the parser lists through Hydra's loader.
    is_running = GlobalHydra.instance().is_initialized()
    conf = str(conf_of_jobs(Path(hydra_settings.runtime.cwd)))
    with nullcontext() if is_running else hydra.initialize_config_dir(conf, version_base="1.3"):
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        overrides = parser.parse_overrides([*in_config, *typed_overrides(hydra_settings)])
        (jobs,) = BasicSweeper.split_arguments(overrides, max_batch_size=None)
    return [tuple(job) for job in jobs]


def find_jobs(folder: Path) -> list[Job]:
    """The jobs of a grid, those that never started included. Otherwise, all jobs in ``folder``."""
    records = sorted(folder.rglob(results.OVERRIDES), key=lambda path: path.stat().st_mtime)
    started = [read_job(path.parents[1]) for path in records]
    if not (folder / MULTIRUN).is_file():
        if not started:
            raise UserError(f"{folder} holds no job and no sweep.")
        return started

    grid = expand(OmegaConf.select(OmegaConf.load(folder / MULTIRUN), "hydra"))
    folders = {job.overrides: job.folder for job in started}  # the later one, if it ran twice
    folders |= migrations.folders_of_old_sweep(folder, grid)
    return [Job(overrides, folders.get(overrides)) for overrides in grid]


def read_job(folder: Path) -> Job:
    """The job that has started in this folder."""
    overrides = OmegaConf.to_container(OmegaConf.load(folder / results.OVERRIDES)) or []
    return Job(tuple(map(str, overrides)), folder)


def gather(jobs: Sequence[Job]) -> tuple[pd.DataFrame, list[str]]:
    """The results of the jobs as one table, and the names of its columns of swept settings.

    A setting is swept if the jobs' overrides, or a model's variations, differ in it.
    """
    values = [_values(job.overrides) for job in jobs]
    keys = dict.fromkeys(key for own in values for key in own if key not in NO_SWEPT_SETTINGS)
    swept = [key for key in keys if any(own.get(key) != values[0].get(key) for own in values)]

    tables = []
    model_files: dict[str, Any] = {}
    for number, (job, own) in enumerate(zip(jobs, values, strict=True)):
        if not (job.folder and job.has_results):
            continue
        table = results.read([job.folder])
        name = table.model[0]
        if model_files.setdefault(name, own.get("model")) != own.get("model"):
            raise UserError(
                f'The models {model_files[name]} and {own.get("model")} both have "name: {name}" '
                "in their YAML files. Give each a name of its own."
            )
        columns = {key: own.get(key) for key in swept if key not in table}
        tables.append(table.assign(job=number, overrides=_other_overrides(job), **columns))
    rows = pd.concat(tables, ignore_index=True)

    settings = pd.DataFrame(map(json.loads, rows.settings)).map(_as_cell).add_prefix("model.")
    is_varied = (settings.groupby(rows.job).nunique(dropna=False) > 1).any()
    varied = list(settings.columns[is_varied])
    rows[varied] = settings[varied]
    return rows, list(dict.fromkeys([*swept, *varied]))


def _values(overrides: Overrides) -> dict[str, Any]:
    """Each override's value by its key."""
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    return {override.key_or_group: _as_cell(override.value()) for override in parsed}


def _as_cell(value: Any) -> Any:
    """A list, such as the widths of the layers, becomes text."""
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return getattr(value, "text", value)  # Hydra wraps a value that was in quotes


def _other_overrides(job: Job) -> str:
    """The overrides that are not the model, K or the seed, as one text."""
    keys = [override.partition("=")[0].lstrip("+") for override in job.overrides]
    pairs = zip(keys, job.overrides, strict=True)
    return " ".join(override for key, override in pairs if key not in ("model", "k", "seed"))


def check_folder(hydra_settings: Any) -> None:
    """Refuse a grid whose numbered folders hold the results of other jobs.

    Those jobs would each be refused, but only after Hydra had replaced their multirun.yaml.
    """
    has_numbers = "subdir: ${hydra.job.num}\n" in OmegaConf.to_yaml(hydra_settings.sweep)
    sweep = Path(hydra_settings.sweep.dir)
    if is_search(hydra_settings) or not has_numbers or not (sweep / MULTIRUN).exists():
        return
    for number, overrides in enumerate(expand(hydra_settings)):
        folder = sweep / str(number)
        if not (folder / results.RESULTS).exists() or not (folder / results.OVERRIDES).exists():
            continue
        new = _values(overrides)
        old = _values(read_job(folder).overrides)
        differing = {key for key in new | old if new.get(key) != old.get(key)}
        differing -= {"threads", "workers", "force"}
        if differing and not new.get("force"):
            raise UserError(
                f"{folder} holds the results of a job with another {min(differing)}. "
                "Pick another hydra.sweep.dir, or set force=true to replace them."
            )
