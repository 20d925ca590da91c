"""Writing a git and DVC project that runs the paper's experiment on a user's data."""

import json
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pca2vae import io
from pca2vae.comparison import sizing
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import prepare
from pca2vae.errors import UserError, quoted_list
from pca2vae.support.files import write_text
from pca2vae.support.settings import CONF
from pca2vae.support.shell import join_command

MODELS = ("pca", "ae", "vae")
SEEDS = [0, 1, 2]
KS = [2, 3, 5, 10]  # the first two make Figure 9
LARGE_K = 50  # is added for data with many more columns than that

COPIED = [
    "config.yaml",
    "data/files.yaml",
    *(f"model/{model}.yaml" for model in MODELS),
    "hydra/folders.yaml",
    "hydra/launcher/local.yaml",
    "hydra/launcher/slurm.yaml",
]

DVC_YAML = """\
stages:
  fit:
    desc: >-
      Fit each model in conf/model/. A job whose data, settings and code have not changed is kept,
      and one that was killed resumes. Delete fits/ to fit everything again.
    # With -P, Python imports a model only from conf/, where DVC sees an edit to it.
    cmd: python -P -m pca2vae.job study=every_model
    deps:
      - conf
      - DATA
    params:
      - conf/config.yaml: [k, seed, protocol, holdout]
    outs:
      - fits: {persist: true}

  report:
    cmd: python -P -m pca2vae collect fits --out outputs
    deps:
      - fits
    outs:
      - outputs: {cache: false, persist: true}  # so that DVC deletes nothing of yours there

metrics:
  - outputs/metrics.json

plots:
  - outputs/figure9.png
  - outputs/figure10.png
  - fits/ae/live/plots/metrics: {x: step}
  - fits/vae/live/plots/metrics: {x: step}
"""

EVERY_MODEL = """\
# @package _global_
# The sweep of dvc.yaml: a job for each file in conf/model/.
force: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: glob(*)
  sweep:
    dir: fits
    subdir: ${hydra.runtime.choices.model}
"""

WRITTEN = {
    "dvc.yaml": DVC_YAML,
    "conf/study/every_model.yaml": EVERY_MODEL,
    ".gitignore": "/fits\n/outputs/jobs\n/dvc_plots\n__pycache__\n",
    ".dvcignore": "/outputs/jobs\n__pycache__\n.pca2vae-lock\n.DS_Store\n",
    ".gitattributes": "* text=auto eol=lf\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}
# The project would replace what these hold.
RESERVED = ("conf", "outputs", "fits", ".dvc")


def write_project(folder: Path, data: Path, **reading: Any) -> None:
    """Write the project into ``folder``. ``reading`` are the arguments of ``io.read``."""
    folder = folder.expanduser().resolve()
    data = data.expanduser().resolve()
    in_the_way = [name for name in (*RESERVED, *WRITTEN) if (folder / name).exists()]
    if in_the_way:
        raise UserError(f"{folder} already holds {quoted_list(in_the_way)}. Pick another folder.")
    if folder.is_relative_to(data):
        raise UserError(f"{folder} would be a part of the data. Pick a folder outside {data}.")
    if not shutil.which("git"):
        raise UserError("A DVC project needs git, which is not installed.")
    dataset = io.read(data, **reading)
    print(*dataset.notes, sep="\n")

    # DVC and Hydra would both take ${...} in a file's name for a variable.
    path = data.relative_to(folder) if data.is_relative_to(folder) else data
    path_text = path.as_posix().replace("${", r"\${")
    changes = _settings_for(dataset) | {"data/files.yaml": {"path": path_text, **reading}}

    files = dict(WRITTEN)
    for name in COPIED:
        text = (CONF / name).read_text(encoding="utf-8")
        files[f"conf/{name}"] = _with_values(text, changes.get(name, {}))
    for name, old, new in [
        ("dvc.yaml", "DATA", json.dumps(path_text, ensure_ascii=False)),
        ("conf/config.yaml", "- data: olivetti", "- data: files"),
    ]:
        files[name] = files[name].replace(old, new)
    for name, text in files.items():
        write_text(folder / name, text)

    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    subprocess.run(["git", "add", *files], cwd=folder, check=True)
    print(f"Wrote the project. Next:\n  {join_command(['cd', str(folder)])}\n  dvc repro")


def _with_values(text: str, values: Mapping[str, Any]) -> str:
    """A YAML file with new values for some keys. Unlike a YAML library, this keeps its layout."""
    for key, value in values.items():
        line = f"{key}: {json.dumps(value, ensure_ascii=False)}"
        old = re.search(rf"^{key}:[^#\n]*", text, re.MULTILINE)
        if old is None:
            text += f"{line}\n"
            continue
        if old[0].endswith(" "):  # a comment follows
            line = f"{line} ".ljust(len(old[0]))
        text = text[: old.start()] + line + text[old.end() :]
    return text


def _settings_for(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """The values in each file of conf/ that suit the data. Networks are sized as in `compare`."""
    schema = dataset.schema
    rows, features = prepare(dataset, "files", "random").train.X.shape
    columns = dataset.values.shape[1]
    ks = [*KS, LARGE_K] if columns >= 4 * LARGE_K else KS
    settings: dict[str, dict[str, Any]] = {
        "config.yaml": {
            "k": [k for k in ks if k < min(rows, columns)] or [1],
            "seed": SEEDS,
            "protocol": "random",
            # A pixel that is nearly always blank would be huge at unit variance.
            "scale": "shared" if schema.image_shape or schema.channels else "each",
            "precision": "float64",
            "workers": "auto",
        }
    }
    size = sizing.DataSize.of(rows, features, schema)
    for model in ("ae", "vae"):
        preset = sizing.preset(model, size)
        del preset["precision"]
        settings[f"model/{model}.yaml"] = preset
    return settings
