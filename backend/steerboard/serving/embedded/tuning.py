"""Making a loaded model fast. A rewrite is kept only if the model still predicts what transformers' own code does."""

import logging
from functools import partial
from pathlib import Path

import torch
from transformers import AttentionInterface, DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from steerboard.lm import hardware
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded import attention
from steerboard.serving.embedded.fused import FusedBlock, can_fuse
from steerboard.serving.embedded.projections import projections_of, quantise_all, replace_linear_layers
from steerboard.serving.embedded.runners import ModelRunner, PackedRunner
from steerboard.serving.embedded.sequence import Span, TokenSequence
from steerboard.serving.protocol import Agreement

SAMPLE = Path(__file__).with_name("sample.txt")  # Model-written prose.
CHECK_TOKENS = 6


def tune(model: LocalModel) -> ModelRunner:
    """The fastest runner that matches the model's own outputs. It changes the network, which then cannot be trained."""
    expected = _check_logits(ModelRunner(model))
    replace_linear_layers(model.network)
    reader = _pack(model, expected) or ModelRunner(model)
    if reader.batches and can_fuse(model):
        _fuse(reader, expected)
    if hardware.has_packed_kernels(model.device, model.dtype):
        for projection in projections_of(model.network):
            projection.halve()
    hardware.return_freed_memory()
    return reader


def quantise(reader: ModelRunner) -> Agreement:
    """Switch to int8, and measure how often the model's first choice of token stays the same on other text."""
    parts = SAMPLE.read_text(encoding="utf-8").split("\n\n", 1)
    fitting, tokens = (reader.model.tokenizer.encode(part)[: reader.model.context - 1] for part in parts)
    before = read_logits(reader, tokens).argmax(-1)
    quantise_all(reader.model.network, lambda: read_logits(reader, fitting))
    hardware.return_freed_memory()
    return Agreement(count=int((read_logits(reader, tokens).argmax(-1) == before).sum()), total=len(tokens))


def read_logits(reader: ModelRunner, tokens: list[int]) -> torch.Tensor:
    sequence, logits = TokenSequence(tokens, wanted_from=0), []
    while sequence.unread:
        reader.read([Span(sequence, min(sequence.unread, reader.pass_tokens))])
        logits.append(sequence.logits)
    return torch.cat(logits)


def _pack(model: LocalModel, expected: torch.Tensor) -> ModelRunner | None:
    network, config = model.network, model.network.config.get_text_config()
    # Rule out what a short check would miss: recurrent layers, chunked attention and length-dependent RoPE.
    if (
        not network.is_backend_compatible()
        or any(type(layer) not in (DynamicLayer, DynamicSlidingWindowLayer) for layer in _cache_layers(model))
        or getattr(config, "attention_chunk_size", None)
        or any(kind in str(getattr(config, "rope_parameters", "")) for kind in ("dynamic", "longrope"))
    ):
        return None
    own, name = config._attn_implementation, f"{attention.NAME}_{id(model)}"
    AttentionInterface.register(name, partial(attention.packed_attention, _windows(model)))
    config._attn_implementation = name
    if _agrees(reader := PackedRunner(model), expected):
        return reader
    config._attn_implementation = own
    return None


def _fuse(reader: ModelRunner, expected: torch.Tensor) -> None:
    """Fuse every block. Only the first is checked, so that the weights are never in memory twice."""
    blocks, windows = reader.model.blocks, _windows(reader.model)
    for number in range(len(blocks)):
        own = blocks[number]
        blocks[number] = FusedBlock(own, windows[number])
        if number == 0 and not _agrees(reader, expected):
            blocks[number] = own
            return


def _agrees(reader: ModelRunner, expected: torch.Tensor) -> bool:
    try:
        error = (_check_logits(reader) - expected).norm() / expected.norm()
    except Exception:  # Any error from an architecture's code means that the check failed.
        logging.info("A faster path does not suit this model", exc_info=True)
        return False
    return bool(error < (1e-4 if reader.model.dtype == torch.float32 else 5e-2))


def _check_logits(reader: ModelRunner) -> torch.Tensor:
    """Read two texts in two passes. The second pass uses the caches, and mixes prefill with decoding."""
    first, second = (TokenSequence(list(range(start, start + CHECK_TOKENS)), wanted_from=0) for start in (40, 70))
    reader.read([Span(first, CHECK_TOKENS - 1), Span(second, 2)])
    reader.read([Span(first, 1), Span(second, CHECK_TOKENS - 2)])
    return torch.cat([first.logits, second.logits])


def _cache_layers(model: LocalModel) -> list[object]:
    return DynamicCache(config=model.network.config).layers


def _windows(model: LocalModel) -> list[int | None]:
    return [getattr(layer, "sliding_window", None) for layer in _cache_layers(model)]
