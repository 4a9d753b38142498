"""The model's matrix products: their kernels, and each request's LoRA adapter on top, read as peft saves it."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from steerboard.core.errors import InputError
from steerboard.lm import adapters
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import SPANS, Adapter, Factors

HALF_ROUNDING = 2**-25  # The largest error when float16 holds a bfloat16 number that is too small for it.
TINY = 1e-12
INPUT_LEVELS = 63  # Seven bits: with eight, AVX2's 16-bit sums overflow.


class Projection(torch.nn.Module):
    """A linear layer, or several that share an input joined into one product, with per-request LoRA on top."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, columns: Mapping[str, slice]) -> None:
        super().__init__()
        self.columns = columns  # Each original layer's output columns, by its name.
        self.bias = bias
        self.out_features, self.in_features = weight.shape
        self._weight: torch.Tensor | None = weight
        self._unpack: Callable[[], torch.Tensor] = torch.Tensor
        self._product: Callable[[torch.Tensor], torch.Tensor] = partial(linear, weight=weight, bias=bias)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns, end = {}, 0
        for part in parts:
            [name] = part.columns
            columns[name] = slice(end, end := end + part.out_features)
        biases = [part.bias for part in parts if part.bias is not None]
        return cls(torch.cat([part.weight for part in parts]), torch.cat(biases) if biases else None, columns)

    @property
    def weight(self) -> torch.Tensor:
        """The weight, unpacked on demand, since a few architectures read it directly."""
        if self._weight is None:
            self._weight = self._unpack()
        return self._weight

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = self._product(inputs)
        for span in SPANS.get():
            if adapter := span.sequence.adapter:
                for name, columns in self.columns.items():
                    if name in adapter.factors:
                        down, up = adapter.factors[name]
                        outputs[..., span.rows, columns] += inputs[..., span.rows, :] @ down @ up
        return outputs

    def halve(self) -> None:
        """Store the weight in 16 bits if that loses nothing, and still compute in float32. Decoding is memory-bound."""
        if (self.weight.half().float() - self.weight).abs().max() > HALF_ROUNDING:
            return
        packed = torch.ops.quantized.linear_prepack_fp16(self.weight, self.bias)
        # The Python wrapper would add a tenth to each token's time.
        product = torch.ops.quantized.linear_dynamic_fp16.default._op
        self._product = lambda inputs: product(inputs, packed)
        self._weight, self._unpack = None, lambda: packed.unpack()[0]

    @contextmanager
    def measuring_inputs(self) -> Iterator[list[torch.Tensor]]:
        """Record, for each pass, the mean size of each input feature relative to its token's largest feature."""
        product, sizes_seen = self._product, []

        def measured(inputs: torch.Tensor) -> torch.Tensor:
            sizes = inputs.abs().flatten(0, -2)
            sizes_seen.append((sizes / sizes.amax(-1, keepdim=True).clamp_min(TINY)).mean(0))
            return product(inputs)

        self._product = measured
        try:
            yield sizes_seen
        finally:
            self._product = product

    def quantise(self, sizes_seen: Sequence[torch.Tensor]) -> None:
        """Switch to 8-bit weights. Inputs are scaled per token, so no request's rounding depends on another's.

        A few inputs are always huge, and would round the rest to nothing. As in SmoothQuant (Xiao et al., 2023), part
        of their size moves into the weights.
        """
        if not sizes_seen:
            return
        sizes = torch.stack(list(sizes_seen)).mean(0).clamp_min(1e-4)
        smoothing = (sizes / self.weight.abs().mean(0).clamp_min(1e-6)).sqrt()
        smoothed = self.weight * smoothing
        scales = smoothed.abs().amax(1).clamp_min(TINY).double() / 127
        with warnings.catch_warnings(action="ignore"):  # torch is pinned to a release that has these.
            weight = torch.quantize_per_channel(smoothed, scales, torch.zeros_like(scales).long(), 0, torch.qint8)
        packed = torch.ops.quantized.linear_prepack(weight, None)
        self._product = partial(_int8_product, packed, smoothing, self.bias)
        self._weight, self._unpack = None, lambda: packed.unpack()[0].dequantize() / smoothing


def replace_linear_layers(network: torch.nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) in (torch.nn.Linear, Conv1D):
            layer: Any = module
            weight = layer.weight.detach() if type(layer) is torch.nn.Linear else layer.weight.T.contiguous()
            bias = None if layer.bias is None else layer.bias.detach()
            network.set_submodule(name, Projection(weight, bias, {name: slice(0, len(weight))}))


def projections_of(network: torch.nn.Module) -> list[Projection]:
    return [module for module in network.modules() if isinstance(module, Projection)]


def quantise_all(network: torch.nn.Module, sample_pass: Callable[[], object]) -> None:
    """Switch every projection to int8. `sample_pass` shows them typical inputs first."""
    with ExitStack() as stack:
        seen = {each: stack.enter_context(each.measuring_inputs()) for each in projections_of(network)}
        sample_pass()
    for projection, sizes in seen.items():
        projection.quantise(sizes)


def _int8_product(
    packed: Any, smoothing: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor
) -> torch.Tensor:
    inputs = inputs / smoothing
    sizes = inputs.abs().amax(-1, keepdim=True).clamp_min_(TINY)
    outputs = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
        inputs.div_(sizes), 1 / INPUT_LEVELS, INPUT_LEVELS + 1, packed
    ).mul_(sizes)
    return outputs if bias is None else outputs.add_(bias)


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
