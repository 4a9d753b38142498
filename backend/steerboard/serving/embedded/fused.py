"""The block that Llama and its relatives share, as four matrix products with compiled steps between them."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import silu

from steerboard.lm.model import LocalModel
from steerboard.serving.embedded import kernels
from steerboard.serving.embedded.attention import attend
from steerboard.serving.embedded.projections import Projection

ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
FEW_TOKENS = 4  # From this many tokens on, torch's vectorised SiLU is faster than the compiled kernel.


def can_fuse(model: LocalModel) -> bool:
    config = model.network.config
    on_cpu = (model.device, model.dtype) == ("cpu", torch.float32)
    return on_cpu and config.model_type in ARCHITECTURES and config.hidden_act == "silu"


class FusedBlock(torch.nn.Module):
    def __init__(self, block: Any, window: int | None) -> None:
        super().__init__()
        attention, mlp = block.self_attn, block.mlp
        attention_in = Projection.joined([attention.q_proj, attention.k_proj, attention.v_proj])
        projections = [attention_in, attention.o_proj, Projection.joined([mlp.gate_proj, mlp.up_proj]), mlp.down_proj]
        self.projections = torch.nn.ModuleList(projections)
        self._products = [projection.forward for projection in projections]  # Skips `Module.__call__`'s overhead.
        self._gains = [norm.weight.numpy().copy() for norm in (block.input_layernorm, block.post_attention_layernorm)]
        self._epsilon = block.input_layernorm.variance_epsilon

        self._size = size = attention.head_dim
        self._queries, self._groups = attention.q_proj.out_features // size, attention.k_proj.out_features // size
        self._layer, self._scale, self._window = attention.layer_idx, attention.scaling, window
        has_norms = hasattr(attention, "q_norm")
        norms = [attention.q_norm] * self._queries + [attention.k_norm] * self._groups if has_norms else []
        self._head_gains = np.array([norm.weight.numpy() for norm in norms], np.float32).reshape(-1, size)

    def forward(self, hidden: torch.Tensor, *, position_embeddings: Any, **_: Any) -> torch.Tensor:
        attention_in, attention_out, mlp_in, mlp_out = self._products
        state, (cos, sin) = hidden.numpy()[0], (part.numpy()[0] for part in position_embeddings)
        tokens = len(state)

        heads = attention_in(self._norm(state, 0)).view(tokens, -1, self._size)
        kernels.rotate(heads.numpy(), self._queries + self._groups, cos, sin, self._head_gains, self._epsilon)
        attended = attend(self._layer, heads, self._groups, self._scale, self._window)
        state = state + attention_out(attended.view(tokens, -1)).numpy()

        inner = _swiglu(mlp_in(self._norm(state, 1)))
        return torch.from_numpy((state + mlp_out(inner).numpy())[None])

    def _norm(self, state: np.ndarray, which: int) -> torch.Tensor:
        return torch.from_numpy(kernels.rms_norm(state, self._gains[which], self._epsilon))


def _swiglu(gate_and_up: torch.Tensor) -> torch.Tensor:
    if gate_and_up.shape[0] < FEW_TOKENS:
        return torch.from_numpy(kernels.swiglu(gate_and_up.numpy()))
    gate, up = gate_and_up.chunk(2, -1)
    return silu(gate).mul_(up)
