"""Model runners: each runs one forward pass over the next tokens of several requests."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from steerboard.lm import segments
from steerboard.lm.hooks import recorded, shifted
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import SPANS, Span, Steps, T, TokenSequence

CPU_TOKENS, GPU_TOKENS = 128, 1024  # Per pass. More is no faster, and keeps other requests waiting.


class StopPass(Exception):
    """Raised between two blocks to end a pass."""


class ModelRunner:
    """Runs any model with transformers' own code, one request after another."""

    batches = False

    def __init__(self, model: LocalModel) -> None:
        self.model = model
        self.pass_tokens = CPU_TOKENS if model.device == "cpu" else GPU_TOKENS

    def read(self, spans: Sequence[Span], should_yield: Callable[[], bool] | None = None) -> None:
        """Read each span's tokens. Once `should_yield` returns true, the rest may be left unread."""
        for span in spans:
            if should_yield and should_yield():
                return
            with self._applied([span]) as states:
                logits, span.sequence.cache = self.model.forward(
                    span.tokens, span.sequence.cache, kept=max(1, len(_predicted_rows([span])))
                )
            _store_outputs([span], logits, states)

    def run(self, steps: Steps[T]) -> Iterator[T]:
        """Run one request to its end without a scheduler, and yield its results."""
        for step in steps:
            if isinstance(step, TokenSequence):
                self.read([Span(step, min(step.unread, self.pass_tokens))])
            else:
                yield step

    @contextmanager
    def _applied(self, spans: Sequence[Span]) -> Iterator[dict[int, list[torch.Tensor]]]:
        """Apply each request's shift and adapter to its own rows for one pass. Yields the recorded states by block."""
        rows = 0
        for span in spans:
            span.first_row, rows = rows, rows + span.count
        shifts: dict[int, torch.Tensor] = {}
        for span in spans:
            shifted_rows = span.rows_from(span.sequence.shifted_from)
            for block, vector in span.sequence.vectors.items():
                if block not in shifts:
                    shifts[block] = vector.new_zeros(rows, len(vector))
                shifts[block][shifted_rows] = vector

        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode())
            stack.callback(SPANS.reset, SPANS.set(spans))
            stack.enter_context(shifted(self.model, shifts))
            if (roles := _segment_rows(spans, rows)) is not None:
                stack.enter_context(segments.added(self.model, roles))
            blocks = {block for span in spans for block in span.sequence.recorded_blocks}
            yield {block: stack.enter_context(recorded(self.model, block)) for block in blocks}


class PackedRunner(ModelRunner):
    """Packs all requests' tokens into one row, so that the weights are read only once. Needs `attention.attend`."""

    batches = True

    def read(self, spans: Sequence[Span], should_yield: Callable[[], bool] | None = None) -> None:
        blocks, device = self.model.blocks, self.model.device
        for span in spans:
            span.sequence.cache = span.sequence.cache or {}
        tokens = [token for span in spans for token in span.tokens]
        positions = [span.sequence.read + place for span in spans for place in range(span.count)]
        logits, yielded = torch.empty(0), False

        def yield_if_asked(*_: Any) -> None:
            nonlocal yielded
            if yielded := bool(should_yield and should_yield()):
                raise StopPass

        with self._applied(spans) as states, ExitStack() as hooks, suppress(StopPass):
            if not (predicted := _predicted_rows(spans)):
                last = max(len(blocks) - 1 if (block := span.sequence.last_block) is None else block for span in spans)
                hooks.enter_context(blocks[last].register_forward_hook(_stop_pass))
            for each in blocks if should_yield else ():
                hooks.enter_context(each.register_forward_pre_hook(yield_if_asked))
            logits = self.model.network(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.tensor([positions], device=device),
                logits_to_keep=torch.tensor(predicted, device=device),
                use_cache=False,
            ).logits[0]
        if not yielded:  # An interrupted pass wrote only past `read`, and the next pass overwrites that.
            _store_outputs(spans, logits.float(), states)


def _segment_rows(spans: Sequence[Span], count: int) -> torch.Tensor | None:
    rows = None
    for span in spans:
        if (adapter := span.sequence.adapter) and (table := adapter.segment_table) is not None:
            rows = table.new_zeros(count, table.shape[1]) if rows is None else rows
            rows[span.rows] = table[span.sequence.segments_of(span.sequence.read, span.count)]
    return rows


def _predicted_rows(spans: Sequence[Span]) -> list[int]:
    wanted = [span.rows_from(span.sequence.wanted_from) for span in spans if span.sequence.predicts]
    return [row for rows in wanted for row in range(rows.start, rows.stop)]


def _store_outputs(spans: Sequence[Span], logits: torch.Tensor, states: dict[int, list[torch.Tensor]]) -> None:
    taken = 0
    for span in spans:
        sequence = span.sequence
        rows = span.rows_from(sequence.wanted_from)
        if sequence.predicts:
            sequence.logits = logits[taken : (taken := taken + rows.stop - rows.start)]
        if sequence.recorded_blocks:
            sequence.states = torch.cat([states[block][0][rows] for block in sequence.recorded_blocks], dim=-1)
        sequence.read += span.count
        sequence.wanted_from = max(sequence.wanted_from, sequence.read)


def _stop_pass(*_: Any) -> None:
    raise StopPass
