"""The masks, the teacher's targets, and the encoder and decoder that learn to reproduce them."""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from steerboard.methods.maskembed.backbone import Backbone, through

CACHE_BYTES, LAYER_SCALE, POSITION_SPREAD = 500_000_000, 1e-6, 0.02


def mask_triple(patches: int, rng: np.random.Generator) -> Tensor:
    """Draw a mask m, its complement, and all ones. The number of patches that m keeps is uniform from none to all."""
    kept = torch.from_numpy(rng.random(patches) > rng.random())
    return torch.stack([kept, ~kept, torch.ones_like(kept)]).float()


class Teacher:
    """Computes the frozen backbone's targets, and caches as many as memory allows."""

    def __init__(self, backbone: Backbone, image: Callable[[int], Tensor], tuned: int, seed: int) -> None:
        self.backbone, self.image, self.seed = backbone, image, seed
        self.depth = max(0, len(backbone.blocks) - tuned)
        room = CACHE_BYTES // (6 * backbone.grid**2 * backbone.network.config.hidden_size)
        self.trunk, self.targets = lru_cache(room)(self._trunk), lru_cache(room)(self._targets)

    def masks(self, row: int, pair: int) -> Tensor:
        return mask_triple(self.backbone.grid**2, np.random.default_rng([self.seed, row, pair]))

    def batch(self, rows: Sequence[int], pair: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return the states that enter the tuned blocks, and three masks and three targets for each image."""
        states = torch.stack([self.trunk(row) for row in rows])
        masks = torch.stack([self.masks(row, pair) for row in rows]).to(states)
        return states, masks, torch.stack([self.targets(row, pair) for row in rows]).float()

    def _trunk(self, row: int) -> Tensor:
        return self.backbone.states(self.image(row)[None], self.depth)[0]

    def _targets(self, row: int, pair: int) -> Tensor:
        hidden = self.backbone.states(self.image(row)[None], self.depth, self.masks(row, pair)[:2])
        return self.backbone.finish(torch.cat([hidden, self.trunk(row)[None]]), self.depth, -1).half()


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), nn.MultiheadAttention(width, heads, batch_first=True)
        hidden = 4 * width
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        self.scales = nn.Parameter(torch.full((2, width), LAYER_SCALE))

    def forward(self, states: Tensor) -> Tensor:
        normed = self.norm(states)
        states = states + self.scales[0] * self.attention(normed, normed, normed, need_weights=False)[0]
        return states + self.scales[1] * self.mlp(states)


class Student(nn.Module):
    """The encoder g, from its first tuned block on, and the decoder h. With `frozen`, g stays the original network."""

    def __init__(self, teacher: Teacher, means: Tensor, scale: float, *, frozen: bool = False) -> None:
        super().__init__()
        backbone, (tokens, width) = teacher.backbone, means.shape
        self.means, self.scale = means, scale
        self.blocks = copy.deepcopy(nn.ModuleList(backbone.blocks[teacher.depth :])).requires_grad_(not frozen)
        self.norm = copy.deepcopy(backbone.network.layernorm).requires_grad_(not frozen)
        if not frozen:
            self.norm.reset_parameters()
        self.projection = nn.Linear(width, width)
        for each in self.projection.parameters():
            nn.init.zeros_(each)
        self.positions = nn.Parameter(POSITION_SPREAD * torch.randn(tokens, width))
        blocks = (Block(width, backbone.network.config.num_attention_heads) for _ in range(2))
        self.decoder = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, width))
        self.to(means.device)

    def features(self, states: Tensor) -> Tensor:
        """The encoder's output before the new linear layer. These features are the ones probed and exported."""
        return self.norm(through(self.blocks, states))

    def decode(self, tokens: Tensor, masks: Tensor) -> Tensor:
        """Predict the teacher from the kept tokens. The class token is always masked, since it sees the whole image."""
        masks = nn.functional.pad(masks, (tokens.shape[1] - masks.shape[2], 0))
        kept = masks[..., None] * tokens[:, None] + self.positions
        return self.decoder(kept.flatten(0, 1)).view_as(kept) + self.scale * self.means

    def forward(self, states: Tensor, masks: Tensor, targets: Tensor) -> Tensor:
        """Return each image's reconstruction loss."""
        predicted = self.decode(self.projection(self.features(states)), masks)
        return (predicted - self.scale * targets).square().mean((1, 2, 3))


def calibration(targets: Tensor) -> tuple[Tensor, float]:
    """Return each position's mean target, and the scale s at which predicting the overall mean has a loss of 1."""
    return targets.mean((0, 1)), targets.var(correction=0).rsqrt().item()
