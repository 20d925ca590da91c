"""Write the tables, figures and page of the paper or the demo: ``paper.report paper|demo``."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import without_traceback
from pca2vae.experiments import results
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load
from pca2vae.paper import grids, tables
from pca2vae.plots import figures, style
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report import page
from pca2vae.support.files import to_json, write_text

PAPER = (
    "Tharwat and Eid, “The Path from PCA to Autoencoders to Variational Autoencoders”, "
    "Stats 9(2):23, 2026: its experiments, run again."
)
AUDIT = "docs/reproduction.md"  # named and not linked, since the page is read away from the project
FINDING = Path("outputs/finding.md")  # `make docs` writes it from the studies
QUOTED_FINDINGS = 2  # its first two lines are about the paper, and the third about our own model

# How the page names each data set, and whom it credits.
SUBJECTS = {"olivetti": "the Olivetti faces", "digits": "handwritten digits"}
CREDITS = {
    "olivetti": "The faces are by AT&T Laboratories Cambridge.",
    "digits": "The digits are by E. Alpaydin and C. Kaynak.",
}

# Table 2 prints two decimals, so an error within half of 0.01 rounds to the printed value.
ROUNDING_TOLERANCE = 0.005


@dataclass(frozen=True)
class Experiment:
    """One of the paper's two experiments, after its models have been fitted."""

    name: str
    number: int  # of its table
    data: Prepared
    fits: pd.DataFrame  # its rows of results.csv
    cells: pd.DataFrame  # its table
    models: dict[tuple[str, int], ScaledModel]  # by model and K
    plot_data: PlotData


def write(pipeline: str) -> None:
    """Write everything in outputs/PIPELINE from the fits in that folder."""
    out = Path("outputs") / pipeline
    all_fits = grids.read_grid(pipeline, out / "fits")
    results.write_csv(out / results.RESULTS, all_fits)

    names, models = grids.axes(pipeline)
    experiments = [
        _load_experiment(name, number, all_fits, out / "fits")
        for number, name in enumerate(names, start=1)
    ]
    for experiment in experiments:
        tables.write(experiment.cells, experiment.number, out)
    metrics = {experiment.name: _metrics(experiment.cells) for experiment in experiments}
    write_text(out / "metrics.json", to_json(metrics, indent=2) + "\n")

    first, second = experiments
    losses = _losses(out / "fits" / second.name, models)
    results.write_csv(out / results.LOSSES, losses, digits=results.EXACT_DIGITS)
    _write_figures(first, second, out)
    text = _page_text(pipeline, first, second)
    page.write(out / "report.html", text, second.fits, second.plot_data)


def _load_experiment(name: str, number: int, all_fits: pd.DataFrame, folder: Path) -> Experiment:
    fits = all_fits[all_fits.experiment == name]
    data = Prepared.load(Path("data") / f"{name}.safetensors")
    models = {}
    for fit in fits.drop_duplicates(["model", "k"]).itertuples():
        model = load(grids.model_path_of_row(folder, fit))
        models[fit.model, fit.k] = ScaledModel(model, data)
    cells = tables.table_cells(fits, name)
    return Experiment(name, number, data, fits, cells, models, make_plot_data(models))


def _metrics(cells: pd.DataFrame) -> dict[str, float]:
    """A table's errors under the names that `dvc metrics show` lists."""
    return {f"{cell.model}_k{cell.k}": round(cell.mse, 6) for cell in cells.itertuples()}


def _losses(folder: Path, models: Sequence[str]) -> pd.DataFrame:
    """Each term of each network's loss at every epoch. PCA has no epochs, and so no such file."""
    paths = [folder / model / results.LOSSES for model in models]
    tables = [pd.read_csv(path) for path in paths if path.exists()]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["model", "k", "epoch"])


def _write_figures(first: Experiment, second: Experiment, out: Path) -> None:
    named_figures = {
        "figure9": figures.codes(first.plot_data, first.plot_data.ks),
        "figure10": figures.reconstructions(second.plot_data, second.fits, second.cells),
        "losses": figures.losses(second.plot_data),
    }
    for name, figure in named_figures.items():
        style.save(figure, out / f"{name}.png", out / f"{name}.pdf")


def _page_text(pipeline: str, first: Experiment, second: Experiment) -> page.PageText:
    """The words and tables of the page. Only the paper's page cites the paper and our audit."""
    conclusion = _conclusion(second.cells)
    if pipeline == "paper":
        conclusion = [PAPER, *conclusion, *_audit_findings()]
        command = "make"
    else:
        command = f"make {pipeline}"

    data_name = second.data.name
    return page.PageText(
        heading=f"PCA, AE and VAE on {SUBJECTS.get(data_name, data_name)}",
        conclusion=conclusion,
        tables=_captioned_tables([first, second]),
        command=command,
        measure=f"training {style.MSE}",
        curves=page.curves_of(second.fits),
        notes=[CREDITS.get(data_name, "")],
    )


def _captioned_tables(experiments: Sequence[Experiment]) -> dict[str, pd.DataFrame]:
    captioned = {}
    for experiment in experiments:
        caption = tables.caption(experiment.number, experiment.cells)
        captioned[caption] = tables.one_above_the_other(experiment.cells)
    return captioned


def _conclusion(cells: pd.DataFrame) -> list[str]:
    """Sentences on Table 2: which model wins at each K, and how many cells equal the paper's."""
    winners = cells.loc[cells.groupby("k").mse.idxmin()]
    wins = []
    for model, won_cells in winners.groupby("model", sort=False):
        ks = ", ".join(str(k) for k in won_cells.k)
        wins.append(f"{style.title(model)} at K = {ks}")
    sentences = [f"The lowest training error in Table 2: {'; '.join(wins)}."]

    published = cells.dropna(subset="paper_mse")
    if len(published):
        difference = (published.mse - published.paper_mse.astype(float)).abs()
        agreeing = (difference <= ROUNDING_TOLERANCE).sum()
        sentences.append(f"{agreeing} of its {len(published)} cells round to the paper's value.")

    sentences.append(
        "As in the paper, each model is scored on the images that it was fitted to. That measures "
        "memory, not how well it does on new images."
    )
    return sentences


def _audit_findings() -> list[str]:
    """Paragraphs that say what the audit is and what it found, so that the page needs no link."""
    bullets = FINDING.read_text("utf-8").splitlines()[:QUOTED_FINDINGS]
    introduction = (
        "We also audited the paper: we ran it with other seeds and settings, and scored the models "
        f"on faces that they had not seen. The details are in {AUDIT} of the pca2vae project."
    )
    return [introduction, *(bullet.removeprefix("- ") for bullet in bullets)]


if __name__ == "__main__":
    with without_traceback():
        write(sys.argv[1])
