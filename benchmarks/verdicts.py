"""Check the verdict on generated tables whose right answer is known."""

import os
from collections.abc import Iterator

import generated
from measuring import Row, in_parallel, run_benchmarks

from pca2vae import compare

# Develop a rule on other seeds than this one, which is reported.
SEED = int(os.environ.get("PCA2VAE_SEED", 7331))


def known_answers() -> Iterator[Row]:
    """The verdict and the K for each generated table."""
    return in_parallel(describe_verdict, generated.cases(SEED))


def describe_verdict(case: generated.Case) -> Row:
    """What `compare` says about a generated table, beside what is known about it."""
    result = compare(case.table, group=case.group, time=case.time, verdict_only=True)
    features = [column for column in case.table if column not in (case.group, case.time)]
    return {
        "family": case.family,
        "rows": len(case.table),
        "columns": len(features),
        "rank": case.rank,
        "verdict": result.verdict,
        "k": result.k,
        "kept": len(result.kept),
        "transformed": bool(result.pipeline[0].preprocessing.transforms),
    }


if __name__ == "__main__":
    run_benchmarks(__doc__, known_answers)
