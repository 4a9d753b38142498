"""The model's matrix products: their kernels, and each request's LoRA adapter on top."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, Self

import torch
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from steerboard.serving.embedded.passage import SPANS

HALF_ROUNDING = 2**-25  # The most that float16 moves a bfloat16 number that is too small for it.
INPUT_LEVELS = 63  # Seven bits: with eight, AVX2's 16-bit sums overflow.


class Projection(torch.nn.Module):
    """One or several of the model's linear layers, side by side, which share an input."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, columns: Mapping[str, slice]) -> None:
        super().__init__()
        self.columns = columns  # By the layers' own names.
        self.bias = bias
        self.out_features, self.in_features = weight.shape
        self._weight: torch.Tensor | None = weight
        self._unpack: Callable[[], torch.Tensor] = torch.Tensor
        self._product: Callable[[torch.Tensor], torch.Tensor] = partial(linear, weight=weight, bias=bias)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = [name for part in parts for name in part.columns]
        ends = accumulate(part.out_features for part in parts)
        columns = {
            name: slice(end - part.out_features, end) for name, part, end in zip(names, parts, ends, strict=True)
        }
        biases = [part.bias for part in parts if part.bias is not None]
        return cls(torch.cat([part.weight for part in parts]), torch.cat(biases) if biases else None, columns)

    @property
    def weight(self) -> torch.Tensor:
        """A few architectures read a layer's weight themselves."""
        if self._weight is None:
            self._weight = self._unpack()
        return self._weight

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = self._product(inputs)
        for span in SPANS.get():
            if adapter := span.passage.adapter:
                for name, columns in self.columns.items():
                    if name in adapter:
                        down, up = adapter[name]
                        outputs[..., span.rows, columns] += inputs[..., span.rows, :] @ down @ up
        return outputs

    def halve(self) -> None:
        """Keep 16-bit weights in 16 bits, and still compute in float32. A token's time goes on reading them."""
        if (self.weight.half().float() - self.weight).abs().max() > HALF_ROUNDING:
            return
        packed = torch.ops.quantized.linear_prepack_fp16(self.weight, self.bias)
        product = torch.ops.quantized.linear_dynamic_fp16.default._op  # Its Python wrapper costs a tenth of a token.
        self._product = lambda inputs: product(inputs, packed)
        self._weight, self._unpack = None, lambda: packed.unpack()[0]

    def quantise(self) -> None:
        """8-bit weights, and inputs scaled token by token, so that no request's rounding depends on another's."""
        scales = self.weight.abs().amax(1).clamp_min(1e-12).double() / 127
        with warnings.catch_warnings(action="ignore"):  # torch is pinned to a release that has these.
            weight = torch.quantize_per_channel(self.weight, scales, torch.zeros_like(scales).long(), 0, torch.qint8)
        packed = torch.ops.quantized.linear_prepack(weight, None)
        self._product = partial(_int8_product, packed, self.bias)
        self._weight, self._unpack = None, lambda: packed.unpack()[0].dequantize()


def replace_linear_layers(network: torch.nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) in (torch.nn.Linear, Conv1D):
            layer: Any = module
            weight = layer.weight.detach() if type(layer) is torch.nn.Linear else layer.weight.T.contiguous()
            bias = None if layer.bias is None else layer.bias.detach()
            network.set_submodule(name, Projection(weight, bias, {name: slice(0, len(weight))}))


def projections_of(network: torch.nn.Module) -> list[Projection]:
    return [module for module in network.modules() if isinstance(module, Projection)]


def _int8_product(packed: Any, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    sizes = inputs.abs().amax(-1, keepdim=True).clamp_min_(1e-12)
    outputs = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
        inputs / sizes, 1 / INPUT_LEVELS, INPUT_LEVELS + 1, packed
    ).mul_(sizes)
    return outputs if bias is None else outputs.add_(bias)
