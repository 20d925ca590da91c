"""Run a module of pca2vae as a DVC stage: ``python pipelines/stage.py job model=vae ...``.

DVC tracks this checkout's src/ and conf/, so these must be what runs. An installed pca2vae may be
another copy: a wheel, or the original checkout while `dvc exp run --temp` works in a second one.
"""

import runpy
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"


def main() -> None:
    """Run the module that the first argument names, as `python -m` would, with the other ones."""
    sys.path[0] = str(SOURCE)  # replaces this script's folder, which Python puts first

    from pca2vae.support.process import tune  # must be imported after the path is set

    tune()
    module = sys.argv.pop(1)
    runpy.run_module(f"pca2vae.{module}", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
