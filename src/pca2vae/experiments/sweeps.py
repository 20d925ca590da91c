"""Gather the jobs of a Hydra sweep into one results.csv."""

from pathlib import Path

import pandas as pd
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from pca2vae.errors import UserError
from pca2vae.experiments import results

FIT = ["model", "k", "variation", "protocol", "split"]


def collect(sweep: Path) -> None:
    """Each row gets the mean and deviation over the rows that differ from it only in the seed."""
    tables, faults = [], []
    for number, overrides in enumerate(_jobs(sweep)):
        job = sweep / str(number)
        name = f"job {number} ({' '.join(overrides)})"
        if (job / results.RESULTS).exists():
            rest = [o for o in overrides if o.partition("=")[0] not in ("seed", "model", "k")]
            tables.append(results.read([job]).assign(job=number, overrides=" ".join(rest)))
        if (job / results.ERROR).exists():
            cause = (job / results.ERROR).read_text(encoding="utf-8").partition("\n")[0]
            faults.append(f"{name} failed: {cause}")
        elif not (job / results.RESULTS).exists():
            faults.append(f"{name} is missing: it is still to finish, or it was killed.")
    if tables:
        rows, alike = pd.concat(tables, ignore_index=True), [*FIT, "overrides"]
        summary = results.over_seeds(rows, alike).rename(columns={"mse": "mse_mean"})
        results.write_csv(sweep / results.RESULTS, rows.merge(summary, on=alike))
        varied = [c for c in alike if c in ("model", "k", "split") or summary[c].nunique() > 1]
        shown = summary[[*varied, "mse_mean", "mse_std", "seeds"]]
        print(shown.to_string(index=False, float_format="{:.4f}".format, na_rep=""))
        print(f"Wrote {sweep / results.RESULTS}, from {len(tables)} jobs.")
    if faults:
        raise UserError(f"{len(faults)} of the jobs lack results.\n" + "\n".join(faults))


def _jobs(sweep: Path) -> list[list[str]]:
    """Each job's overrides, expanded by Hydra itself, so that jobs that never began are known."""
    if not (sweep / "multirun.yaml").is_file():
        raise UserError(f"{sweep} is no sweep's folder: it has no multirun.yaml.")
    hydra = OmegaConf.select(OmegaConf.load(sweep / "multirun.yaml"), "hydra")
    swept = [f"{key}={values}" for key, values in (hydra.sweeper.params or {}).items()]
    typed = OmegaConf.to_container(hydra.overrides.task)  # as typed, with nothing interpolated
    overrides = OverridesParser.create().parse_overrides([*swept, *map(str, typed or [])])
    return BasicSweeper.split_arguments(overrides, None)[0]
