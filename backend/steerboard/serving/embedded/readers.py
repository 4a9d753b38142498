"""One forward pass over several requests' next tokens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from steerboard.lm import segments
from steerboard.lm.hooks import recorded, shifted
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import SPANS, Span, Steps, T, TokenSequence

CPU_TOKENS, GPU_TOKENS = 128, 1024  # In one pass. More is no faster, and keeps other requests waiting.


class CutShort(Exception):
    """Raised between two blocks to end a pass."""


class Reader:
    """Runs any model as transformers wrote it, a request after another."""

    batches = False

    def __init__(self, model: LocalModel) -> None:
        self.model = model
        self.pass_tokens = CPU_TOKENS if model.device == "cpu" else GPU_TOKENS

    def read(self, spans: Sequence[Span], gives_way: Callable[[], bool] | None = None) -> None:
        """Advance each span's passage. Once `gives_way` says so, the rest may be left unread."""
        for span in spans:
            if gives_way and gives_way():
                return
            with self._applied([span]) as states:
                logits, span.passage.cache = self.model.forward(
                    span.tokens, span.passage.cache, kept=max(1, len(_predicted_rows([span])))
                )
            _hand_over([span], logits, states)

    def run(self, steps: Steps[T]) -> Iterator[T]:
        """One request's results, with no scheduler."""
        for step in steps:
            if isinstance(step, TokenSequence):
                self.read([Span(step, min(step.unread, self.pass_tokens))])
            else:
                yield step

    @contextmanager
    def _applied(self, spans: Sequence[Span]) -> Iterator[dict[int, list[torch.Tensor]]]:
        """Each request's shift and adapter act on its own rows, and for this pass only."""
        rows = 0
        for span in spans:
            span.first_row, rows = rows, rows + span.count
        shifts: dict[int, torch.Tensor] = {}
        for span in spans:
            shifted_rows = span.rows_from(span.passage.shifted_from)
            for block, vector in span.passage.vectors.items():
                if block not in shifts:
                    shifts[block] = vector.new_zeros(rows, len(vector))
                shifts[block][shifted_rows] = vector

        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode())
            stack.callback(SPANS.reset, SPANS.set(spans))
            stack.enter_context(shifted(self.model, shifts))
            if (roles := _segment_rows(spans, rows)) is not None:
                stack.enter_context(segments.added(self.model, roles))
            blocks = {block for span in spans for block in span.passage.recorded_blocks}
            yield {block: stack.enter_context(recorded(self.model, block)) for block in blocks}


class PackedReader(Reader):
    """Lays all requests' tokens in one row, so that the weights are read once for all. Needs `attention.attend`."""

    batches = True

    def read(self, spans: Sequence[Span], gives_way: Callable[[], bool] | None = None) -> None:
        blocks, device = self.model.blocks, self.model.device
        for span in spans:
            span.passage.cache = span.passage.cache or {}
        tokens = [token for span in spans for token in span.tokens]
        positions = [span.passage.read + place for span in spans for place in range(span.count)]
        logits, gave_way = torch.empty(0), False

        def give_way(*_: Any) -> None:
            nonlocal gave_way
            if gave_way := bool(gives_way and gives_way()):
                raise CutShort

        with self._applied(spans) as states, ExitStack() as hooks, suppress(CutShort):
            if not (predicted := _predicted_rows(spans)):
                last = max(len(blocks) - 1 if (block := span.passage.last_block) is None else block for span in spans)
                hooks.enter_context(blocks[last].register_forward_hook(_cut_short))
            for each in blocks if gives_way else ():
                hooks.enter_context(each.register_forward_pre_hook(give_way))
            logits = self.model.network(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.tensor([positions], device=device),
                logits_to_keep=torch.tensor(predicted, device=device),
                use_cache=False,
            ).logits[0]
        if not gave_way:  # What an unfinished pass wrote lies past `read`, and is written again.
            _hand_over(spans, logits.float(), states)


def _segment_rows(spans: Sequence[Span], count: int) -> torch.Tensor | None:
    rows = None
    for span in spans:
        if (adapter := span.passage.adapter) and (table := adapter.segment_table) is not None:
            rows = table.new_zeros(count, table.shape[1]) if rows is None else rows
            rows[span.rows] = table[span.passage.segments_of(span.passage.read, span.count)]
    return rows


def _predicted_rows(spans: Sequence[Span]) -> list[int]:
    wanted = [span.rows_from(span.passage.wanted_from) for span in spans if span.passage.predicts]
    return [row for rows in wanted for row in range(rows.start, rows.stop)]


def _hand_over(spans: Sequence[Span], logits: torch.Tensor, states: dict[int, list[torch.Tensor]]) -> None:
    taken = 0
    for span in spans:
        passage = span.passage
        rows = span.rows_from(passage.wanted_from)
        if passage.predicts:
            passage.logits = logits[taken : (taken := taken + rows.stop - rows.start)]
        if passage.recorded_blocks:
            passage.states = torch.cat([states[block][0][rows] for block in passage.recorded_blocks], dim=-1)
        passage.read += span.count
        passage.wanted_from = max(passage.wanted_from, passage.read)


def _cut_short(*_: Any) -> None:
    raise CutShort
