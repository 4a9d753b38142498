"""LoRA adapters as files: writing one, merging one into a model, and joining two."""

import json
from pathlib import Path

import peft
import safetensors.torch
import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from steerboard.files.writing import zip_of
from steerboard.lm import adapters
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.projections import read_factors


def archive(config: peft.LoraConfig, tensors: dict[str, Tensor], segment_table: Tensor | None = None) -> bytes:
    files = {
        adapters.CONFIG: json.dumps(config.to_dict() | {"inference_mode": True}, default=sorted, indent=1).encode(),
        adapters.WEIGHTS: safetensors.torch.save(tensors, {"format": "pt"}),
    }
    if segment_table is not None:
        files[adapters.SEGMENTS] = safetensors.torch.save({"segments": segment_table.detach()})
    return zip_of(files)


@torch.no_grad()
def merge(model: LocalModel, folder: Path) -> None:
    for name, (down, up) in read_factors(folder, model.device, model.dtype).items():
        layer = model.network.get_submodule(name)
        layer.weight += down @ up if isinstance(layer, Conv1D) else (down @ up).T


def joined(first: Path, second: Path) -> bytes:
    """One adapter that adds up two: their factors side by side, padded with zeros where only one has a layer."""
    both = [read_factors(folder, "cpu", torch.float32) for folder in (first, second)]
    layers = {name: [factors[name] for factors in both if name in factors] for name in both[0] | both[1]}
    rank, tensors = max(sum(len(up) for _, up in parts) for parts in layers.values()), {}
    for name, parts in layers.items():
        downs, ups = torch.cat([down.T for down, _ in parts]), torch.cat([up for _, up in parts])
        tensors[adapters.key_of(name, "A")] = torch.nn.functional.pad(downs, (0, 0, 0, rank - len(ups)))
        tensors[adapters.key_of(name, "B")] = torch.nn.functional.pad(ups.T, (0, rank - len(ups))).contiguous()
    kept = {name: adapters.check(second)[name] for name in ("base_model_name_or_path", "revision", "fan_in_fan_out")}
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=rank, target_modules=sorted(layers), **kept)
    return archive(config, tensors)
