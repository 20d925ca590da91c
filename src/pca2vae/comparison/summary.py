"""The verdict in plain words."""

from collections.abc import Iterator

import numpy as np

from pca2vae.errors import quoted
from pca2vae.experiments.runner import OUT_OF_TIME
from pca2vae.selection.goals import Compress
from pca2vae.selection.losses import Key
from pca2vae.selection.rules import NOTHING, Contest, Judge, Verdict
from pca2vae.selection.search import Search

DRIFT = 2  # times
NAMED = 5

WHAT = {
    "structure": "The test: hide a fifth of a held-out row's cells, and predict them from the K "
    "numbers. The error is in standardized units.",
    "compress": "The test: rebuild a held-out row from its K numbers. A gain here need not mean "
    "structure, since a network can fold even noise into few numbers.",
    "predict": "The test: predict the label of a held-out row from its K numbers, by logistic or "
    "ridge regression.",
    "outliers": "The test: rank held-out rows by their reconstruction error, against the labels.",
}
KNOWS_NOTHING = {"predict": "always giving the same answer", "outliers": "chance"}


def linear_answer(judge: Judge, key: Key) -> str:
    return f"So far, {_scored(judge, key)}, and {_scored(judge, NOTHING)} ({judge.goal.measure})."


def sentences(search: Search, verdict: Verdict) -> list[str]:
    if search.ground.folds.protocol == "none":
        return [
            "No recommendation: no rows were held out, and training error favours whichever "
            "model memorises most. Run again without --holdout 0."
        ]
    judge = search.judge
    rows, folds = judge.evidence.rows(verdict.chosen), len(search.ground.splits)
    over = (
        f"{folds} folds"
        if folds > 1
        else f"{len(search.repeats)} seed" + "s" * (len(search.repeats) > 1)
    )
    return [
        f"Recommendation: {_headline(judge, verdict)}",
        *_why(search, verdict),
        *(_about_k(search, verdict) if verdict.winner == verdict.chosen else ()),
        f"{WHAT[judge.goal.name]} Intervals are 95%, from {rows:,} rows and {over}.",
    ]


def _headline(judge: Judge, verdict: Verdict) -> str:
    use = "the model `{}` at K={}.".format(*verdict.chosen)
    if verdict.chosen[0] in judge.foreign and verdict.verdict != "none":
        return f"neither PCA nor our own models. Use {use}"
    return {
        "network": f"a network is worth it. Use {use}",
        "pca": f"PCA is enough. Use {use}",
        "undecided": f"undecided. Until it is settled, use {use}",
        "none": "do not reduce.",
    }[verdict.verdict]


def _why(search: Search, verdict: Verdict) -> Iterator[str]:
    judge, contest = search.judge, verdict.contest
    if verdict.verdict == "none" and verdict.winner == NOTHING:
        yield f"Nothing beats {_name(judge, NOTHING)} by an amount that matters."
    elif verdict.verdict == "none":
        name = verdict.winner[0].replace("no reduction", "keeping all columns").capitalize()
        yield f"{name} wins over every reduction."
    if contest is None:
        tried = search.contenders.networks
        yield f"{judge.goal.measure.capitalize()}: {_scored(judge, verdict.chosen)}."
        yield (
            "No network finished, so PCA has no rival."
            if tried
            else "No network was tried. Add one to --models."
        )
    else:
        yield _contest(judge, contest)
        if verdict.compact:
            needed = judge.smallest(judge.linear)
            yield (
                f"With enough components PCA is as good ({_scored(judge, needed)}): the gain is a "
                "far shorter code."
            )
        if verdict.verdict == "pca":
            yield f"That excludes a gain that matters, which is {min(contest.matters, 1):.0%} here."
        if verdict.verdict == "undecided" and verdict.chosen[0] not in judge.foreign:
            yield _to_settle(search, contest)
    others = [
        key
        for key in judge.evidence.losses
        if not key[1] and key not in ((contest and (contest.contender, contest.rival)) or ())
    ]
    if others:
        yield f"For comparison, {', and '.join(_scored(judge, key) for key in others)}."
    if judge.networks and verdict.winner != NOTHING:
        network, largest = judge.network_of(verdict), max(k for _, k in judge.linear)
        match = judge.matching(network)
        if match:
            yield (
                f"PCA needs {match[1]} component{'s' * (match[1] > 1)} to match "
                f"{_name(judge, network)}."
            )
        else:
            yield (
                f"PCA does not match {_name(judge, network)} at any K that was tried, up to "
                f"{largest}."
            )
    if search.structure and search.contenders.foreign:
        yield (
            f"{', '.join(search.contenders.foreign)} cannot take hidden cells, and had no part in "
            "this."
        )


def _contest(judge: Judge, contest: Contest) -> str:
    measure, rival = judge.goal.measure, _scored(judge, contest.rival)
    if contest.rival == NOTHING and isinstance(judge.goal, Compress):
        rival = "is set against keeping any K directions"
    start = f"{measure[0].upper()}{measure[1:]}: {_scored(judge, contest.contender)}, and {rival}."
    if judge.evidence.error(contest.rival) < 1e-9 * judge.evidence.error(NOTHING):
        return f"{start} There is no error left to save."
    interval = (
        f"from {_share(contest.low)} to {_share(contest.high)}"
        if np.isfinite(contest.low)
        else "of unknown size"
    )
    return f"{start} The error saved is {_share(contest.gain)} ({interval})."


def _to_settle(search: Search, contest: Contest) -> str:
    if any(outcome.truncated or outcome.failure for outcome in search.outcomes if outcome.fit.goal):
        return "Training was cut short, so the gain may be larger. A full run would settle it."
    start = (
        f"The interval holds both a gain that matters ({min(contest.matters, 1):.0%}) and a "
        "smaller one."
    )
    rows = len(search.ground.dataset.values) * max(1.5, contest.more_rows)
    if not rows < 100 * len(search.ground.dataset.values):
        return f"{start} It would take far more rows to settle it."
    crossed = "" if len(search.ground.splits) > 1 else ", or more --seeds,"
    return f"{start} About {float(f'{rows:.2g}'):,.0f} rows{crossed} would settle it."


def _about_k(search: Search, verdict: Verdict) -> Iterator[str]:
    judge, (model, k) = search.judge, verdict.chosen
    pool = [key for key in judge.evidence.losses if key[0] == model]
    if isinstance(judge.goal, Compress):
        pool = [key for key in pool if key[1] in (judge.ks or ())]
    tried, best = sorted(own for _, own in pool), judge.evidence.best(pool)
    if judge.ks and k not in judge.ks:
        yield f"That does not hold at any K of --k, so K={k} is recommended from outside it."
    if not judge.as_good(verdict.chosen, best):
        yield f"A K outside --k does better: {_scored(judge, best)}."
    elif not verdict.compact:
        yield (
            f"K={k} is the smallest that is as good as the best. Tried: "
            f"{', '.join(map(str, tried))}."
        )
    if search.structure and verdict.verdict == "network":
        linear = judge.evidence.best(judge.linear)
        if shorter := [key for key in pool if key[1] < k and judge.contest([key], linear).won]:
            yield f"A shorter code beats PCA too: {_scored(judge, min(shorter))}."
    schema = search.ground.dataset.schema
    if schema.levels and k >= len(schema.columns):
        yield (
            f"That is no fewer numbers than the {len(schema.columns)} columns, whose categories "
            f"make {len(schema.feature_names)} features. Pass --k for a shorter code."
        )
    if at_edge(search, verdict):
        yield (
            f"K={k} is at the edge of what was tried: it is the largest. Pass a larger --k to "
            "look further."
        )


def at_edge(search: Search, verdict: Verdict) -> bool:
    model, k = verdict.chosen
    tried = search.judge.ks or [own for name, own in search.evidence.losses if name == model]
    return k == max(tried, default=0) and k < search.ground.dataset.values.shape[1] - 1


def warnings(search: Search, verdict: Verdict) -> list[str]:
    ground, (rows, share) = search.ground, search.dominant
    found = list(ground.warnings)
    if len(rows):
        X, schema = ground.whole.train.X, ground.dataset.schema
        worst = np.nan_to_num(schema.sum_per_column(np.square(X[rows[:NAMED]]))).argmax(axis=1)
        cells = [f", {quoted(schema.columns[at])}" if schema.columns else "" for at in worst]
        named = "; ".join(
            ground.dataset.place(row) + cell for row, cell in zip(rows, cells, strict=False)
        )
        more = f"; and {len(rows) - NAMED} more" * (len(rows) > NAMED)
        found.append(
            f"{share:.0%} of the error lies in {len(rows)} of the rows, which were not allowed to "
            f"decide: {named}{more}."
        )
    if ground.folds.protocol == "time" and (drift := _drift(search, verdict.chosen)):
        found.append(drift)
    failed = [outcome for outcome in search.outcomes if outcome.failure]
    late = [outcome for outcome in failed if OUT_OF_TIME in str(outcome.failure)]
    found += [str(outcome.failure) for outcome in failed if OUT_OF_TIME not in str(outcome.failure)]
    if short := sum(outcome.truncated for outcome in search.outcomes) + len(late):
        found.append(f"The budget cut {short} fits short, or left them out.")
    return found


def _drift(search: Search, key: Key) -> str | None:
    """Whether the stretches disagree, or later rows lie away from the earlier ones."""
    errors, splits = search.evidence.by_split(key), search.ground.splits
    moved = max(
        float(np.nanmean(np.square(data.splits["test"].X)) / np.nanmean(np.square(data.train.X)))
        for data in splits
    )
    if np.nanmax(errors) <= DRIFT * np.nanmin(errors) and 1 / DRIFT < moved < DRIFT:
        return None
    spread = (
        f" The error runs from {np.nanmin(errors):.3g} to {np.nanmax(errors):.3g} over the "
        "stretches." * (len(errors) > 1)
    )
    return (
        f"The data drift: later rows are unlike earlier ones.{spread} Expect the error on future "
        "rows to differ."
    )


def _name(judge: Judge, key: Key) -> str:
    if key == NOTHING:
        return KNOWS_NOTHING.get(judge.goal.name, "each column's mean")
    return "`{}` at K={}".format(*key) if key[1] else key[0]


def _scored(judge: Judge, key: Key) -> str:
    return f"{_name(judge, key)} has {judge.goal.shown(judge.evidence.error(key)):#.3g}"


def _share(value: float) -> str:
    return f"{round(100 * value, 1) + 0:g}%" if abs(value) < 0.1 else f"{value:.0%}"
