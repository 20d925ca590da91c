"""The report on some jobs: their results as one table, its summary, and the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.errors import UserError, counted
from pca2vae.experiments import results, sweeps
from pca2vae.experiments.previews import Preview
from pca2vae.plots import figures, names, style, sweep_figures
from pca2vae.report import summary

MAX_PREVIEWED = 6  # so many models, or settings of them, fit side by side in a figure
MAX_MAPPED_K = 3  # Figure 9 shows the codes that can be plotted whole
# One of these from an earlier report would show jobs that are gone.
OPTIONAL_FIGURES = ["error_by_*.png", "rate_distortion.png", "traversals.png", "losses.png"]


@dataclass
class Report:
    """The results of some jobs. ``settings`` are the columns of ``rows`` that were swept."""

    jobs: Sequence[sweeps.Job]
    rows: pd.DataFrame
    settings: list[str]

    @classmethod
    def of(cls, jobs: Sequence[sweeps.Job]) -> "Report":
        """Gather the jobs' results, with the package's models in their usual order."""
        rows, settings = sweeps.gather(jobs)
        rows = rows.sort_values("model", key=lambda models: models.map(names.rank), kind="stable")
        return cls(jobs, rows, settings)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean and the standard deviation over seeds of every metric."""
        return summary.summarize(self.rows, self.settings)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rows of results, in which a model with other settings has another name."""
        rows = self.rows[self.rows.split != "curve"]
        settings = summary.distinguishing(self.summary, self.settings)
        return rows.assign(model=sweep_figures.series_names(rows, settings))

    @cached_property
    def previews(self) -> figures.Previews:
        """What the first seed of each model and K gave. Of many settings, the first is shown."""
        fits = self.rows.loc[self.scores.index].assign(series=self.scores.model)
        if fits.series.nunique() > MAX_PREVIEWED:
            fits = fits[fits.series.isin(fits.drop_duplicates("model").series)]
        previews = {}
        for fit in fits.drop_duplicates(["series", "k"]).sort_index().itertuples():
            folder = self.jobs[fit.job].folder or Path()
            path = results.preview_path(folder, fit.model, fit.k, fit.seed, fit.variation)
            if path.exists():  # the jobs of releases before 0.4 have none
                previews[fit.series, fit.k] = Preview.load(path)
        order = list(fits.series.unique())
        return dict(
            sorted(previews.items(), key=lambda item: (order.index(item[0][0]), item[0][1]))
        )

    def write_tables(self, out: Path) -> None:
        """Write results.csv, in which each row also has its group's error, and the summaries."""
        keys = list(dict.fromkeys([*summary.KEYS, *self.settings]))
        groups = results.over_seeds(self.rows[self.rows.split != "curve"], keys)
        groups = groups.rename(columns={"mse": "mse_mean"})
        results.write_csv(out / results.RESULTS, self.rows.sort_index().merge(groups, "left", keys))
        summary.write(self.summary, self.settings, out)

    @property
    def losses(self) -> pd.DataFrame:
        """Each term of each network's loss at every epoch, with the swept settings."""
        paths = {n: job.folder / results.LOSSES for n, job in enumerate(self.jobs) if job.folder}
        tables = [pd.read_csv(path).assign(job=n) for n, path in paths.items() if path.exists()]
        if not tables:
            return pd.DataFrame(columns=["model", "k", "epoch"])
        fit = ["job", "variation"]
        settings = self.rows[[*fit, *self.settings]].drop_duplicates(fit)
        return pd.concat(tables).astype({"variation": str}).merge(settings).drop(columns="job")

    def figure9(self) -> Figure:
        """The codes at each K that can be plotted whole, or else at the smallest."""
        ks = sorted({k for _, k in self.previews})
        return figures.codes(self.previews, [k for k in ks if k <= MAX_MAPPED_K] or ks[:1])

    def figure10(self, published: pd.DataFrame | None = None) -> Figure:
        """Some rows with their reconstructions, and the error over K of the same models."""
        shown = self.scores[self.scores.model.isin({model for model, _ in self.previews})]
        if published is not None:
            shown = shown.merge(published[["model", "k", "paper_mse"]], "left")
        return figures.reconstructions(self.previews, shown.dropna(subset="mse"))

    def traversals(self) -> Figure:
        """What each number of the code does to an image."""
        shown = {key: fit for key, fit in self.previews.items() if fit.has_traversals}
        return figures.traversals(shown)

    def all_figures(self) -> Iterator[tuple[str, Figure]]:
        """Yield each figure that these results allow, with its name."""
        errors = self.scores.dropna(subset="mse")
        if self.previews:
            yield "figure9", self.figure9()
            if len(errors):
                yield "figure10", self.figure10()
            if any(preview.has_traversals for preview in self.previews.values()):
                yield "traversals", self.traversals()
            if any(preview.history for preview in self.previews.values()):
                yield "losses", figures.losses(self.previews)
        if errors.k.nunique() > 1:
            yield "error_by_k", figures.errors(errors)
        settings = summary.distinguishing(self.summary, self.settings)
        for setting in settings if len(errors) else []:
            yield f"error_by_{setting}", sweep_figures.by_setting(self.summary, setting, settings)
        if "kl_mean" in self.summary:
            yield "rate_distortion", sweep_figures.rate_distortion(self.summary, settings)


def collect(folder: Path, out: Path | None = None) -> None:
    """Write the report on the jobs in ``folder``, and then raise an error if any lacks results."""
    out = out or folder
    jobs = sweeps.find_jobs(folder)
    if any(job.folder and job.folder.samefile(out) for job in jobs if out.exists()):
        raise UserError(f"{out} has a job's own results.csv. Pass --out with another folder.")

    n_finished = sum(job.has_results for job in jobs)
    if n_finished:
        report = Report.of(jobs)
        report.write_tables(out)
        results.write_csv(out / results.LOSSES, report.losses)
        metrics = summary.errors_by_name(report.summary, report.settings)
        summary.write_metrics(out / "metrics.json", metrics)
        for pattern in OPTIONAL_FIGURES:
            for path in out.glob(pattern):
                path.unlink()
        for name, figure in report.all_figures():
            style.save(figure, out / f"{name.replace('/', '_')}.png")
        for caption, table in list(summary.tables(report.summary, report.settings))[:1]:
            print(summary.markdown(caption, table), end="")
        print(f"Wrote the tables and figures of {counted(n_finished, 'job')} to {out}.")

    problems = [
        f"job {number} ({' '.join(job.overrides)}) {job.problem}"
        for number, job in enumerate(jobs)
        if job.problem
    ]
    if problems:
        raise UserError(f"{len(problems)} of the jobs lack results.\n" + "\n".join(problems))
