"""The last stage of the paper and of the demo: ``paper.report paper|demo``."""

import sys
from functools import cache
from pathlib import Path

import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import without_traceback
from pca2vae.experiments import pipelines, results
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load
from pca2vae.paper import tables
from pca2vae.plots import figures, style
from pca2vae.plots.plot_data import make_plot_data
from pca2vae.report import page
from pca2vae.support.files import to_json, write_text

PAPER = (
    "Tharwat and Eid, “The Path from PCA to Autoencoders to Variational Autoencoders”, "
    "Stats 9(2):23, 2026: its experiments, run again."
)
AUDIT = "../../docs/reproduction.md"
FINDING = Path("outputs/finding.md")  # which `make docs` writes from the studies
CREDITS = {
    "olivetti": ("the Olivetti faces", "The faces are by AT&T Laboratories Cambridge."),
    "digits": ("handwritten digits", "The digits are by E. Alpaydin and C. Kaynak."),
}


def write(pipeline: str) -> None:
    out = Path("outputs") / pipeline
    experiments, _ = pipelines.axes(pipeline)
    everything = pipelines.read_grid(pipeline, out / "fits")
    results.write_csv(out / results.RESULTS, everything)
    rows = {name: everything[everything.experiment == name] for name in experiments}
    cells = {name: tables.cells(rows[name], name) for name in experiments}
    for number, table in enumerate(cells.values(), start=1):
        tables.write(table, number, out)
    write_text(out / "metrics.json", to_json(_metrics(cells), indent=2) + "\n")

    @cache
    def data(experiment: str) -> Prepared:
        return Prepared.load(Path("data") / f"{experiment}.safetensors")

    fitted = {
        name: {
            (row.model, row.k): ScaledModel(
                load(pipelines.model_of_row(out / "fits", row)), data(name)
            )
            for row in rows[name].drop_duplicates(["model", "k"]).itertuples()
        }
        for name in experiments
    }
    first, second = experiments
    shown = {name: make_plot_data(scaled_models) for name, scaled_models in fitted.items()}
    results.write_csv(out / "losses.csv", _losses(fitted[second]))
    drawn = {
        "figure9": figures.codes(shown[first], shown[first].ks),
        "figure10": figures.reconstructions(shown[second], rows[second], cells[second]),
        "losses": figures.losses(shown[second]),
    }
    for name, figure in drawn.items():
        style.save(figure, out / f"{name}.png", out / f"{name}.pdf")

    subject, credit = CREDITS.get(data(second).name, (data(second).name, ""))
    paper = pipeline == "paper"
    story = page.PageText(
        heading=f"PCA, AE and VAE on {subject}",
        conclusion=[*[PAPER] * paper, *_conclusion(cells[second]), *(_audit() if paper else [])],
        link=("Read the audit: what reproduces, and what does not", AUDIT) if paper else None,
        tables={
            tables.caption(number, table): tables.side_by_side(table)
            for number, table in enumerate(cells.values(), start=1)
        },
        command="make" if paper else f"make {pipeline}",
        measure=f"training {style.MSE}",
        curves=page.curves_of(rows[second]),
        notes=[credit],
    )
    page.write(out / "report.html", story, rows[second], shown[second])


def _audit() -> list[str]:
    return [
        f"Our audit: {line.removeprefix('- ')}"
        for line in FINDING.read_text("utf-8").splitlines()[:2]
    ]


def _losses(scaled_models: dict[tuple[str, int], ScaledModel]) -> pd.DataFrame:
    rows = [
        (*key, epoch, *terms[:2])
        for key, scaled_model in scaled_models.items()
        for epoch, terms in enumerate(getattr(scaled_model.model, "history_", []), start=1)
    ]
    return pd.DataFrame(rows, columns=["model", "k", "epoch", "reconstruction", "penalty"])


def _metrics(cells: dict[str, pd.DataFrame]) -> dict[str, dict[str, float]]:
    return {
        name: {f"{row.model}_k{row.k}": round(row.mse, 6) for row in table.itertuples()}
        for name, table in cells.items()
    }


def _conclusion(table: pd.DataFrame) -> list[str]:
    winners = table.loc[table.groupby("k").mse.idxmin()]
    ranking = "; ".join(
        f"{style.title(model)} at K = {', '.join(map(str, own.k))}"
        for model, own in winners.groupby("model", sort=False)
    )
    sentences = [f"The lowest training error in Table 2: {ranking}."]
    known = table.dropna(subset="paper_mse")
    if len(known):
        agree = (known.mse - known.paper_mse.astype(float)).abs() <= 0.005
        sentences.append(f"{agree.sum()} of its {len(known)} cells round to the paper's value.")
    return [
        *sentences,
        "As in the paper, each model is scored on the images that it was fitted to. That measures "
        "memory, not how well it does on new images.",
    ]


if __name__ == "__main__":
    with without_traceback():
        write(sys.argv[1])
