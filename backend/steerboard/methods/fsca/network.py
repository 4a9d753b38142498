"""FSCA's network. Its baselines are the same network with a part switched off."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from steerboard.core.errors import InputError
from steerboard.lm import weights
from steerboard.methods.fsca import graphs
from steerboard.methods.fsca.data import Data, Settings

PROMPT, COARSE_FEATURES, DROPOUT = "Predict future sequences using previous data:", 128, 0.1


@dataclass(frozen=True)
class Recipe:
    prompts: bool = True
    graphs: bool = True
    coarse: bool = True
    random_edges: bool = False
    pretrained: bool = True


class Backbone:
    """GPT-2's first blocks, and the prompt's tokens."""

    def __init__(self, source: str, blocks: int) -> None:
        from transformers import AutoTokenizer, GPT2Model

        folder = weights.fetch(source, chat=False)
        if weights.read_json(folder / "config.json").get("model_type") != "gpt2":
            raise InputError(f"{source} is not a GPT-2 model.")
        self.model = GPT2Model.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, attn_implementation="sdpa"
        )
        self.model.h = self.model.h[:blocks]
        self.model.config.n_layer = len(self.model.h)
        self.prompt = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).encode(PROMPT)


class Network(nn.Module):
    groups: Tensor
    coarse_edges: Tensor
    spread: Tensor
    prompt: Tensor
    waves: Tensor

    def __init__(self, backbone: Backbone, data: Data, settings: Settings, recipe: Recipe) -> None:
        super().__init__()
        gpt = backbone.model if recipe.pretrained else type(backbone.model)(backbone.model.config)
        self.recipe, self.patch, self.coarse_weight = recipe, data.patch, settings.coarse_weight
        self.patches = patches = (data.context - self.patch) // self.patch + 2
        width, tokens = gpt.config.n_embd, len(backbone.prompt)
        self.sizes = sizes = [patches // 2, tokens, patches - patches // 2, tokens]
        self.features, self.coarse_features = min(settings.features, width), min(COARSE_FEATURES, width)
        graph_count = settings.graphs if recipe.graphs else 0
        self.depths = {len(gpt.h) * n // max(1, settings.graphs - 1) for n in range(graph_count)}

        self.blocks, self.norm = copy.deepcopy(gpt.h), copy.deepcopy(gpt.ln_f)
        for name, parameter in self.blocks.named_parameters():
            parameter.requires_grad_("ln_" in name)
        self.positions = nn.Parameter(gpt.wpe.weight[: sum(sizes)].detach().clone())
        self.embedding = nn.Conv1d(self.patch, width, 3, padding=1, padding_mode="circular", bias=False)
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(patches * self.features, data.horizon), nn.Dropout(DROPOUT))
        self.fine_layer, self.coarse_layer = nn.Linear(width, width), nn.Linear(width, width)
        self.part_node, self.prompt_node = nn.Linear(sizes[2] * width, width), nn.Linear(tokens * width, width)
        self.mixer = nn.Linear(self.coarse_features, width)

        groups = graphs.edge_groups(sizes)
        self.register_buffer("groups", graphs.shuffled(groups) if recipe.random_edges else groups)
        self.register_buffer("coarse_edges", graphs.normalised(graphs.edge_groups([1] * len(sizes)).sum(0)))
        self.register_buffer("spread", graphs.membership(sizes))
        self.register_buffer("prompt", gpt.wte.weight[backbone.prompt].detach())
        self.register_buffer("waves", _sinusoids(patches, width))

    def forward(self, past: Tensor) -> Tensor:
        """Forecast from a batch of windows, where each row is one series."""
        variance, level = torch.var_mean(past, 1, correction=0, keepdim=True)
        scale = (variance + 1e-5).sqrt()
        padded = nn.functional.pad((past - level) / scale, (0, self.patch), "replicate")
        patches = padded.unfold(1, self.patch, self.patch)
        states = self.norm(self._read(self.embedding(patches.mT).mT + self.waves))
        return self.head(states[:, -self.patches :, : self.features]) * scale + level

    def _read(self, patches: Tensor) -> Tensor:
        first, second = patches.split(self.sizes[::2], 1)
        prompt = self.prompt.expand(len(patches), -1, -1)
        fine = torch.cat([first, prompt, second, prompt], 1) if self.recipe.prompts else patches
        edges = graphs.normalised(graphs.weighted(self.groups, fine)) if self.depths else self.groups
        coarse = self._nodes(first, second) if self.recipe.coarse and self.depths else None
        fine = fine + self.positions[: fine.shape[1]]
        self.blocks.eval()
        for depth, block in enumerate([*self.blocks, nn.Identity()]):
            if depth in self.depths:
                fine = self.fine_layer(edges @ fine)
                if coarse is not None:
                    coarse = self.coarse_layer(self.coarse_edges @ coarse)
                    fine = fine + self.coarse_weight * self.mixer(self.spread @ coarse[..., : self.coarse_features])
            fine = block(fine)
            coarse = block(coarse) if coarse is not None and depth < max(self.depths) else None
        return fine

    def _nodes(self, first: Tensor, second: Tensor) -> Tensor:
        first = nn.functional.pad(first, (0, 0, 0, second.shape[1] - first.shape[1]))
        one, two = (self.part_node(part.detach().flatten(1)) for part in (first, second))
        prompt = self.prompt_node(self.prompt.flatten()).expand_as(one)
        return torch.stack([one, prompt, two, prompt], 1) + self.positions[:4]


def _sinusoids(positions: int, width: int) -> Tensor:
    angles = torch.arange(positions)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
