"""Plan the grid for a user's data, run it, and report."""

import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pca2vae.comparison import defaults, folder, wording
from pca2vae.comparison.progress import Progress
from pca2vae.comparison.request import Request
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.readers import limits
from pca2vae.errors import UserError
from pca2vae.evaluation.advice import contests
from pca2vae.evaluation.exhibits import exhibition
from pca2vae.evaluation.view import View
from pca2vae.experiments import grid, results
from pca2vae.experiments.scheduling import training_bytes
from pca2vae.models.common.storage import load
from pca2vae.report import figures, page, style


def compare(request: Request, data: Prepared, dataset: Dataset) -> None:
    fits = _plan(request, data)
    run, files = folder.fingerprint(data, fits), folder.files_of([fit.name for fit in fits])
    with folder.claimed(request.out, run, files, dataset.files, request.force):
        runner = grid.Grid(data, request.out, resumable=True)
        progress = Progress(fits, runner)
        rows, failures = runner.run(fits, progress.record)
        print(*failures, sep="\n", file=sys.stderr)
        _report(request, data, rows, progress.errors, dataset.notes + failures)


def _plan(request: Request, data: Prepared) -> list[grid.Fit]:
    rows, features = data.train.X.shape
    ks = sorted(request.ks or defaults.default_ks(rows, features))
    if ks[-1] > min(rows, features):
        raise UserError(
            f"K={ks[-1]} is too large for {rows:,} training rows of {features:,} features. "
            f"Pass --k with values from 1 to {min(rows, features)}."
        )
    fits = []
    for model in dict.fromkeys(request.models):
        kind, arguments = defaults.suited(model, data, ks[-1])
        fits += grid.plan(model, kind, arguments, ks, range(request.seeds), data, request.settings)
    for fit in fits:
        needed = 3 * data.train.X.nbytes + training_bytes(fit.estimator, rows, features)
        limits.check_memory(needed, f"Fitting {fit.model} to {features:,} features")
    return fits


def _report(
    request: Request,
    data: Prepared,
    rows: pd.DataFrame,
    by_seed: Mapping[tuple[str, int], Mapping[int, np.ndarray]],
    notes: list[str],
) -> None:
    out, scored = request.out, rows[rows.split == data.scored]
    keys = list(dict.fromkeys(zip(rows.model, rows.k, strict=True)))
    errors = {key: np.stack([e for _, e in sorted(by_seed[key].items())]) for key in keys}
    held_out = len(data.parts["test"].X) if data.scored == "test" else 0
    outcomes = contests(errors, scored.mse_of_mean.iloc[0])
    conclusion = wording.recommendation(outcomes, held_out, request.seeds)
    caption = f"{figures.SPLITS[data.scored].capitalize()} MSE in standardized units"
    caption += ": the mean and deviation over seeds." if request.seeds > 1 else "."
    table = wording.table(scored)

    paths = {key: results.model_path(out, *key, min(by_seed[key])) for key in keys}
    fitted = {key: View(load(path), data) for key, path in paths.items()}
    whole = {model for model, _ in keys if all((model, k) in fitted for k in rows.k)}
    fitted = {key: view for key, view in fitted.items() if key[0] in whole}
    mapped = min(rows.k, key=lambda k: (k == 1, k))
    shown = exhibition(fitted)
    style.save(figures.errors(rows), out / "errors.png")
    style.save(figures.codes(shown, [mapped]), out / "codes.png")
    if any(own.history for own in shown.fits.values()):
        style.save(figures.losses(shown), out / "losses.png")
    if data.layout.image_shape:
        style.save(figures.reconstructions(shown, scored), out / "reconstructions.png")
    page.write(
        out / "report.html",
        heading=f"Is a network worth it on {request.path.resolve().name}?",
        conclusion=conclusion,
        tables={caption: table},
        rows=rows[rows.model.isin(whole)],
        shown=shown,
        command=request.command,
        notes=notes,
    )
    text = table.to_markdown(index=False, disable_numparse=True, stralign="right")
    print("", caption, "", text, "", *conclusion, "", f"Open {out / 'report.html'}", sep="\n")
