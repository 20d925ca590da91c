"""`pca2vae explain EXAMPLE`."""

import argparse

HELP = "recompute a worked example of the paper, step by step"
EXAMPLES = {
    "pca-2d": "section 3.9.1",
    "pca-4d": "section 3.9.2",
    "ae": "section 4.4",
    "vae": "section 5.6",
    "variance": "section 3.3",
    "elbo": "section 5.2",
    "parameters": "section 7.3",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the name of the worked example."""
    sections = ", ".join(f"{name} is {section}" for name, section in EXAMPLES.items())
    parser.add_argument("example", type=str.lower, choices=list(EXAMPLES), help=sections)


def run(options: argparse.Namespace) -> None:
    """Print the steps of the worked example."""
    from pca2vae.paper.examples.explain import explain

    print(explain(options.example))
