"""Fill the tables of the README and docs/ from the files in outputs/.

A table stands between ``<!-- table: NAME -->`` and ``<!-- end -->``. It is made by the function of
that name below. If there is none, it is outputs/benchmarks/NAME.csv, to three significant digits.

``python docs/fill.py PAGE...`` fills only those pages, and does not run the example of `compare`.
"""

import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

import pca2vae
from pca2vae.paper.examples import check
from pca2vae.paper.studies import common, joint, matched, people, rule
from pca2vae.paper.studies import held_out as held_out_study
from pca2vae.paper.studies import variants as variants_study
from pca2vae.paper.studies.generation_figures import SAMPLER_STYLES
from pca2vae.plots.names import title
from pca2vae.plots.tables import over_seeds
from pca2vae.support.files import write_text

PAGES = [Path("README.md"), *Path("docs").glob("*.md")]
EXAMPLE = Path("outputs/example.txt")
FINDING = Path("outputs/finding.md")
BLOCK = re.compile(r"<!-- table: (?P<name>[\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
LINE_WIDTH = 100
# The page names these methods once, at its top, or they serve only the package itself.
UNLISTED_METHODS = {"fit", "transform", "inverse_transform", "score", "sample", "save"}
UNLISTED_METHODS |= {"check", "batch_sizes", "count_epochs", "output"}
OWN_INTERFACE = (pca2vae.Comparison, pca2vae.GraphAutoencoder)  # in which they mean something else

VERDICTS = {
    "network": "a network is worth it",
    "pca": "PCA is enough",
    "undecided": "undecided",
    "none": "do not reduce",
}
# The studies' names for settings, as the manual puts them.
SETTINGS_IN_WORDS = {
    "batch_32": "batches of 32",
    "batch_64": "batches of 64",
    "no_norm": "no BatchNorm",
    "batch_size=64": "batches of 64",
    "batch_norm=before": "BatchNorm before the ReLU",
    "batch_norm=after": "BatchNorm after the ReLU",
    "code_activation=relu": "a ReLU on the code",
    "dropout=0.1": "a dropout of 0.1",
    "learning_rate=0.003": "a learning rate of 0.003",
    "reduction=sum": "the VAE's squared error summed",
    "reduction=half_sum": "the VAE's squared error halved",
}
TIMED_BENCHMARKS = ["make", "fit", "comparisons", "gaps", "reading"]
MANY_ROWS = 500  # a curve is harder to learn from few rows, so small sets are counted apart

TableMaker = Callable[[], pd.DataFrame | str]
TABLES: dict[str, TableMaker] = {}


def table(function: TableMaker) -> TableMaker:
    """Register a function as the maker of the table that has its name."""
    TABLES[function.__name__] = function
    return function


# Formatting


def decimals(values: pd.Series, places: int = 3) -> pd.Series:
    """Numbers as text with so many decimal places. A missing value becomes empty text."""
    return values.map(lambda value: f"{value:,.{places}f}", na_action="ignore").fillna("")


def percent(values: pd.Series) -> pd.Series:
    """Shares as whole percentages. A missing value becomes empty text."""
    return values.map(lambda value: f"{value:.0%}", na_action="ignore").fillna("")


def as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """A table as text, with three significant digits, and "yes" and "no" for booleans."""
    return rows.astype(object).map(_value_as_text, na_action="ignore").fillna("")


def _value_as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        needs_no_decimals = abs(round(value, 1)) >= 100 or value.is_integer()
        return f"{value:,.0f}" if needs_no_decimals else f"{value:#.3g}"
    return str(value)


def k_heading(k: int) -> str:
    """The heading of a column that holds the results at one K."""
    return f"K={k}"


# The benchmarks


def benchmark_path(name: str) -> Path:
    """The CSV file that a benchmark wrote."""
    return Path("outputs/benchmarks") / f"{name}.csv"


def read_benchmark(name: str) -> pd.DataFrame:
    """A benchmark's results, without the column that names the machine."""
    return pd.read_csv(benchmark_path(name)).drop(columns="hardware", errors="ignore")


@table
def hardware() -> str:
    """The machine on which the timings were taken, or each of them if there were several."""
    machines = {pd.read_csv(benchmark_path(name)).hardware.iloc[0] for name in TIMED_BENCHMARKS}
    return f"Measured on {'; and on '.join(sorted(machines))}."


@table
def gaps() -> pd.DataFrame:
    """The time and the memory of `outliers` and `impute`."""
    return as_text(read_benchmark("gaps")[["command", "table", "seconds", "peak, GB"]])


@table
def reading() -> pd.DataFrame:
    """The time to read the largest table in each format."""
    rows = read_benchmark("reading")
    return as_text(rows[rows.rows == rows.rows.max()])


@table
def known_answers() -> pd.DataFrame:
    """How often each verdict was given on each family of synthetic data."""
    rows = read_benchmark("known_answers")
    size = np.where(rows.rows >= MANY_ROWS, f", {MANY_ROWS} rows or more", ", fewer rows")
    rows["family"] = rows.family.str.split(",").str[0]  # "noise, skewed" counts as noise
    rows["data"] = rows.family + np.where(rows.family == "curved", size, "")

    counts = pd.crosstab(rows.data, rows.verdict).reindex(columns=list(VERDICTS), fill_value=0)
    summary = counts.rename(columns=VERDICTS)
    summary.insert(0, "sets", counts.sum(axis=1))
    k_is_rank = (rows.k == rows["rank"]).groupby(rows.data).sum()
    summary["K is right"] = k_is_rank.where(counts.index.str.startswith("linear"))

    # The families keep the order that they have in the benchmark.
    families = list(rows.family.unique())
    family_of = dict(zip(rows.data, rows.family, strict=True))
    order = sorted(summary.index, key=lambda data: families.index(family_of[data]))
    return as_text(summary.loc[order].reset_index())


@table
def advice() -> pd.DataFrame:
    """The advice on real tables, and the score of a prediction before and after following it."""
    rows = read_benchmark("advice")
    return as_text(rows.assign(verdict=rows.verdict.map(VERDICTS)))


@table
def samples() -> pd.DataFrame:
    """How far samples lie from the real rows."""
    rows = read_benchmark("samples")
    columns = {
        "table": rows.table,
        "a standard deviation, at worst": decimals(100 * rows["standard deviation"], 1) + "%",
        "a level's share, at worst": decimals(100 * rows.share, 2) + " points",
        "a rank correlation, on average": decimals(rows["rank correlation"]),
    }
    return pd.DataFrame(columns)


@table
def bayesian() -> pd.DataFrame:
    """The AUC of each outlier score of the Bayesian autoencoder, over the digits."""
    return _auc_summary(read_benchmark("bayesian").drop(columns="digit"), heading="score")


@table
def graph() -> pd.DataFrame:
    """The AUC of each model at predicting links, over the seeds."""
    return _auc_summary(read_benchmark("graph").drop(columns="seed"), heading="model")


def _auc_summary(aucs: pd.DataFrame, heading: str) -> pd.DataFrame:
    """A row for each column of ``aucs``, with its mean and its lowest value."""
    summary = pd.DataFrame({"mean AUC": aucs.mean(), "lowest": aucs.min()})
    return as_text(summary.rename_axis(heading).reset_index())


@table
def imputer_numbers() -> pd.DataFrame:
    """Each imputer's error, as a geometric mean over the tables."""
    return as_text(read_benchmark("imputer_numbers").drop(columns="table").tail(1))


@table
def imputer_time() -> pd.DataFrame:
    """The imputer's error over that of rounded interpolation, in its best and worst column."""
    errors = read_benchmark("imputer_time").set_index(["method", "hidden"])
    ratios = errors.loc["Imputer"] / errors.loc["the same, rounded at random"]
    summary = pd.DataFrame({"best column": ratios.min(axis=1), "worst": ratios.max(axis=1)})
    return as_text(summary.reset_index())


# The paper and the studies


@table
def paper() -> str:
    """Tables 1 and 2, as the paper's pipeline wrote them."""
    paths = [Path(f"outputs/paper/table{number}.md") for number in (1, 2)]
    return "".join(path.read_text(encoding="utf-8") for path in paths).strip()


@table
def finding() -> str:
    """The audit in three lines. The paper's page quotes the first two, from outputs/finding.md."""
    return "\n".join([_finding_on_errors(), _finding_on_claims(), _finding_on_best()])


def _finding_on_errors() -> str:
    cells = common.read_table("verdicts").query("model != 'pca'")
    by_default = (cells.verdict == rule.REPRODUCED).sum()
    winners = joint.best_readings(common.read_table("joint"))
    counts = winners[~winners.against_text].groupby("table")[["cells_matched", "cells"]].max()
    table_1 = counts.loc[1]
    table_2 = counts.loc[2]
    return (
        f"- The paper prints {len(cells)} errors for its two networks. We reproduce {by_default}, "
        "and most of ours are lower. It does not state all its training settings, so we "
        f"tried others: the closest give {table_1.cells_matched} of the {table_1.cells} errors in "
        f"its Table 1, and {table_2.cells_matched} of the {table_2.cells} in its Table 2."
    )


def _finding_on_claims() -> str:
    rows = common.read_table("claims")
    counts = pd.crosstab(rows.faces, rows.verdict)
    return (
        f"- The paper makes {rows.claim.nunique()} claims, such as that PCA always has the largest "
        f"error. On the photos that the models were trained on, {counts.holds['training']} hold, "
        "with the batch size chosen in their favour. On new photos of the same people, "
        f"{_describe_counts(counts.loc['unseen photos'])}. On new people, "
        f"{_describe_counts(counts.loc['unseen people'])}."
    )


def _describe_counts(counts: pd.Series) -> str:
    plurals = {"holds": "hold", "fails": "fail", "undecided": "are too close to call"}
    singulars = {"holds": "holds", "fails": "fails", "undecided": "is too close to call"}
    phrases = [
        f"{counts[verdict]} {(singulars if counts[verdict] == 1 else plurals)[verdict]}"
        for verdict in plurals
        if counts[verdict]
    ]
    return " and ".join(phrases)


def _finding_on_best() -> str:
    on_photos = variants_study.gains_of_best(variants_study.held_out_errors())[10]
    on_people = people.gains_over_pca(common.read_table("people")).set_index("k").loc[10]
    return (
        "- A network of our own design, `best`, does beat PCA on new photos, even PCA that also "
        "trains on moved copies of the photos: at K=10 its error is "
        f"{on_photos:.0%} lower. On new people, with other settings, it is only "
        f"{on_people.gain:.0%} lower (95% interval: {on_people.low:.0%} to {on_people.high:.0%}). "
        "The likely reason is that there are too few people to learn from."
    )


@table
def verdicts() -> pd.DataFrame:
    """Each error that the paper prints for a network, with ours, and whether they match."""
    cells = common.read_table("verdicts").query("model != 'pca'")
    interval = " (" + decimals(cells.low) + " to " + decimals(cells.high) + ")"
    columns = {
        "table": cells.table,
        "model": cells.model.map(title),
        "K": cells.k,
        "paper": cells.paper_mse,
        "ours": decimals(cells.mse, 4) + interval,
        "reproduced?": cells.apply(_describe_verdict, axis=1),
    }
    return pd.DataFrame(columns)


def _describe_verdict(cell: pd.Series) -> str:
    if cell.verdict == rule.REPRODUCED:
        return "yes"
    if cell.verdict == rule.NOT_REPRODUCED:
        return f"no: {cell.side}" if pd.notna(cell.side) else "no"
    return "only with " + " or ".join(_in_words(cell.readings))


def _in_words(settings: str) -> list[str]:
    """Each of the settings, which have spaces between them, as a phrase."""
    return [SETTINGS_IN_WORDS.get(setting, f"`{setting}`") for setting in settings.split()]


def _out_of(counts: pd.Series, totals: pd.Series) -> pd.Series:
    return counts.astype(str) + " of " + totals.astype(str)


@table
def closest_settings() -> pd.DataFrame:
    """The settings that match the most errors of each table."""
    winners = joint.best_readings(common.read_table("joint"))
    winners = winners.drop_duplicates(["table", "against_text"])
    columns = {
        "table": winners.table,
        "closest settings": winners.reading.map(_in_words).str.join(", "),
        "epochs run": percent(winners.share),
        "contradicts the paper": winners.against_text.map({True: "yes", False: "no"}),
        "errors matched": _out_of(winners.cells_matched, winners.cells),
        "largest miss": decimals(winners.largest_ratio, 1) + " times",
    }
    return pd.DataFrame(columns)


@table
def controls() -> pd.DataFrame:
    """Whether the VAE still beats the AE when both are trained alike."""
    return matched.claim_verdicts(matched.read_fits())


@table
def claims() -> pd.DataFrame:
    """The verdict on each of the paper's claims, on each set of faces."""
    rows = common.read_table("claims")
    grid = rows.pivot(index="claim", columns="faces", values="verdict")
    return grid.loc[rows.claim.unique(), rows.faces.unique()].reset_index()


@table
def held_out() -> pd.DataFrame:
    """The error of the paper's models on unseen people."""
    fits = common.read_fits("held_out").query("protocol == 'people' and k in (2, 10, 100)")
    return _by_model(held_out_study.with_mean_baseline(fits).query("split == 'test'"), "people")


@table
def variants() -> pd.DataFrame:
    """Every model's error on unseen photos."""
    return _by_model(variants_study.held_out_errors(), "photos")


def _by_model(fits: pd.DataFrame, unseen: str) -> pd.DataFrame:
    errors = over_seeds(fits).set_index("K").T.rename(columns=k_heading)
    return errors.rename_axis(f"unseen {unseen}").reset_index()


@table
def best() -> pd.DataFrame:
    """The error of `best` with rounded or unrefined codes, and that of the nearest face."""
    rows = common.read_table("best").query("method != 'best'")
    errors = rows.pivot_table(values="mse", index="method", columns="k", sort=False)
    errors = errors.rename(columns=k_heading).apply(decimals)
    return errors.rename_axis("unseen photos, from").reset_index()


@table
def unseen_people() -> pd.DataFrame:
    """The gain of `best` over the better PCA, with every person held out once."""
    rows = people.gains_over_pca(common.read_table("people"))
    errors = {title(model): decimals(rows[model]) for model in ("pca", "pca_augmented", "best")}
    columns = {
        "K": rows.k,
        **errors,
        "gain": percent(rows.gain) + " (" + percent(rows.low) + " to " + percent(rows.high) + ")",
        "gain on the last eight people": percent(rows.gain_in_fold_0),
    }
    return pd.DataFrame(columns)


@table
def sharpness() -> pd.DataFrame:
    """The error and the sharpness of each model's reconstructions."""
    rows = common.read_table("sharpness").rename(columns={"mse": "MSE"})
    return as_text(rows.assign(model=rows.model.map(title)))


@table
def linear() -> pd.DataFrame:
    """How close a linear autoencoder comes to PCA at each K."""
    largest = common.read_table("linear").groupby("k").max()
    columns = {
        "linear AE": decimals(largest.mse, 4),
        "PCA": decimals(largest.pca_mse, 4),
        "largest principal angle": decimals(largest.degrees, 2) + "°",
    }
    return pd.DataFrame(columns).rename_axis("K").reset_index()


@table
def generation() -> pd.DataFrame:
    """The scores of each sampler at K=10, averaged over the seeds."""
    rows = common.read_table("generation").query("k == 10 or sampler == 'copies'")
    means = rows.groupby("sampler", sort=False).mean(numeric_only=True).reset_index()
    labels = {sampler: style.label for sampler, style in SAMPLER_STYLES.items()}
    labels["copies"] = "training faces"
    of_unseen_faces = rows.real_nearest_train.iloc[0]
    nearest_heading = f"to nearest training face (unseen faces: {of_unseen_faces:.3f})"
    columns = {
        "samples from": means.sampler.map(labels),
        "precision": decimals(means.precision, 2),
        "recall": decimals(means.recall, 2),
        nearest_heading: decimals(means.nearest_train),
        "Gaussian log-likelihood": decimals(means.log_likelihood, 0),
    }
    return pd.DataFrame(columns)


@table
def thesis() -> pd.DataFrame:
    """Whether the VAE's samples have a higher F-score than each baseline's."""
    rows = common.read_table("thesis")
    scores = " (" + decimals(rows.vae_f_score, 2) + " against " + decimals(rows.f_score, 2) + ")"
    grid = rows.assign(text=rows.verdict + scores).pivot(index="rival", columns="k", values="text")
    grid = grid.rename(index=lambda sampler: SAMPLER_STYLES[sampler].label, columns=k_heading)
    return grid.rename_axis("the VAE beats").reset_index()


@table
def disentanglement() -> pd.DataFrame:
    """The mutual information gap of each seed, and the means of the other scores."""
    fits = pd.read_csv("outputs/disentanglement/results.csv").query("split == 'test'")
    models = fits.model.replace("tcvae", "β-TCVAE").map(title)
    groups = fits.groupby([models, decimals(fits["model.beta"], 0).rename("β")], sort=False)
    columns = {
        "mean gap": decimals(groups.mig.mean(), 2),
        "gap of each seed": groups.mig.agg(lambda gaps: ", ".join(decimals(gaps, 2))),
        "MSE": decimals(groups.mse.mean()),
        "active numbers": decimals(groups.active_units.mean(), 1),
    }
    return pd.DataFrame(columns).reset_index()


@table
def misprints() -> pd.DataFrame:
    """The misprints in the paper's four worked examples."""
    return pd.DataFrame([row for name in check.EXAMPLES for row in check.misprints(name)])


# The example of `compare`


@table
def example() -> str:
    """What `compare` printed on the wines when `make docs` last ran it."""
    return f"```text\n{EXAMPLE.read_text(encoding='utf-8')}```"


def run_example() -> str:
    """Run `compare` on the wines, and return its verdict with long lines wrapped."""
    arguments = ["compare", "wine.csv", "--label", "target", "--out", "wine"]
    with TemporaryDirectory() as folder:
        load_wine(as_frame=True).frame.to_csv(Path(folder, "wine.csv"), index=False)
        command = [sys.executable, "-m", "pca2vae", *arguments]
        output = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    verdict, _, _ = output.partition("\nwine/model.safetensors")
    lines = [
        textwrap.fill(line, LINE_WIDTH, subsequent_indent="  ") for line in verdict.splitlines()
    ]
    return "".join(f"{line}\n" for line in lines)


# The Python reference


@table
def reference() -> str:
    """A section for each public name, with its arguments and its docstring."""
    sections = []
    for name in sorted(pca2vae.__all__, key=str.lower):
        exported = getattr(pca2vae, name)
        parts = [f"## `{name}`", _as_code(_call_of(name, exported)), _as_markdown(exported)]
        if inspect.isclass(exported):
            parts += _methods_of(exported)
        sections.append("\n\n".join(part for part in parts if part))
    return "\n\n".join(sections)


def _call_of(name: str, exported: Any) -> str:
    """The name with its arguments and their defaults. Empty for a class that users never call.

    A network lists only those in which it differs from its parent.
    """
    if exported in (pca2vae.UserError, pca2vae.Comparison):
        return ""
    signature = inspect.signature(exported)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    call = f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"
    ancestors = exported.__mro__[1:] if inspect.isclass(exported) else ()
    if pca2vae.NeuralModel in ancestors:
        parent = next(other for other in ancestors if other.__name__ in pca2vae.__all__)
        inherited = parent().get_params().items()
        own = [str(p) for p in parameters if (p.name, p.default) not in inherited]
        call = f"{name}({', '.join(own)}, **{parent.__name__})"
    return textwrap.fill(call, LINE_WIDTH, subsequent_indent="    ")


def _as_code(text: str) -> str:
    return f"```text\n{text}\n```" if text else ""


def _as_markdown(documented: object) -> str:
    """A docstring, in which the lines that describe arguments become a list."""
    text = (inspect.getdoc(documented) or "").replace("``", "`")
    return re.sub(r"^((?:[a-z_]+, )*[a-z_]+): ", r"- `\1`: ", text, flags=re.MULTILINE)


def _methods_of(exported: type) -> list[str]:
    """The first paragraph on each public method that the class itself defines."""
    unlisted = set() if exported in OWN_INTERFACE else set(UNLISTED_METHODS)
    if issubclass(exported, pca2vae.NeuralModel) and exported is not pca2vae.NeuralModel:
        unlisted |= {*dir(pca2vae.NeuralModel)} - {"fit", "transform"}
    paragraphs = []
    for name, method in vars(exported).items():
        if inspect.isfunction(method) and not name.startswith("_") and name not in unlisted:
            summary, _, _ = _as_markdown(method).partition("\n\n")
            paragraphs.append(f"**`.{name}`** {summary}")
    return paragraphs


# Filling the pages


def render(name: str) -> str:
    """The table of this name as Markdown."""
    content = TABLES[name]() if name in TABLES else as_text(read_benchmark(name))
    if isinstance(content, pd.DataFrame):
        content = content.to_markdown(index=False, disable_numparse=True)
    return content


def filled(text: str) -> str:
    """A page's text with each of its tables made afresh."""
    return BLOCK.sub(_filled_block, text)


def _filled_block(block: re.Match[str]) -> str:
    name = block["name"]
    return f"<!-- table: {name} -->\n\n{render(name)}\n\n<!-- end -->"


def main() -> None:
    """Fill the pages that the command line names. With none, run the example and fill them all."""
    named_pages = [Path(argument) for argument in sys.argv[1:]]
    if not named_pages:
        write_text(EXAMPLE, run_example())
        write_text(FINDING, f"{finding()}\n")
    for path in named_pages or PAGES:
        write_text(path, filled(path.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
