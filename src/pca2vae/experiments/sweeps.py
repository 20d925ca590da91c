"""Gathering the jobs of a Hydra sweep into one results.csv."""

from pathlib import Path

import pandas as pd
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from pca2vae.errors import UserError
from pca2vae.experiments import results

# Rows that agree in these columns differ only in their seed.
GROUP_COLUMNS = ["model", "k", "variation", "protocol", "split", "overrides"]
# The printed summary has these of them, and the others only if they vary.
ALWAYS_PRINTED = ("model", "k", "split")
# The column `overrides` leaves out these settings, since each has a separate column.
SETTINGS_WITH_A_COLUMN = ("seed", "model", "k")


def collect(sweep: Path) -> None:
    """Write a sweep's results.csv, and then raise an error if any job failed or is missing.

    Each row also gets the mean and the standard deviation of its error over the seeds.
    """
    tables = []
    problems = []
    for number, overrides in enumerate(_overrides_of_jobs(sweep)):
        folder = sweep / str(number)
        name = f"job {number} ({' '.join(overrides)})"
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


def _overrides_of_jobs(sweep: Path) -> list[list[str]]:
    """Each job's overrides, in the order of the jobs' numbers.

    Hydra expands the sweep again, so that jobs that never started are listed too.
    """
    path = sweep / "multirun.yaml"
    if not path.is_file():
        raise UserError(f"{sweep} is not the folder of a sweep: it has no multirun.yaml.")
    hydra = OmegaConf.select(OmegaConf.load(path), "hydra")
    from_config = [f"{key}={values}" for key, values in (hydra.sweeper.params or {}).items()]
    # `to_container` gives them as they were typed, with no interpolation resolved.
    from_command_line = OmegaConf.to_container(hydra.overrides.task) or []
    parser = OverridesParser.create()
    overrides = parser.parse_overrides([*from_config, *map(str, from_command_line)])
    (jobs,) = BasicSweeper.split_arguments(overrides, max_batch_size=None)
    return jobs


def _other_overrides(overrides: list[str]) -> str:
    """The overrides that no other column of the results shows, as one text."""
    others = []
    for override in overrides:
        setting, _, _ = override.partition("=")
        if setting not in SETTINGS_WITH_A_COLUMN:
            others.append(override)
    return " ".join(others)


def _print_summary(summary: pd.DataFrame) -> None:
    columns = [
        name for name in GROUP_COLUMNS if name in ALWAYS_PRINTED or summary[name].nunique() > 1
    ]
    table = summary[[*columns, "mse_mean", "mse_std", "seeds"]]
    print(table.to_string(index=False, float_format="{:.4f}".format, na_rep=""))
