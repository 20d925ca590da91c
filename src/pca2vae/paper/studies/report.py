"""Draw every study's tables and figures from its fits' results. It needs no model and no faces."""

import json

from pca2vae.paper.studies import (
    common,
    generation,
    held_out,
    joint,
    learning_curve,
    linear,
    matched,
    people,
    readings,
    seeds,
    variants,
    verdicts,
)
from pca2vae.plots import style, sweep_figures

# Some of these read the tables of those before them.
STUDIES = [seeds, readings, held_out, verdicts, joint, matched]
STUDIES += [variants, people, learning_curve, generation, linear]


@style.styled()
def main() -> None:
    """Write the files of outputs/studies/."""
    for study in STUDIES:
        study.write()

    beta = common.read_fits("beta")
    beta["beta"] = [json.loads(settings)["beta"] for settings in beta.settings]
    summary = common.write_summary("beta", beta, ["beta"])
    common.write_figure("beta", sweep_figures.rate_distortion(summary, ["beta"]))


if __name__ == "__main__":
    main()
