"""Turning the contents of a file of an earlier format into those of today's.

Nothing else knows what earlier formats looked like. ``tests/reference/`` has files of each.
"""

import hashlib
import json
import re
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Metadata = dict[str, Any]

LINEAR_CLASSES = ("PCA", "AugmentedPCA", "FactorAnalysis", "ProbabilisticPCA")
# Format 1 has no checksum. These scales and counts are never zero in an undamaged file of that
# format, so a zero in one of them shows that a part of the file was lost.
NEVER_ZERO_IN_FORMAT_1 = ("preprocessing.deviation", "n_samples_", "network.spread")
# At their defaults, these settings were left out of a checkpoint's fingerprint before format 4.
UNHASHED_DEFAULTS = ("annealed", "blend", "dropout", "output", "record_every", "short_run")


def is_whole(arrays: Arrays, metadata: Metadata) -> bool:
    """Whether a file of format 1, which has no checksum, shows no sign of damage."""
    checked = [arrays[name] for name in NEVER_ZERO_IN_FORMAT_1 if name in arrays]
    return metadata["format"] == 1 and all(array.all() for array in checked)


def upgrade(arrays: Arrays, metadata: Metadata) -> tuple[Arrays, Metadata]:
    """Today's contents of a file of format 1, 2 or 3. Its ``format`` still says which it was."""
    if metadata["kind"] == "checkpoint":
        return _upgrade_checkpoint(arrays, metadata)
    if "layout" in metadata:
        metadata.setdefault("fills", True)  # in format 1, a missing value became the mean
        _add_recipe(arrays, metadata)
    if "text" in metadata:  # format 1 kept the names and labels of prepared data in the header
        arrays["text"] = _as_json_bytes(metadata.pop("text"))
    if metadata.get("class") == "OutlierDetector":
        arrays = _upgrade_detector(arrays, metadata)
    elif "n_components" in metadata:
        arrays = _upgrade_model(arrays, metadata)
    return arrays, metadata


def _add_recipe(arrays: Arrays, metadata: Metadata) -> None:
    """Formats 1 and 2 do not say how the columns were scaled, but their deviations show it."""
    prefix = "" if metadata["kind"] == "dataset" else "preprocessing."
    if f"{prefix}recipe" in arrays:
        return
    deviation = arrays[f"{prefix}deviation"]
    layout = metadata["layout"]
    if layout.get("levels"):
        is_number = [not levels for levels in layout["levels"]]
        widths = [max(1, len(levels)) for levels in layout["levels"]]
        deviation = deviation[np.repeat(is_number, widths)]
    by_step = deviation.reshape(-1, layout.get("channels") or 1)
    is_shared = len(by_step) > 1 and (by_step == by_step[0]).all()
    recipe: Metadata = {"transforms": [], "scale_method": "shared" if is_shared else "each"}
    arrays[f"{prefix}recipe"] = _as_json_bytes(recipe)


def _upgrade_detector(arrays: Arrays, metadata: Metadata) -> Arrays:
    """A detector that gives the scores that it gave in format 3."""
    n_features = len(arrays["model.mean"])
    widths = [max(1, len(levels)) for levels in metadata["layout"]["levels"]] or [1] * n_features
    # A category's levels were left out one at a time, and their squared z-scores averaged.
    arrays["cell_model.column_starts"] = np.arange(n_features)
    arrays["cell_model.spread"] = np.array(widths)
    # The worst cell had no part in the score. With an infinite median, it is never the largest.
    arrays["calibration"] = np.column_stack([arrays["calibration"], [1, np.inf, 1]])
    for model, new_name in [("model", "cell_model.gaussian"), ("robust_model", "robust_model")]:
        arrays[f"{new_name}.mean"] = arrays.pop(f"{model}.mean")
        arrays[f"{new_name}.loadings"] = arrays.pop(f"{model}.loadings")
        arrays[f"{new_name}.noise_variance"] = arrays.pop(f"{model}.noise")
    return arrays


def _upgrade_model(arrays: Arrays, metadata: Metadata) -> Arrays:
    if metadata["class"] in LINEAR_CLASSES:
        metadata["class"] = metadata["class"].replace("ProbabilisticPCA", "FactorAnalysis")
        metadata |= {"terms": [], "precision": "float64"}
    if "history_" not in arrays:
        return arrays
    metadata["precision"] = "float32"
    metadata["terms"] = metadata.get("terms") or _default_terms(arrays, "network.")
    # A loss with one term had a second column of zeros.
    arrays["history_"] = arrays["history_"][:, : len(metadata["terms"])]
    return _with_todays_tensor_names(arrays, "network.")


def _default_terms(arrays: Arrays, prefix: str) -> list[str]:
    is_vae = f"{prefix}log_var.weight" in arrays
    return ["reconstruction", "kl" if is_vae else "penalty"]


def _with_todays_tensor_names(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays, with new names for some tensors of a VAE, whose names start with ``prefix``."""
    if f"{prefix}log_var.weight" not in arrays:
        return arrays
    # The head for the mean was the encoder's last layer, and format 1 had no likelihood module.
    matches = [re.fullmatch(rf"{prefix}encoder\.(\d+)\.weight", name) for name in arrays]
    head = max(int(match[1]) for match in matches if match)
    new_names = {
        f"{prefix}encoder.{head}.weight": f"{prefix}mean.0.weight",
        f"{prefix}encoder.{head}.bias": f"{prefix}mean.0.bias",
        f"{prefix}variance": f"{prefix}likelihood.variance",
    }
    return {new_names.get(name, name): array for name, array in arrays.items()}


def _upgrade_checkpoint(arrays: Arrays, metadata: Metadata) -> tuple[Arrays, Metadata]:
    history = arrays.pop("history")[: metadata["epochs"], 0]
    if history.shape[1] == 2 and not history[:, 1].any():  # the zeros beside a single term
        history = history[:, :1]
    run = {
        "history": history.tolist(),
        "term_names": _default_terms(arrays, "")[: history.shape[1]],  # until the next epoch
        "curve": [],
        "is_finished": False,
    }
    if "best" in arrays:
        best_error, best_epoch, *_ = arrays.pop("best").ravel().tolist()
        run |= {"best_error": best_error, "best_epoch": int(best_epoch)}

    upgraded = _take_optimizer_state(arrays)
    arrays = _with_todays_tensor_names(_with_todays_tensor_names(arrays, ""), "best.")
    for name, array in arrays.items():
        is_weight = name != "generator" and not name.startswith("best.")
        upgraded[f"run.0.network.{name}" if is_weight else f"run.0.{name}"] = array
    return upgraded, metadata | {"runs": [run]}


def _take_optimizer_state(arrays: Arrays) -> Arrays:
    """Remove the state of our own Adam and Muon from ``arrays``, and give it torch's names."""
    # Adam's tensors were numbered through all first moments, all second moments and all counts.
    n_adam = sum(name.startswith("adam.") for name in arrays) // 3
    n_muon = sum(name.startswith("muon.") for name in arrays)
    state = {}
    for index in range(n_adam):
        for position, key in enumerate(["exp_avg", "exp_avg_sq", "step"]):
            state[f"optimizer.{index}.{key}"] = arrays.pop(f"adam.{position * n_adam + index}")
    for index in range(n_muon):
        state[f"optimizer.{n_adam + index}.momentum"] = arrays.pop(f"muon.{index}")
        state[f"optimizer.{n_adam + index}.step"] = np.zeros((), np.float32)
    return state


def is_old_checkpoint_of(metadata: Metadata, run: Any, X: np.ndarray, torch_version: str) -> bool:
    """Whether a checkpoint has the fingerprint that formats 1 to 3 gave to this run on ``X``."""
    model = run.model
    defaults = {name: p.default for name, p in signature(type(model)).parameters.items()}
    settings = model.get_params() | {"random_state": run.generator.initial_seed()}
    for name in settings.keys() & UNHASHED_DEFAULTS:
        if settings[name] == defaults[name]:
            del settings[name]
    if defaults["epochs"] is not None:  # such a model had no `steps`
        del settings["steps"]

    fit = [type(model).__name__, settings, model.device_, model.precision_, X.shape]
    text = json.dumps([fit, "0.1.0", torch_version], sort_keys=True, default=_as_list)
    digest = hashlib.sha256(text.encode())
    digest.update(X.data)
    if model.preprocessing_:
        digest.update(np.stack([model.preprocessing_.offset, model.preprocessing_.scale]).data)
    return digest.hexdigest() == metadata["fingerprint"]


def files_of_old_manifest(manifest: Metadata) -> list[str]:
    """The files of a folder of results, whose manifest of format 1 lists only the fits' names."""
    figures = ["errors.png", "codes.png", "losses.png", "reconstructions.png"]
    files = ["results.csv", "report.html", *figures]
    for name in manifest["fits"]:
        files.append(f"models/{name}.safetensors")
        files.append(f".progress/{name}.done")
        files.append(f".progress/{name}.checkpoint")
    return files


def folders_of_old_sweep(sweep: Path, grid: list[Any]) -> dict[Any, Path]:
    """Each job's folder by its overrides, if the sweep is from before format 4.

    Its .hydra/ cannot be trusted, since a job that was refused the folder still rewrote that.
    """
    records = sorted(sweep.rglob("overrides.json"), key=lambda path: path.stat().st_mtime)
    if records:
        return {tuple(json.loads(path.read_bytes())): path.parent for path in records}
    description = (sweep / "multirun.yaml").read_text(encoding="utf-8")
    has_numbers = "subdir: ${hydra.job.num}\n" in description
    if not has_numbers or "\nforce:" in description:  # a setting that came with format 4
        return {}
    return {overrides: sweep / str(number) for number, overrides in enumerate(grid)}


def _as_list(item: Any) -> Any:
    return item.tolist() if isinstance(item, np.ndarray | np.generic) else repr(item)


def _as_json_bytes(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
