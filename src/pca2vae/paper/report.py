"""Write the tables, figures and page of the paper or the demo: ``paper.report paper|demo``."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import without_traceback
from pca2vae.experiments import results
from pca2vae.experiments.sweeps import read_job
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load
from pca2vae.paper import grids, tables
from pca2vae.plots import figures, names, style
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.plots.tables import SPLITS
from pca2vae.report import page, summary
from pca2vae.report.collect import Report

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
    report: Report
    cells: pd.DataFrame  # its table


def write(pipeline: str) -> None:
    """Write everything in outputs/PIPELINE from the fits in that folder."""
    out = Path("outputs") / pipeline
    grid, models = grids.axes(pipeline)
    jobs = {name: [read_job(out / "fits" / name / model) for model in models] for name in grid}
    Report.of([job for name in jobs for job in jobs[name]]).write_tables(out)

    experiments = []
    metrics = {}
    for number, name in enumerate(grid, start=1):
        report = Report.of(jobs[name])
        cells = tables.table_cells(report.summary, name, report.rows["resize"].iloc[0])
        tables.write(cells, number, out)
        metrics[name] = summary.errors_by_name(report.summary, report.settings)
        experiments.append(Experiment(name, number, report, cells))
    summary.write_metrics(out / "metrics.json", metrics)

    first, second = experiments
    results.write_csv(out / results.LOSSES, second.report.losses, digits=results.EXACT_DIGITS)
    named_figures = {
        "figure9": first.report.figure9(),
        "figure10": second.report.figure10(published=second.cells),
        "losses": figures.losses(second.report.previews),
    }
    for name, figure in named_figures.items():
        style.save(figure, out / f"{name}.png", out / f"{name}.pdf")
    style.save(second.report.traversals(), out / "traversals.png")
    text = _page_text(pipeline, first, second)
    page.write(out / "report.html", text, second.report.rows, _plot_data(second, out / "fits"))


def _plot_data(experiment: Experiment, fits: Path) -> PlotData:
    """Run the first seed's models for the page, on which a reader can decode any code."""
    data = Prepared.load(Path("data") / f"{experiment.name}.safetensors")
    models = {}
    for fit in experiment.report.rows.drop_duplicates(["model", "k"]).itertuples():
        job = fits / experiment.name / fit.model
        model = load(results.model_path(job, fit.model, fit.k, fit.seed, fit.variation))
        models[fit.model, fit.k] = ScaledModel(model, data)
    return make_plot_data(models)


def _page_text(pipeline: str, first: Experiment, second: Experiment) -> page.PageText:
    """The words and tables of the page. Only the paper's page cites the paper and our audit."""
    conclusion = _conclusion(second.cells)
    if pipeline == "paper":
        conclusion = [PAPER, *conclusion, *_audit_findings()]
        command = "make"
    else:
        command = f"make {pipeline}"

    split = second.cells.split.iloc[0]
    data_name = second.report.rows.data.iloc[0]
    return page.PageText(
        heading=f"PCA, AE and VAE on {SUBJECTS.get(data_name, data_name)}",
        conclusion=conclusion,
        tables={
            tables.caption(table.number, table.cells): tables.one_above_the_other(table.cells)
            for table in (first, second)
        },
        command=command,
        measure=f"{SPLITS[split]} {style.MSE}",
        curves=page.curves_of(second.report.rows.query("split == @split")),
        notes=[CREDITS.get(data_name, "")],
    )


def _conclusion(cells: pd.DataFrame) -> list[str]:
    """Sentences on Table 2: which model wins at each K, and how many cells equal the paper's."""
    winners = cells.loc[cells.groupby("k").mse.idxmin()]
    split = cells.split.iloc[0]
    wins = []
    for model, won_cells in winners.groupby("model", sort=False):
        ks = ", ".join(str(k) for k in won_cells.k)
        wins.append(f"{names.title(model)} at K = {ks}")
    sentences = [f"The lowest {SPLITS[split]} error in Table 2: {'; '.join(wins)}."]

    published = cells.dropna(subset="paper_mse")
    if len(published):
        difference = (published.mse - published.paper_mse.astype(float)).abs()
        agreeing = (difference <= ROUNDING_TOLERANCE).sum()
        sentences.append(f"{agreeing} of its {len(published)} cells round to the paper's value.")

    if split == "train":
        sentences.append(
            "As in the paper, each model is scored on the images that it was fitted to. That "
            "measures memory, not how well it does on new images."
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
