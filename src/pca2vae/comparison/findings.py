"""All that one comparison found, from which its summary and its files are made."""

import math
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.comparison import folder, summary
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load
from pca2vae.plots import tables
from pca2vae.selection.rules import NOTHING, Verdict
from pca2vae.selection.search import Search


@dataclass(frozen=True)
class Findings:
    search: Search
    verdict: Verdict
    recommended: Model  # refitted on all rows
    saved: Model  # the same, unless that is a transformer from elsewhere
    table: list[Fit]  # the fits that were asked for
    mark: str  # the run's fingerprint
    command: str

    @cached_property
    def outcomes(self) -> list[FitResult]:
        """Of the fits that were asked for, and that did not fail."""
        found = {o.fit.key: o for o in self.search.outcomes if o.fit.with_metrics and not o.failure}
        return [found[fit.key] for fit in self.table if fit.key in found]

    @cached_property
    def results(self) -> pd.DataFrame:
        trials = sorted(
            (o for o in self.search.outcomes if not o.fit.with_metrics), key=lambda o: o.fit.key
        )
        rows = [row for outcome in self.outcomes + trials for row in outcome.rows]
        return pd.DataFrame(rows + self.search.rival_rows, columns=results.COLUMNS)

    @cached_property
    def sentences(self) -> list[str]:
        return summary.sentences(self.search, self.verdict)

    @cached_property
    def warnings(self) -> list[str]:
        return summary.warnings(self.search, self.verdict)

    def models(self) -> dict[str, Model]:
        """Each model that has a file, by that file's path in the folder."""
        ours = [o for o in self.outcomes if o.fit.model not in self.search.contenders.foreign]
        paths = [results.model_path(Path(), *o.fit.key).as_posix() for o in ours]
        return dict(zip(paths, (o.model or load(str(o.fit.file)) for o in ours), strict=True))

    def tables(self) -> dict[str, pd.DataFrame]:
        """By caption: the reconstruction errors, with the time that encoding takes."""
        split = self.search.ground.splits[0].scored_split
        if not len(rows := self.results[self.results.split == split]):
            return {}
        table, seconds = (
            tables.over_seeds(rows),
            {o.fit.model: o.seconds_per_row for o in self.outcomes},
        )
        times = [
            f"{1e6 * seconds[model]:,.{0 if seconds[model] > 1e-5 else 1}f} ms"
            for model in rows.model.unique()
        ]
        table = pd.concat(
            [table, pd.DataFrame([["to encode 1,000 rows", *times]], columns=table.columns)]
        )
        units = "the data's own" if self.search.ground.scale == "none" else "standardized"
        caption = f"Reconstruction error on {tables.SPLITS[split]} rows: MSE in {units} units"
        by = "seeds, each on its own fold" if self.search.ground.splits[1:] else "seeds"
        return {
            caption
            + (f", with the deviation over {by}." if rows.seed.nunique() > 1 else "."): table
        }

    def applying(self, out: Path) -> tuple[str, str]:
        """What the model's file is, and the command that applies it."""
        file, ground = out / folder.MODEL, self.search.ground
        rows = "the training rows" if ground.dataset.n_test_rows else "all rows"
        what = f"{file} holds that model, refitted on {rows}. To apply it:"
        if self.saved is not self.recommended:
            what = f"{file} holds PCA, since only our own models can be saved. To apply it:"
        elif self.verdict.verdict == "none" or ground.folds.protocol == "none":
            what = "If you must reduce, {} holds `{}` at K={}. To apply it:".format(
                file, *self.verdict.chosen
            )
        data = str(ground.dataset.source or "DATA")
        return what, shlex.join(
            [
                "pca2vae",
                "encode",
                str(file),
                data,
                *self.search.contenders.request.flags,
                "--out",
                "codes.csv",
            ]
        )

    def record(self) -> dict[str, Any]:
        """For verdict.json."""
        search, verdict, ground = self.search, self.verdict, self.search.ground
        judge, contest, (model, k) = search.judge, verdict.contest, verdict.chosen
        record: dict[str, Any] = {
            "verdict": verdict.verdict,
            "model": model,
            "k": k,
            "goal": ground.goal.name,
        }
        record |= {
            "scale": ground.scale,
            "protocol": ground.folds.protocol,
            "splits": len(ground.splits),
        }
        if verdict.chosen in search.evidence.losses:
            error, tried = search.evidence.error(verdict.chosen), dict[str, list[int]]()
            for name, own in sorted(key for key in search.evidence.losses if key[1]):
                tried.setdefault(name, []).append(own)
            match = judge.matching(judge.network_of(verdict)) if judge.networks else None
            record |= {
                "winner": verdict.winner[0],
                "measure": ground.goal.measure,
                "score": ground.goal.shown(error),
                "error": error,
                "baseline_error": search.evidence.error(NOTHING),
                "rows_scored": search.evidence.rows(verdict.chosen),
                "tried": tried,
                "k_at_edge": summary.at_edge(search, verdict),
                "pca_components_to_match": match and match[1],
            }
        if contest:
            shares = {
                "gain": contest.gain,
                "low": contest.low,
                "high": contest.high,
                "matters": contest.matters,
            }
            record["contest"] = {"contender": contest.contender, "rival": contest.rival}
            record["contest"] |= {
                name: v if math.isfinite(v) else None for name, v in shares.items()
            }
        return record | {
            "summary": self.sentences,
            "warnings": self.warnings,
            "notes": ground.notes,
        }
