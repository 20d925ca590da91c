"""Gathering the jobs of a Hydra sweep into one results.csv."""

import json
from pathlib import Path
from typing import Any

import hydra
import pandas as pd
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.support import migrations
from pca2vae.support.files import to_json, write_text
from pca2vae.support.settings import CONF

# Says which job a folder belongs to, whatever `hydra.sweep.subdir` called it. Hydra's own
# .hydra/ does not serve: it can be turned off, and a job that is refused the folder rewrites it.
OVERRIDES_FILE = "overrides.json"

# Rows that agree in these columns differ only in their seed.
GROUP_COLUMNS = ["model", "k", "variation", "protocol", "split", "overrides"]
# The printed summary has these of them, and the others only if they vary.
ALWAYS_PRINTED = ("model", "k", "split")
# The column `overrides` leaves out these settings, since each has a separate column.
SETTINGS_WITH_A_COLUMN = ("seed", "model", "k")

Overrides = tuple[str, ...]  # of one job, such as ("model=vae", "k=10")


def record_start(folder: Path, hydra_settings: Any) -> None:
    """Mark a folder as that of the job that is starting, and drop any earlier attempt's error."""
    write_text(folder / OVERRIDES_FILE, to_json(_typed_overrides(hydra_settings)) + "\n")
    (folder / results.ERROR).unlink(missing_ok=True)


def collect(sweep: Path) -> None:
    """Write a sweep's results.csv, and then raise an error if any job failed or is missing.

    Each row also gets the mean and the standard deviation of its error over the seeds.
    """
    jobs = _overrides_of_jobs(sweep)
    folders = _folders_of_jobs(sweep, jobs)
    tables = []
    problems = []
    for number, overrides in enumerate(jobs):
        name = f"job {number} ({' '.join(overrides)})"
        if overrides not in folders:
            problems.append(
                f"{name} is missing: it has not started, or another job has its folder."
            )
            continue

        folder = folders[overrides]
        has_results = (folder / results.RESULTS).exists()
        if has_results:
            table = results.read([folder])
            tables.append(table.assign(job=number, overrides=_other_overrides(overrides)))
        if (folder / results.ERROR).exists():
            message = (folder / results.ERROR).read_text(encoding="utf-8")
            first_line, _, _ = message.partition("\n")
            problems.append(f"{name} failed: {first_line}")
        elif not has_results:
            problems.append(f"{name} is missing: it has not finished, or it was killed.")

    if tables:
        rows = pd.concat(tables, ignore_index=True)
        summary = results.over_seeds(rows, GROUP_COLUMNS).rename(columns={"mse": "mse_mean"})
        results.write_csv(sweep / results.RESULTS, rows.merge(summary, on=GROUP_COLUMNS))
        _print_summary(summary)
        print(f"Wrote {sweep / results.RESULTS}, from {len(tables)} jobs.")
    if problems:
        raise UserError(f"{len(problems)} of the jobs lack results.\n" + "\n".join(problems))


def _overrides_of_jobs(sweep: Path) -> list[Overrides]:
    """Each job's overrides, in the order of the jobs' numbers.

    Hydra expands the sweep again, so that jobs that never started are listed too.
    """
    path = sweep / "multirun.yaml"
    if not path.is_file():
        raise UserError(f"{sweep} is not the folder of a sweep: it has no multirun.yaml.")
    hydra_settings = OmegaConf.select(OmegaConf.load(path), "hydra")
    from_config = [
        f"{key}={values}" for key, values in (hydra_settings.sweeper.params or {}).items()
    ]
    # `model=glob(*)` stands for files of conf/, which the parser lists through Hydra's loader.
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        overrides = parser.parse_overrides([*from_config, *_typed_overrides(hydra_settings)])
        (jobs,) = BasicSweeper.split_arguments(overrides, max_batch_size=None)
    return [tuple(job) for job in jobs]


def _typed_overrides(hydra_settings: Any) -> list[str]:
    """The overrides of the command line as they were typed, with no ``${...}`` resolved."""
    overrides = OmegaConf.to_container(hydra_settings.overrides.task) or []
    return [str(override) for override in overrides]


def _folders_of_jobs(sweep: Path, jobs: list[Overrides]) -> dict[Overrides, Path]:
    """The folder of each job that has started. If it was run twice, this is the later one."""
    records = sorted(sweep.rglob(OVERRIDES_FILE), key=lambda path: path.stat().st_mtime)
    if records:
        return {tuple(json.loads(path.read_bytes())): path.parent for path in records}
    return migrations.folders_of_old_sweep(sweep, jobs)


def _other_overrides(overrides: Overrides) -> str:
    """The overrides that no other column of the results shows, as one text."""
    others = []
    for override in overrides:
        setting, _, _ = override.partition("=")
        if setting.lstrip("+") not in SETTINGS_WITH_A_COLUMN:
            others.append(override)
    return " ".join(others)


def _print_summary(summary: pd.DataFrame) -> None:
    columns = [
        name for name in GROUP_COLUMNS if name in ALWAYS_PRINTED or summary[name].nunique() > 1
    ]
    table = summary[[*columns, "mse_mean", "mse_std", "seeds"]]
    print(table.to_string(index=False, float_format="{:.4f}".format, na_rep=""))
