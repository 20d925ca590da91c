"""Fill the tables of the README and docs/ from the outputs.

A table stands between ``<!-- table: NAME -->`` and ``<!-- end -->``, and is made by the function
of that name below, or is the benchmark of that name as it stands.
"""

import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

from pca2vae.paper.examples import check
from pca2vae.paper.studies import common, joint, matched, people
from pca2vae.paper.studies.generation_figures import SAMPLERS
from pca2vae.plots.style import title
from pca2vae.plots.tables import over_seeds
from pca2vae.support.files import write_text

PAGES = [Path("README.md"), *Path("docs").glob("*.md")]
EXAMPLE = Path("outputs/example.txt")
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
VERDICTS = {
    "network": "a network is worth it",
    "pca": "PCA is enough",
    "undecided": "undecided",
    "none": "do not reduce",
}
TIMED = {"release", "rows", "reading", "busy", "fit"}  # these tables name their machine
TABLES: dict[str, Callable[[], pd.DataFrame | str]] = {}


def table(function: Callable[[], pd.DataFrame | str]) -> Callable[[], pd.DataFrame | str]:
    TABLES[function.__name__] = function
    return function


def decimals(values: pd.Series, places: int = 3) -> pd.Series:
    return values.map(f"{{:,.{places}f}}".format, na_action="ignore").fillna("")


def percent(values: pd.Series) -> pd.Series:
    return values.map("{:.0%}".format, na_action="ignore").fillna("")


def benchmark(name: str) -> pd.DataFrame:
    return pd.read_csv(f"outputs/benchmarks/{name}.csv").drop(columns="hardware")


def shown(rows: pd.DataFrame) -> pd.DataFrame:
    """Three significant digits, and words for booleans."""

    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 or value.is_integer() else f"{value:#.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    return rows.astype(object).map(text, na_action="ignore").fillna("")


def with_mean(rows: pd.DataFrame, name: str = "**mean**", logs: bool = False) -> pd.DataFrame:
    numbers = rows.iloc[:, 1:].select_dtypes("number")
    mean = np.exp(np.log(numbers).mean()) if logs else numbers.mean()
    return shown(pd.concat([rows, pd.DataFrame([{rows.columns[0]: name, **mean}])]))


@table
def known_answers() -> pd.DataFrame:
    rows = benchmark("known_answers")
    size = np.where(rows.rows >= 500, ", 500 rows or more", ", fewer rows")
    rows["data"] = rows.family + np.where(rows.family.str.startswith("curved"), size, "")
    counts = pd.crosstab(rows.data, rows.verdict).reindex(columns=list(VERDICTS), fill_value=0)
    right = (rows.k == rows["rank"]).groupby(rows.data).sum().where(counts.index == "linear")
    wide = counts.rename(columns=VERDICTS).assign(**{"K is the rank": right})
    wide.insert(0, "sets", counts.sum(axis=1))
    order = sorted(
        wide.index,
        key=lambda name: rows.index[rows.family == rows.family[rows.data == name].iloc[0]][0],
    )
    return shown(wide.loc[order].reset_index())


@table
def traps() -> pd.DataFrame:
    rows = benchmark("traps").drop(columns="summary").rename(columns={"k": "K"})
    return shown(
        rows.assign(K=rows.K.where(rows.verdict != "none"), verdict=rows.verdict.map(VERDICTS))
    )


@table
def gaps() -> pd.DataFrame:
    rows = benchmark("gaps")
    rival = rows[["IterativeImputer", "KNNImputer"]].min(axis=1)
    for name in ("model alone", "impute"):
        rows[f"{name} / the better rival"] = rows.pop(name) / rival
    return with_mean(rows, "**geometric mean**", logs=True)


@table
def outliers() -> pd.DataFrame:
    return with_mean(benchmark("outliers"))


@table
def bayesian() -> pd.DataFrame:
    scores = benchmark("bayesian").drop(columns="digit").agg(["mean", "min"]).T
    return shown(
        scores.rename(columns={"mean": "mean AUC", "min": "lowest"})
        .rename_axis("score")
        .reset_index()
    )


@table
def graph() -> pd.DataFrame:
    scores = benchmark("graph").drop(columns="seed").agg(["mean", "min"]).T
    return shown(
        scores.rename(columns={"mean": "mean AUC", "min": "lowest"})
        .rename_axis("model")
        .reset_index()
    )


@table
def one_reading() -> pd.DataFrame:
    best = joint.best_readings(common.read("joint")).drop_duplicates(["table", "against_text"])
    columns = {
        "table": best.table,
        "the best reading that": best.against_text.map(joint.KINDS),
        "its choices": best.reading,
        "share of the epochs": percent(best.share),
        "network cells matched": best.cells_matched.astype(str) + " of " + best.cells.astype(str),
        "worst cell is off by": decimals(best.largest_ratio, 1) + " times",
    }
    return pd.DataFrame(columns)


@table
def controls() -> pd.DataFrame:
    return matched.verdicts(common.read("matched"))


def unseen_photos() -> pd.DataFrame:
    return common.read("variants").query("protocol == 'photos' and split == 'test'")


@table
def best() -> pd.DataFrame:
    pca = unseen_photos().query("model == 'pca'").assign(method="PCA")
    rows = pd.concat([pca, common.read("best")])
    wide = rows.pivot_table("mse", "method", "k", sort=False).rename(columns="K={}".format)
    return wide.apply(decimals).rename_axis("unseen photos, rebuilt by").reset_index()


@table
def unseen_people() -> pd.DataFrame:
    rows = people.summary(common.read("people"))
    columns = {
        "K": rows.k,
        **{title(name): decimals(rows[name]) for name in ("pca", "pca_augmented", "best")},
        "gain": percent(rows.gain) + " (" + percent(rows.low) + " to " + percent(rows.high) + ")",
        "gain on the last eight people": percent(rows.gain_in_fold_0),
    }
    return pd.DataFrame(columns)


@table
def sharpness() -> pd.DataFrame:
    rows = common.read("sharpness").rename(columns={"mse": "MSE"})
    return shown(rows.assign(model=rows.model.map(title)))


@table
def finding() -> str:
    """The paper's page quotes the first two lines, through outputs/finding.md."""
    cells = joint.best_readings(common.read("joint")).groupby(["against_text", "table"])
    most, count = cells.cells_matched.max(), cells.cells.max()[False]
    held = common.read("claims").assign(holds=lambda rows: rows.verdict == "holds")
    held = held.groupby("faces").holds.sum()
    photos = unseen_photos().query("model == 'best' and k == 10")
    strangers = people.summary(common.read("people")).set_index("k").loc[10]
    return (
        "- The paper leaves some settings open. Of those that we tried, the best that keep to its "
        f"text give {most[False, 1]} of the {count[1]} network errors of Table 1, and "
        f"{most[False, 2]} of the {count[2]} of Table 2. "
        "Most of our errors are lower than its own.\n"
        f"- Of its five claims in words, {held['training']} hold on the faces that the models were "
        "fitted to, with a batch size that we chose because it gives the paper's ranking. On "
        f"unseen photos {held['unseen photos']} hold, and on unseen people "
        f"{held['unseen people']}.\n"
        "- Our own network, `best`, optimizes the code of each new image. At K=10 its error is "
        f"{photos.below_pca.mean():.0%} below PCA's on unseen photos, and {strangers.gain:.0%} "
        f"({strangers.low:.0%} to {strangers.high:.0%}) on unseen people."
    )


@table
def example() -> str:
    return f"```text\n{EXAMPLE.read_text(encoding='utf-8')}```"


def run_example() -> str:
    """What the README's command prints."""
    with TemporaryDirectory() as folder:
        load_wine(as_frame=True).frame.to_csv(Path(folder, "wine.csv"), index=False)
        command = [
            sys.executable,
            "-m",
            "pca2vae",
            "compare",
            "wine.csv",
            "--label",
            "target",
            "--out",
            "wine",
        ]
        said = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    return "".join(
        f"{textwrap.fill(line, 100, subsequent_indent='  ')}\n" for line in said.splitlines()
    )


@table
def paper() -> str:
    files = (Path(f"outputs/paper/table{number}.md") for number in (1, 2))
    return "".join(path.read_text(encoding="utf-8") for path in files).strip()


@table
def verdicts() -> pd.DataFrame:
    cells = common.read("verdicts").astype({"readings": "string", "side": "string"})
    cells = cells.fillna({"readings": "", "side": ""})
    interval = " (" + decimals(cells.low) + " to " + decimals(cells.high) + ")"
    verdict = cells.verdict.str.removesuffix(" a named reading")
    named = cells.readings.str.replace(" ", ", ").where(verdict.str.endswith("under"), cells.side)
    columns = {
        "table": cells.table,
        "model": cells.model.map(title),
        "K": cells.k,
        "paper": cells.paper_mse,
        "ours": decimals(cells.mse, 4) + interval.where(cells.model != "pca", ""),
        "readings that match": cells.readings_matched.astype(str)
        + " of "
        + cells.readings_tried.astype(str),
        "verdict": (verdict + ": " + named).str.removesuffix(": ").str.replace("under:", "under"),
    }
    return pd.DataFrame(columns)


@table
def claims() -> pd.DataFrame:
    rows = common.read("claims")
    wide = rows.pivot(index="claim", columns="faces", values="verdict")
    return wide.loc[rows.claim.unique(), rows.faces.unique()].reset_index()


@table
def holdout_mask() -> pd.DataFrame:
    rows = common.read("held_out").query("split == 'test' and k in (2, 10, 100)")
    parts = [
        over_seeds(own).assign(unseen=protocol)
        for protocol, own in rows.groupby("protocol", sort=False)
    ]
    return pd.concat(parts).set_index("unseen").reset_index()


@table
def linear() -> pd.DataFrame:
    worst = common.read("linear").groupby("k").max()
    columns = {
        "linear AE": decimals(worst.mse, 4),
        "PCA": decimals(worst.pca_mse, 4),
        "largest principal angle": decimals(worst.degrees, 2) + "°",
    }
    return pd.DataFrame(columns).rename_axis("K").reset_index()


@table
def generation() -> pd.DataFrame:
    rows = common.read("generation").sort_values("k", kind="stable")
    means = rows.groupby(["k", "sampler"], sort=False, dropna=False).mean(numeric_only=True)
    means = means.reset_index()
    names = {name: label for name, (label, _) in SAMPLERS.items()} | {"copies": "training faces"}
    columns = {
        "K": decimals(means.k, 0),
        "samples from": means.sampler.map(names),
        "precision": decimals(means.precision, 2),
        "recall": decimals(means.recall, 2),
        f"to nearest training face (unseen faces: {rows.real_nearest_train.iloc[0]:.3f})": decimals(
            means.nearest_train
        ),
        "Gaussian log-likelihood": decimals(means.log_likelihood, 0),
    }
    return pd.DataFrame(columns)


@table
def thesis() -> pd.DataFrame:
    rows = common.read("thesis")
    scores = " (" + decimals(rows.vae_f_score, 2) + " against " + decimals(rows.f_score, 2) + ")"
    wide = rows.assign(text=rows.verdict + scores).pivot(index="rival", columns="k", values="text")
    wide = wide.rename(index=lambda name: SAMPLERS[name][0], columns="K={}".format)
    return wide.rename_axis("the VAE beats").reset_index()


@table
def variants() -> pd.DataFrame:
    rows = unseen_photos()
    wide = over_seeds(rows).set_index("K").T.rename(columns="K={}".format)
    gain = rows[rows.model == "best"].groupby("k").below_pca.mean()
    wide.loc["**best, below the better PCA**"] = [f"**{share:.0%}**" for share in gain]
    return wide.rename_axis("model").reset_index()


@table
def misprints() -> pd.DataFrame:
    return pd.DataFrame([row for name in check.EXAMPLES for row in check.misprints(name)])


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        made = TABLES[match[2]]() if match[2] in TABLES else shown(benchmark(match[2]))
        if isinstance(made, pd.DataFrame):
            made = made.to_markdown(index=False, disable_numparse=True)
        if match[2] in TIMED:
            made += f"\n\nOn {pd.read_csv(f'outputs/benchmarks/{match[2]}.csv').hardware[0]}."
        return f"{match[1]}\n{made}\n\n{match[3]}"

    return BLOCK.sub(block, text)


if __name__ == "__main__":
    write_text(EXAMPLE, run_example())
    write_text(Path("outputs/finding.md"), f"{finding()}\n")
    for path in PAGES:
        write_text(path, filled(path.read_text(encoding="utf-8")))
