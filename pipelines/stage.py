"""Run a module of pca2vae as a DVC stage: ``python pipelines/stage.py job model=vae ...``.

DVC tracks this folder's src/ and conf/, so these must be what runs. An installed copy may be
another one: a wheel, or the original while `dvc exp run --temp` works in a copy.
"""

import atexit
import gc
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    # Searching torch's and scikit-learn's objects for cycles, on import and on exit, would take
    # a third of a stage's start-up.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")
    runpy.run_module(f"pca2vae.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
