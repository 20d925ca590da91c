"""The first DVC stage: move the values of params.yaml into the files of conf/.

`dvc exp run -S model.beta=4` names no file, so DVC writes it to params.yaml. If it stayed there,
it would hide every later edit of conf/model/vae.yaml. Once it is moved, each setting is in one
place, and DVC reruns only the stages that track the edited file.

Usage: ``python pipelines/set_params.py FILE``. FILE gets one fixed line. The stages that read
conf/ depend on it, which makes DVC run them after this one.
"""

import sys
from pathlib import Path
from typing import Any

from dvc.utils.serialize import load_yaml, modify_yaml  # as `-S` does, it keeps comments

PARAMS = Path("params.yaml")
CONF = Path("conf")
UNCHANGED = "unchanged"  # not null, which is a value that some settings take
PIPELINES = ("paper", "demo")


def files_of_group(group: str) -> list[Path]:
    """The files of conf/GROUP/ that the paper and the demo use."""
    grids = load_yaml(CONF / "grids.yaml")
    names = {name for pipeline in PIPELINES for name in grids[pipeline][group]}
    return [CONF / group / f"{name}.yaml" for name in sorted(names)]


def move(params: dict[str, Any], key: str, files: list[Path]) -> None:
    """Move ``params[key]`` into each of the files that has this key."""
    value = params[key]
    if value == UNCHANGED:
        return

    files_with_key = [path for path in files if key in load_yaml(path)]
    # A whole section, such as `data`, would replace the settings beside the one that was meant.
    if not files_with_key or isinstance(value, dict):
        sys.exit(
            f'error: params.yaml cannot set "{key}". Remove it from there, and name the file of '
            "conf/ that it belongs in, as in `dvc exp run -S conf/model/vae.yaml:+annealed=true`."
        )

    for path in files_with_key:
        with modify_yaml(path) as settings:
            settings[key] = value
        print(f"Set {key}={value} in {path.as_posix()}")
    params[key] = UNCHANGED


def main() -> None:
    """Move every value, and create the file that the later stages depend on."""
    model_files = files_of_group("model")
    # An experiment's file overrides config.yaml, so a key that is in both changes in both.
    job_files = [CONF / "config.yaml", *files_of_group("experiment")]

    with modify_yaml(PARAMS) as params:
        model_params = params["model"]
        if not isinstance(model_params, dict):
            sys.exit(
                "error: params.yaml cannot choose a model. Run `git checkout HEAD params.yaml`, "
                "and list the models as in `dvc exp run -S 'conf/grids.yaml:demo.model=[pca,ae]'`."
            )
        for key in model_params:
            move(model_params, key, model_files)
        for key in params:
            if key != "model":
                move(params, key, job_files)

    done = Path(sys.argv[1])
    done.parent.mkdir(exist_ok=True)
    done.write_bytes(b"The values of params.yaml are in conf/.\n")


if __name__ == "__main__":
    main()
