"""Finding and composing the Hydra settings in conf/."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, cast

from omegaconf import DictConfig, ListConfig, OmegaConf

from pca2vae.errors import UserError


def _find_conf_folder() -> Path:
    """conf/ is inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    if (package / "conf").is_dir():
        return package / "conf"
    return package.parents[1] / "conf"


CONF = _find_conf_folder()


def conf_of_jobs(folder: Path = Path()) -> Path:
    """The settings of a job that starts in ``folder``: its conf/, if `pca2vae init` wrote that."""
    own = folder.absolute() / "conf"
    return own if (own / "hydra" / "folders.yaml").is_file() else CONF


class Target(NamedTuple):
    """What a file of conf/data/ or conf/model/ describes: ``factory(**arguments)`` makes it."""

    name: str
    factory: Callable[..., Any]  # the function or class that ``_target_`` names
    arguments: dict[str, Any]


def compose(overrides: Sequence[str]) -> DictConfig:
    """The settings of conf/config.yaml, with overrides as on Hydra's command line."""
    import hydra  # imported here, since most commands do not need it

    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("config", list(overrides))


def read_config(name: str) -> dict[str, Any]:
    """The file ``conf/<name>.yaml`` as a dict."""
    return to_dict(_load_yaml(name))


def model_names() -> list[str]:
    """The names of the models that have a file in conf/model/, sorted."""
    return sorted(path.stem for path in (CONF / "model").glob("*.yaml"))


def model_config(name: str) -> Target:
    """The model that ``conf/model/<name>.yaml`` describes.

    It is read without Hydra, whose global state the calling program may be using.
    """
    # A model's file may refer to values in config.yaml.
    root = OmegaConf.merge(_load_yaml("config"), {"model": _load_model_with_defaults(name)})
    return split_target(root.model)


def split_target(node: DictConfig) -> Target:
    """Split the settings of a data set or a model into its name, ``_target_`` and arguments."""
    arguments = to_dict(node)
    if "_target_" not in arguments:
        raise UserError("The YAML file of a model or a data set needs a `_target_`.")
    path = arguments.pop("_target_")
    try:
        factory = resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise UserError(
            f"cannot import the _target_ {path} ({error}). A Python file of your own belongs "
            "beside its YAML file."
        ) from None
    name = arguments.pop("name", factory.__name__)
    return Target(name, factory, arguments)


def to_dict(node: DictConfig) -> dict[str, Any]:
    """Settings as ordinary dicts and lists, with every ``${...}`` resolved."""
    return cast(dict[str, Any], OmegaConf.to_container(node, resolve=True, throw_on_missing=True))


def as_list(value: Any) -> list[Any]:
    """A setting that takes one value or several, such as ``k`` or ``seed``, as a list."""
    return list(value) if isinstance(value, list | ListConfig) else [value]


def _load_yaml(name: str) -> DictConfig:
    """The file ``conf/<name>.yaml``. All callers share the result, and must not change it."""
    path = CONF / f"{name}.yaml"
    return _parse_yaml(path, path.read_bytes())


@cache
def _parse_yaml(path: Path, content: bytes) -> DictConfig:
    """Parsing is slow, so it is cached. With ``content`` in the key, an edit is not missed."""
    return cast(DictConfig, OmegaConf.load(path))


def _load_model_with_defaults(name: str) -> DictConfig:
    """A model's file, merged over the files that its ``defaults`` list names."""
    settings = deepcopy(_load_yaml(f"model/{name}"))  # a copy, since ``pop`` changes it
    base_names = [base for base in settings.pop("defaults", []) if base != "_self_"]
    bases = [_load_model_with_defaults(base) for base in base_names]
    return cast(DictConfig, OmegaConf.merge(*bases, settings))
