"""Finding and composing the Hydra settings in conf/."""

from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from omegaconf import DictConfig, ListConfig, OmegaConf

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def compose(overrides: Sequence[str]) -> DictConfig:
    import hydra

    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("config", list(overrides))


def read_config(name: str) -> dict[str, Any]:
    return plain(cast(DictConfig, OmegaConf.load(CONF / f"{name}.yaml")))


def model_config(name: str) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    """A file of conf/model/, read without Hydra, which the calling program may be using."""

    def merged(name: str) -> Any:
        own = cast(DictConfig, OmegaConf.load(CONF / "model" / f"{name}.yaml"))
        bases = [merged(base) for base in own.pop("defaults", []) if base != "_self_"]
        return OmegaConf.merge(*bases, own)

    root = OmegaConf.merge(OmegaConf.load(CONF / "config.yaml"), {"model": merged(name)})
    return split_target(root.model)


def plain(node: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(node, resolve=True, throw_on_missing=True))


def split_target(node: DictConfig) -> tuple[str, Callable[..., Any], dict[str, Any]]:
    """A data or model file as its name, the callable that it names, and the arguments."""
    arguments = plain(node)
    return arguments.pop("name"), resolve_name(arguments.pop("_target_")), arguments


def as_list(value: Any) -> list[Any]:
    """``k`` and ``seed`` take one value or several."""
    return list(value) if isinstance(value, list | ListConfig) else [value]


def model_names() -> list[str]:
    return sorted(path.stem for path in (CONF / "model").glob("*.yaml"))
