"""Reading a LoRA adapter, in the form that peft saves, for one model's projections."""

import math
import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from steerboard.core.errors import InputError
from steerboard.lm import adapters
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.projections import projections_of
from steerboard.serving.embedded.sequence import Adapter, Factors


def load_adapter(model: LocalModel, folder: Path) -> Adapter:
    shapes = {
        name: (projection.in_features, columns.stop - columns.start)
        for projection in projections_of(model.network)
        for name, columns in projection.columns.items()
    }
    adapter = Adapter(read_factors(folder, model.device, model.dtype))
    unfit = [name for name, (down, up) in adapter.factors.items() if shapes.get(name) != (len(down), up.shape[1])]
    if adapters.is_segmented(folder):
        adapter.segment_table = load_file(folder / adapters.SEGMENTS, model.device)["segments"].to(model.dtype)
        if adapter.segment_table.shape[1] != model.network.get_input_embeddings().embedding_dim:
            unfit.append("segment table")
    if unfit:
        raise InputError(f"The adapter in {folder} was trained for another model: its {unfit[0]} does not fit.")
    return adapter


def read_factors(folder: Path, device: str, dtype: torch.dtype) -> Factors:
    config, tensors, factors = adapters.check(folder), load_file(folder / adapters.WEIGHTS, device), {}
    for name in adapters.layer_shapes(folder):
        down, up = (tensors[adapters.key_of(name, factor)].T.to(dtype) for factor in "AB")
        factors[name] = down, up * _scale(config, name, rank=len(up))
    return factors


def _scale(config: dict[str, Any], name: str, rank: int) -> float:
    patterns = config.get("alpha_pattern") or {}
    own = (alpha for pattern, alpha in patterns.items() if re.fullmatch(rf"(.*\.)?({pattern})", name))
    return next(own, config["lora_alpha"]) / (math.sqrt(rank) if config.get("use_rslora") else rank)
