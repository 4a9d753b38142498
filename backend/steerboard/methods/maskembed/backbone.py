"""Loads a Hugging Face vision transformer at one resolution, runs parts of it, and exports it."""

import json
import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from steerboard.core.errors import InputError
from steerboard.files.writing import zip_of
from steerboard.lm import weights

ARCHITECTURES, POSITIONS, WEIGHTS = ("vit", "deit", "dinov2"), "embeddings.position_embeddings", "model.safetensors"


class Backbone(nn.Module):
    def __init__(self, source: str, side: int) -> None:
        super().__init__()
        folder = weights.fetch(source, chat=False)
        config, preprocessor = (
            weights.read_json(folder / name) for name in ("config.json", "preprocessor_config.json")
        )
        if config.get("model_type") not in ARCHITECTURES or config.get("num_hidden_layers", 12) < 2:
            raise InputError(f"{source} must be of the kinds {', '.join(ARCHITECTURES)}, with two blocks or more.")
        self.patch: int = config.get("patch_size", 16)
        if (grid := side // self.patch) < 2:
            raise InputError(f"This model's patches are {self.patch} pixels wide, so it needs {2 * self.patch} a side.")
        self.grid, self.side = grid, grid * self.patch
        self.network: Any = _at_side(folder, self.side).eval().requires_grad_(False)
        self.mean, self.std = (preprocessor.get(name, [0.5] * 3) for name in ("image_mean", "image_std"))

    @property
    def blocks(self) -> nn.ModuleList:
        return self.network.layers if hasattr(self.network, "layers") else self.network.encoder.layer

    def states(self, images: Tensor, depth: int, kept: Tensor | None = None) -> Tensor:
        """The hidden states after `depth` blocks. A masked patch takes the mean colour, and keeps its token."""
        images = images.to(self.network.device)
        mean, std = (images.new_tensor(each)[:, None, None] for each in (self.mean, self.std))
        images = (images - mean) / std
        if kept is not None:
            images = images * nn.functional.interpolate(kept.to(images).view(-1, 1, self.grid, self.grid), self.side)
        return through(self.blocks[:depth], self.network.embeddings(images))

    def finish(self, states: Tensor, first: int, last: int | None = None) -> Tensor:
        """Run the blocks from `first` to `last`, and then the final norm."""
        return self.network.layernorm(through(self.blocks[first:last], states))

    def dump(self, last_blocks: nn.ModuleList, norm: nn.Module) -> bytes:
        """A zip for `from_pretrained`, with the tuned blocks and norm. Weights are saved in 16 bits and load in 32."""
        tuned = deepcopy(self)
        tuned.blocks[-len(last_blocks) :].load_state_dict(last_blocks.state_dict())
        tuned.network.layernorm.load_state_dict(norm.state_dict())
        size = {"height": self.side, "width": self.side}
        preprocessor = {"image_processor_type": "ViTImageProcessor", "size": size, "resample": 3}
        preprocessor |= {"image_mean": self.mean, "image_std": self.std}
        with tempfile.TemporaryDirectory() as folder:
            tuned.network.half().save_pretrained(folder)
            files = {WEIGHTS: (Path(folder) / WEIGHTS).read_bytes()}
        files["config.json"] = self.network.config.to_json_string().encode()
        files["preprocessor_config.json"] = json.dumps(preprocessor).encode()
        return zip_of(files)


def through(blocks: nn.Module, states: Tensor) -> Tensor:
    for block in blocks.children():
        states = block(states)
    return states


def _at_side(folder: Path, side: int) -> nn.Module:
    """Load a model without its pooler, and interpolate its position embeddings once for images of `side` pixels."""
    from transformers import AutoModel

    loaded = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False)
    config, tensors = loaded.config, loaded.state_dict()
    patches = (side // config.patch_size) ** 2 - (config.image_size // config.patch_size) ** 2
    tokens = torch.zeros(1, tensors[POSITIONS].shape[1] + patches, config.hidden_size)
    tensors[POSITIONS] = loaded.embeddings.interpolate_pos_encoding(tokens, side, side).detach().contiguous()
    config.image_size, config.architectures = side, [type(loaded).__name__]
    with torch.device("meta"):
        network = AutoModel.from_config(config)
    network.load_state_dict(tensors, assign=True)
    network.pooler = None
    return network
