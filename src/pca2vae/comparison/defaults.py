"""A model's settings for data of a given size, from its own file and conf/compare.yaml."""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

from pca2vae.data.prepared import Prepared
from pca2vae.support.files import to_json
from pca2vae.support.settings import model_file, read


def suited(model: str, data: Prepared, largest_k: int) -> tuple[Callable[..., Any], dict[str, Any]]:
    _, kind, settings = model_file(model)
    rows, features = data.train.X.shape
    pixels = math.prod((data.layout.image_shape or [0])[:2])
    sizes = {"rows": rows, "features": features, "pixels": pixels, "cells": rows * features}

    def chosen(rule: Any) -> Any:
        if not isinstance(rule, dict):
            return rule
        ((size, cases),) = rule.items()
        if size == "steps":
            return min(300, max(5, math.ceil(cases * settings["batch_size"] / rows)))
        return chosen(cases[max(start for start in cases if start <= sizes[size])])

    for name, rule in read("compare").get(model, {}).items():
        default = signature(kind).parameters[name].default
        if to_json(settings.get(name, default)) == to_json(default):
            value = chosen(rule)
            settings[name] = [max(w, 2 * largest_k) for w in value] if name == "hidden" else value
    return kind, settings


def default_ks(rows: int, features: int) -> list[int]:
    ks = [2, 10, 50] if features >= 200 else [2, 5, 10] if features >= 20 else [2, 3, features // 2]
    return sorted({max(1, min(k, features - 1, rows - 1)) for k in ks})
