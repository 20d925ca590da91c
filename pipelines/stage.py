"""Run a module of pca2vae as a DVC stage: ``python pipelines/stage.py job model=vae ...``.

DVC tracks this folder's src/ and conf/, so these must be what runs. An installed copy may be
another one: a wheel, or the original while `dvc exp run --temp` works in a copy.
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1] / "src")
    import_module("pca2vae.support.process").tune()
    runpy.run_module(f"pca2vae.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
