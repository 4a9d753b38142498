"""Reading a LoRA adapter, in the form that peft saves, for one model's projections."""

import math
import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from steerboard.errors import InputError
from steerboard.serving import adapters
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.passage import Adapter
from steerboard.serving.embedded.projections import projections_of


def load_adapter(model: LocalModel, folder: Path) -> Adapter:
    config = adapters.check(folder)
    shapes = {
        name: (projection.in_features, columns.stop - columns.start)
        for projection in projections_of(model.network)
        for name, columns in projection.columns.items()
    }
    tensors, adapter = load_file(folder / adapters.WEIGHTS, model.device), {}
    for name in adapters.layer_shapes(folder):
        down, up = (tensors[adapters.key_of(name, factor)].T.to(model.dtype) for factor in "AB")
        if shapes.get(name) != (len(down), up.shape[1]):
            raise InputError(f"The adapter in {folder} was trained for another model: its {name} does not fit.")
        adapter[name] = down, up * _scale(config, name, rank=len(up))
    return adapter


def _scale(config: dict[str, Any], name: str, rank: int) -> float:
    patterns = config.get("alpha_pattern") or {}
    own = (alpha for pattern, alpha in patterns.items() if re.fullmatch(rf"(.*\.)?({pattern})", name))
    return next(own, config["lora_alpha"]) / (math.sqrt(rank) if config.get("use_rslora") else rank)
