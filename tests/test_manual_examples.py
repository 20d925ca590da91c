"""Each example of the manual runs, and each flag that it names exists.

A test takes its example from the page, so the two cannot drift apart. It makes small data under
the names that the example uses, and shortens the training.
"""

import json
import re
import shlex
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from known_tables import linear_table
from omegaconf import OmegaConf
from PIL import Image
from project import ROOT, run_here
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import pca2vae
from pca2vae.cli import COMMANDS, Parser
from pca2vae.comparison import links
from pca2vae.data import olivetti

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
GENERATED = re.compile(r"<!-- table: .*?<!-- end -->", re.DOTALL)  # docs/fill.py writes these
HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]+)|^ *```[^\n]*\n(?P<code>.*?)^ *```", re.DOTALL | re.MULTILINE
)


class Place(NamedTuple):
    """Where a fenced block stands. ``number`` counts the blocks under one heading."""

    page: str
    heading: str
    number: int = 1


def find_blocks(page, text):
    """The code of each fenced block that was written by hand, by its place."""
    blocks = {}
    counts = Counter()
    heading = ""
    for match in HEADING_OR_BLOCK.finditer(GENERATED.sub("", text)):
        if match["heading"]:
            heading = match["heading"]
        else:
            counts[heading] += 1
            blocks[Place(page, heading, counts[heading])] = match["code"]
    return blocks


BLOCKS = {
    place: code for page, text in PAGES.items() for place, code in find_blocks(page, text).items()
}


class Runner(NamedTuple):
    """A file that runs an example, and the text in it that does so."""

    file: str
    text: str


# Blocks that another test reads from the page and runs.
BLOCKS_RUN_ELSEWHERE = {
    Place("models.md", "Models"): Runner("tests/test_docs.py", "exec(FIRST_EXAMPLE,"),
    Place("models.md", "Add your own model"): Runner("tests/test_docs.py", "exec(NEW_MODEL_CODE,"),
    Place("pipelines.md", "Your own data"): Runner(
        "tests/test_wheel.py", "init, rest = INIT.split("
    ),
    Place("pipelines.md", "Your own model", 1): Runner("tests/test_wheel.py", "(MODEL_CODE)"),
    Place("pipelines.md", "Your own model", 2): Runner("tests/test_wheel.py", "(MODEL_SETTINGS)"),
    Place("pipelines.md", "Share the models"): Runner(
        "tests/test_dvc_commands.py", 'run_section(root, "Share the models")'
    ),
    Place("pipelines.md", "Change a setting"): Runner(
        "tests/test_dvc_commands.py", 'run_section(root, "Change a setting")'
    ),
    Place("pipelines.md", "Try three values, and keep one"): Runner(
        "tests/test_dvc_commands.py", 'run_section(root, "Try three values, and keep one")'
    ),
}

# Commands that install or take minutes. CI runs each as a step of .ci/run or of the Makefile.
COMMANDS_RUN_BY_CI = {
    "make": Runner(".ci/run", "make regression"),  # the same stages, forced
    "make test": Runner(".ci/run", "make test"),
    "dvc repro": Runner("Makefile", "dvc repro --force"),
    "python -m venv .venv": Runner("Makefile", "-m venv --clear .venv"),
    "source .venv/bin/activate": Runner("Makefile", "export PATH := $(CURDIR)/.venv/bin:"),
    "pip install -c constraints.txt -e .[dev]": Runner(
        "Makefile", "pip install --quiet -c constraints.txt -e '.[dev]'"
    ),
}

# No test can run this one. That its target exists is checked below.
NEEDS_A_GPU = {Place("performance.md", "CUDA graphs")}

RUN_HERE = set()  # `example` fills it

# What the tests add to each example: one short fit of each model, on one split.
BRIEF = {"epochs": 1, "seeds": 1, "holdout": 0.3}
BRIEF_FLAGS = [f"--{name}={value}" for name, value in BRIEF.items()]


def example(page, heading, number=1):
    """Give the decorated test this block as its argument ``code``, and count the block as run."""
    place = Place(page, heading, number)
    RUN_HERE.add(place)
    return pytest.mark.parametrize("code", [place], indirect=True, ids=[page])


@pytest.fixture
def code(request, tmp_path, monkeypatch, blank_figures):
    """The block's text. The test runs in an empty folder, where `compare` is brief."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(pca2vae), "compare", partial(pca2vae.compare, **BRIEF))
    return BLOCKS[request.param]


@pytest.fixture
def shell(cli):
    """Run a block's commands in this process, and return what each of `pca2vae` printed.

    ``extra`` are more arguments for `compare` or for a job, which make it quicker still.
    """

    def run(code, *extra):
        outputs = []
        for line in code.splitlines():
            match shlex.split(line, comments=True):
                case ["pca2vae" | ".venv/bin/pca2vae", command, *arguments]:
                    if command == "compare":
                        arguments += [*BRIEF_FLAGS, *extra]
                    result = cli(command, *arguments)
                    assert result.error is None
                    outputs.append(result.out)
                case ["python", "-m", "pca2vae.job", *overrides]:
                    run_here("job", *overrides, "epochs=1", *extra)
                case ["python", "-c", source]:
                    exec(source, {})
                case words:
                    assert " ".join(words) in COMMANDS_RUN_BY_CI, f"nothing runs {line}"
        return outputs

    return run


def execute(code, **variables):
    """Run Python code that starts with these variables, and return those that it ends with."""
    exec(code, variables)
    return variables


@pytest.fixture
def frame(rng):
    """Five columns of rank 2, around 10."""
    values = 10 + linear_table(rng, rows=120, columns=5, rank=2)
    return pd.DataFrame(values, columns=["a", "b", "c", "d", "e"])


@pytest.fixture
def wines():
    return load_wine(as_frame=True).frame


def read_verdict(folder):
    return json.loads(Path(folder, "verdict.json").read_text(encoding="utf-8"))


def root_mean_square(differences):
    return np.sqrt(np.mean(np.square(np.asarray(differences))))


# The README


@example("README.md", "pca2vae")
def test_the_first_commands_work_through_the_vae(code, shell):
    (steps,) = shell(code)
    assert "5.6" in steps
    assert "KL" in steps


@example("README.md", "Your own data")
def test_compare_finds_the_rank_and_writes_a_model_and_a_report(code, shell, frame):
    frame.to_csv("data.csv", index=False)
    shell(code)
    assert read_verdict("results")["k"] == 2
    assert pca2vae.load("results/model.safetensors").n_components == 2
    assert "data.csv" in Path("results/report.html").read_text(encoding="utf-8")


@example("README.md", "Installing")
def test_ci_takes_each_step_of_the_installation(code, shell):
    assert shell(code) == []


# Your own data


@example("your-data.md", "A table")
def test_the_run_on_the_wines_writes_each_file_that_the_page_lists(code, shell):
    (output,) = shell(code)
    assert output.startswith("Read 178 rows and 13 columns")
    _, after_header = PAGES["your-data.md"].split("| in the folder |")
    rows, _ = after_header.split("\n\n", maxsplit=1)
    first_cells = "".join(row.split("|")[1] for row in rows.splitlines())
    listed = set(re.findall(r"`([\w.]+)/?`", first_cells))
    assert "report.html" in listed
    assert listed <= {path.name for path in Path("wine").iterdir()}


@example("your-data.md", "From Python")
def test_the_wines_are_encoded_and_the_result_is_saved(code, wines):
    wines.to_csv("wine.csv", index=False)
    variables = execute(code)
    k = variables["result"].k
    assert variables["codes"].shape == (178, k)
    assert read_verdict("results")["k"] == k


def write_photos(folder, count, rng):
    """Grey images of mixed sizes."""
    Path(folder).mkdir()
    for number in range(count):
        pixels = rng.integers(256, size=(8, 8 + number), dtype=np.uint8)
        Image.fromarray(pixels).save(f"{folder}/photo-{number}.jpg")


@example("your-data.md", "Images")
def test_photos_are_compared_reconstructed_and_sampled(code, shell, rng):
    write_photos("photos", 18, rng)
    write_photos("new-photos", 2, rng)
    shell(code, "--models=pca,vae")
    rebuilt = {path.name for path in Path("rebuilt").iterdir()}
    assert rebuilt == {"photo-0.png", "photo-1.png", "errors.csv"}
    with Image.open("rebuilt/photo-0.png") as image:
        assert image.size == (64, 64)
    assert len(list(Path("samples").glob("*.png"))) == 16


@example("your-data.md", "Sequences and graphs")
def test_sequences_get_the_recurrent_model_and_links_are_predicted(code, shell, rng, monkeypatch):
    waves = np.sin(np.arange(3)[:, None] + rng.uniform(0, 6, (20, 1, 2)))  # (rows, steps, channels)
    np.savez("motions.npz", X=waves, other=waves)
    # Each paper cites the next two, and its features are its place on a circle.
    names = np.array([f"paper {number}" for number in range(30)])
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    papers = pd.DataFrame({"name": names, "x": np.cos(angles), "y": np.sin(angles)})
    papers.to_csv("papers.csv", index=False)
    cited = np.concatenate([np.roll(names, -1), np.roll(names, -2)])
    pd.DataFrame({"source": np.tile(names, 2), "target": cited}).to_csv(
        "citations.csv", index=False
    )
    monkeypatch.setattr(links, "_fit", partial(links._fit, epochs=3))

    shell(code)
    assert set(pd.read_csv("motions/results.csv").model) == {"pca", "ae", "best", "recurrent"}
    assert min(read_verdict("citations")["auc"].values()) > 0.8


# Using a model


@example("using-a-model.md", "From the command line")
def test_a_saved_model_encodes_reconstructs_and_samples(code, shell, frame):
    result = pca2vae.compare(frame, models="pca", verdict_only=True)
    Path("results").mkdir()
    result.pipeline["model"].save("results/model.safetensors")
    new = frame.head(20)
    new[["e", "d", "c", "b", "a"]].to_csv("new.csv", index=False)

    _, _, samples = shell(code)
    assert list(pd.read_csv("codes.csv").columns) == ["name", "z1", "z2"]
    assert root_mean_square(pd.read_csv("rebuilt.csv")[new.columns] - new) < 0.4  # the noise is 0.3
    assert len(samples.splitlines()) == 1 + 5


@pytest.fixture
def labelled(frame):
    """The species is the sign of the second principal component."""
    second = PCA(2).fit_transform(scale(frame))[:, 1]
    return frame.assign(species=np.where(second > 0, "this", "that"))


@example("using-a-model.md", "From Python")
def test_the_pipeline_works_in_the_datas_units_and_survives_saving(code, frame, labelled):
    variables = execute(code, frame=labelled)
    assert root_mean_square(variables["rebuilt"] - frame) < 0.4  # the noise is 0.3
    np.testing.assert_allclose(variables["same"].transform(frame), variables["codes"])


@example("using-a-model.md", "Fitting it again")
def test_the_pipeline_is_cross_validated_and_searched(code, labelled):
    result = pca2vae.compare(labelled, label="species", models="pca", verdict_only=True)
    variables = execute(code, result=result, frame=labelled)
    assert variables["scores"].mean() > 0.8
    assert variables["search"].best_params_ == {"reduce__model__n_components": 2}


# Missing values


def with_gaps(table, column):
    """The table with every tenth value of a column missing."""
    return table.assign(**{column: table[column].mask(table.index % 10 == 5)})


@example("missing-values.md", "Missing values")
def test_impute_fills_from_the_other_columns_and_from_time(code, shell, frame, rng):
    with_gaps(frame, "b").to_csv("planets.csv", index=False)
    hours = np.arange(60)
    series = pd.DataFrame({"hour": hours, "dust": np.sin(hours / 4), "wind": rng.normal(size=60)})
    with_gaps(series, "dust").to_csv("pollution.csv", index=False)

    shell(code)
    errors = (pd.read_csv("filled.csv").b - frame.b)[5::10]
    assert root_mean_square(errors) < 0.7 * frame.b.std()
    assert root_mean_square((pd.read_csv("hourly.csv").dust - series.dust)[5::10]) < 0.1


@example("missing-values.md", "From Python")
def test_the_imputer_fills_a_frame_and_reports_its_error(code, frame):
    variables = execute(code, frame=with_gaps(frame, "b"))
    errors = (variables["filled"].b - frame.b)[5::10]
    assert root_mean_square(errors) < 0.7 * frame.b.std()
    report = variables["imputer"].report_
    assert list(report.columns) == ["column", "filled", "expected_error", "error_of_mean"]
    assert list(report.filled) == [0, 12, 0, 0, 0]


# Outliers


def with_typo(table):
    """The table with a decimal point misplaced in column c of the row at position 3."""
    changed = table.copy()
    changed.loc[table.index[3], "c"] *= 10
    return changed


@example("outliers.md", "Outliers")
def test_outliers_finds_a_typo_with_and_without_a_history(code, shell, frame):
    with_typo(frame).to_csv("diamonds.csv", index=False)
    frame.head(110).to_csv("history.csv", index=False)
    with_typo(frame.tail(10)).to_csv("week.csv", index=False)

    shell(code)
    scores = pd.read_csv("scores.csv")
    assert scores.score.idxmax() == 3
    assert scores.column[3] == "c"
    assert list(np.flatnonzero(pd.read_csv("flags.csv").flag)) == [3]


@example("outliers.md", "From Python")
def test_the_detector_finds_a_typo_and_survives_saving(code, frame):
    week = with_typo(frame.tail(10))
    variables = execute(code, history=frame.head(110), week=week)
    assert list(np.flatnonzero(variables["flags"] == -1)) == [3]
    assert variables["cells"].column.iloc[3] == "c"
    saved = pca2vae.load("detector.safetensors")
    np.testing.assert_allclose(saved.score_samples(week), variables["scores"])


# Jobs


@pytest.fixture
def random_faces(rng, monkeypatch):
    """Random pixels stand in for ten photos each of two people, so that nothing is downloaded."""
    pixels = rng.integers(256, size=(20, 64, 64), dtype=np.uint8)
    monkeypatch.setattr(olivetti, "fetch", lambda mat: pixels)


@example("pipelines.md", "One job, or a sweep")
@pytest.mark.usefixtures("random_faces")
def test_a_job_and_a_sweep_run_and_are_collected(code, shell):
    shell(code, "data.size=[4,4]")
    sweep = pd.read_csv("outputs/jobs/mine/results.csv").query("split == 'test'")
    assert len(sweep) == 3 * 2  # values of beta, and seeds
    assert {"mse_mean", "mse_std", "ci_low", "ci_high"} <= set(sweep.columns)
    assert Path("outputs/jobs/mine/summary.tex").exists()
    assert Path("outputs/jobs/mine/rate_distortion.png").exists()
    (job,) = Path("outputs/jobs").glob("2*/models/vae-k10-seed0.safetensors")
    assert pca2vae.load(job).beta == 4


@example("pipelines.md", "Search")
@pytest.mark.usefixtures("random_faces")
def test_a_search_minimizes_the_error_on_validation_rows(code, shell):
    shell(code, "data.size=[4,4]", "model.hidden=[4]")
    (search,) = Path("outputs/jobs").iterdir()
    trials = pd.concat(map(pd.read_csv, search.glob("*/results.csv")))
    assert trials.groupby("split").rows.unique().to_dict() == {
        "train": [12],
        "validation": [4],
        "test": [4],
    }
    errors = trials.query("split == 'validation'").mse
    assert errors.nunique() == 10
    assert OmegaConf.load(search / "optimization_results.yaml").best_value == errors.min()


@example("disentanglement.md", "What β is for")
@pytest.mark.filterwarnings("ignore:.*posterior has collapsed")
def test_the_sweep_over_beta_gives_the_gaps_and_the_traversals(code, shell):
    Path("examples").symlink_to(ROOT / "examples")
    shell(code, "data.rows=10", "data.side=3", "seed=0", "workers=1")
    summary = pd.read_csv("outputs/disentanglement/summary.csv").query("split == 'test'")
    assert list(summary.model) == ["pca", "vae", "vae", "vae", "tcvae", "tcvae"]
    assert summary.mig_mean.between(0, 1).all()
    assert Path("outputs/disentanglement/traversals.png").exists()


def commands_in_prose(page, start):
    """The commands that begin with ``start`` and stand within a page's sentences or tables."""
    return sorted(set(re.findall(f"`({start}[^`\\n]*)`", PAGES[page])))


@pytest.mark.usefixtures("random_faces")
@pytest.mark.parametrize("command", commands_in_prose("paper-to-code.md", "python -m pca2vae.job"))
def test_each_job_beside_the_paper_fits_the_model_that_it_names(
    command, shell, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shell(command, "data.size=[8,8]")
    (results,) = Path("outputs/jobs").glob("*/results.csv")
    assert set(pd.read_csv(results).model) == set(re.findall(r" model=(\w+)", command))


@pytest.mark.parametrize("command", commands_in_prose("paper-to-code.md", "pca2vae explain "))
def test_each_explanation_beside_the_paper_prints_formulas(command, shell):
    (output,) = shell(command)
    assert " = " in output


# The manual as a whole


def test_every_block_is_run_here_or_elsewhere():
    assert set(BLOCKS) == RUN_HERE | set(BLOCKS_RUN_ELSEWHERE) | NEEDS_A_GPU


@pytest.mark.parametrize("runner", [*BLOCKS_RUN_ELSEWHERE.values(), *COMMANDS_RUN_BY_CI.values()])
def test_a_file_that_is_said_to_run_an_example_still_does(runner):
    assert runner.text in (ROOT / runner.file).read_text(encoding="utf-8")


def test_a_command_that_nothing_runs_is_reported(shell):
    with pytest.raises(AssertionError, match="nothing runs make studies"):
        shell("make studies")


def test_every_target_of_make_that_the_manual_names_exists():
    named = set(re.findall(r"(?:`|```sh\n)make ([a-z-]+)", "".join(PAGES.values())))
    makefile = (ROOT / "Makefile").read_text(encoding="utf-8")
    assert "bench-gpu" in named
    assert named <= set(re.findall(r"^([\w-]+):", makefile, re.MULTILINE))


def test_blocks_are_numbered_under_their_headings_and_generated_ones_are_skipped():
    text = "\n".join(
        [
            "# Title",
            "```sh\n# a comment\nfirst\n```",
            "<!-- table: example -->\n```text\noutput\n```\n<!-- end -->",
            "```\nsecond\n```",
        ]
    )
    assert find_blocks("page.md", text) == {
        Place("page.md", "Title", 1): "# a comment\nfirst\n",
        Place("page.md", "Title", 2): "second\n",
    }


FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
FLAGS_OF_DVC = {"--all", "--config-dir"}


def flags_of(command):
    parser = Parser()
    COMMANDS[command].add_arguments(parser)
    return {flag for action in parser._actions for flag in action.option_strings}


@pytest.mark.parametrize("page", PAGES)
def test_every_flag_in_the_prose_exists(page):
    prose = HEADING_OR_BLOCK.sub(lambda match: match["heading"] or "", PAGES[page])
    known = set().union(*map(flags_of, COMMANDS))
    if page == "pipelines.md":
        known |= FLAGS_OF_DVC
    assert set(FLAG.findall(prose)) - known == set()
