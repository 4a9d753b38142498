"""Continuous batching on a tiny real model: the order of requests, and that batching never changes an answer."""

import asyncio
import threading

import pytest
import torch

from steerboard import EngineError
from steerboard.serving.embedded.attention import GROWTH
from steerboard.serving.embedded.features import read_prompt, score_sentences
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.runners import ModelRunner, PackedRunner
from steerboard.serving.embedded.scheduler import SHARED_TOKENS, Scheduler, Task, plan
from steerboard.serving.embedded.sequence import Adapter, PrefixCache, Span, TokenSequence
from steerboard.serving.protocol import SLOTS
from tests.support.tiny import SHIFT, answer, ask, question

OPENING = "Both of these begin alike. " * 6
ADAPTER = Adapter({"model.layers.1.mlp.up_proj": (torch.eye(40, 4), torch.ones(4, 64))})
REQUESTS = [
    {},
    {"shift": SHIFT},
    {"shift": {2: {5: 40.0}}, "text": OPENING},
    {"temperature": 1, "seed": 3, "text": OPENING + "One"},
    {"temperature": 1.5, "top_p": 0.8, "seed": 4, "shift": SHIFT},
    {"choices": ["Yes", "No"]},
    {"adapter": ADAPTER, "text": OPENING},
    {"max_tokens": 3},
]


class RecordingReader(PackedRunner):
    """Records each pass, as (tokens read before, tokens read now) for each request in it."""

    def __init__(self, model):
        super().__init__(model)
        self.passes = []

    def read(self, spans, should_yield=None):
        self.passes.append([(span.sequence.read, span.count) for span in spans])
        super().read(spans, should_yield)


def scheduler_for(reader, room=10**6):
    scheduler = Scheduler(reader, room, lambda: 1)
    threading.Thread(target=scheduler.work, daemon=True).start()
    return scheduler


async def answer_through(scheduler, model, adapter=None, batch=False, **settings):
    chunks = scheduler.run(generate(model, question(**settings), adapter), batch=batch)
    return "".join([chunk.text async for chunk in chunks])


def task(unread, batch=False, read=0):
    return Task(iter(()), print, batch, TokenSequence([0] * (read + unread), 0, read=read, cache={}))


def counts(tasks, room=10**6):
    chosen = plan(tasks, 128, room)
    return [chosen[each].count if each in chosen else 0 for each in tasks]


@pytest.mark.parametrize("room", [10**6, 500], ids=["roomy", "preempting"])
def test_a_mixed_batch_answers_as_each_request_does_alone(tuned, room):
    reader = RecordingReader(tuned.model)

    async def together():
        scheduler = scheduler_for(reader, room)
        asked = (
            answer_through(scheduler, tuned.model, batch=n % 3 == 0, **request)
            for n, request in enumerate(REQUESTS * 2)
        )
        return await asyncio.gather(*asked)

    alone = [answer(tuned, **request) for request in REQUESTS]
    assert asyncio.run(together()) == alone * 2
    assert len(set(alone)) == len(alone)
    assert max(map(len, reader.passes)) > (4 if room > 500 else 1)


def test_a_model_that_cannot_be_packed_serves_several_requests_too(tiny):
    async def together(scheduler):
        return await asyncio.gather(*(answer_through(scheduler, tiny, **request) for request in REQUESTS[:4]))

    assert asyncio.run(together(scheduler_for(ModelRunner(tiny)))) == [
        answer(ModelRunner(tiny), **each) for each in REQUESTS[:4]
    ]


def test_a_sequence_that_loses_its_cache_gives_no_output_twice(tuned):
    sentences = ["One sentence. " * 12, "And another. " * 12]
    expected = next(tuned.run(score_sentences(tuned.model, sentences, 1)))
    steps, passes = score_sentences(tuned.model, sentences, 1), 0
    while isinstance(step := next(steps), TokenSequence):
        if (passes := passes + 1) == 3:
            step.forget()
        tuned.read([Span(step, min(step.unread, 100))])
    assert [each.log_probability for each in step] == pytest.approx([each.log_probability for each in expected])


def test_a_shared_prefix_is_reused_unless_it_was_steered(tuned):
    reader, model = RecordingReader(tuned.model), tuned.model
    scheduler, prompt = scheduler_for(reader), model.encode_chat(ask(OPENING))

    async def reused(steps):
        reader.passes.clear()
        results = [result async for result in scheduler.run(steps)]
        return reader.passes[0][0][0], results

    async def in_turn():
        _, steered = await reused(generate(model, question(OPENING, SHIFT)))
        # A text that runs on through the steered answer.
        longer = question()
        longer.prompt = model.tokenizer.decode(prompt) + "".join(chunk.text for chunk in steered)
        read, chunks = await reused(generate(model, longer))
        assert read == len(prompt) - 1
        assert chunks == list(tuned.run(generate(model, longer)))
        assert (await reused(generate(model, question(OPENING), ADAPTER)))[0] == 0

        for answered_next, text in [(False, "Half read"), (True, "Wholly read")]:
            await reused(read_prompt(model, ask(text), 1, answered_next=answered_next))
            read, chunks = await reused(generate(model, question(text, SHIFT)))
            assert (read == len(model.encode_chat(ask(text))) - 1) == answered_next
            assert "".join(chunk.text for chunk in chunks) == answer(tuned, text, shift=SHIFT)

    asyncio.run(in_turn())


def test_a_prompt_read_through_few_blocks_can_reuse_a_prefix_and_share_a_pass(tuned):
    prefixes, source = PrefixCache(), TokenSequence(list(range(30, 40)), 9)
    tuned.read([Span(source, 10)])
    prefixes.keep(source)
    half, alone = (TokenSequence(list(range(30, 60)), 20, False, recorded_blocks=[1], last_block=1) for _ in range(2))
    prefixes.lend(half)
    tuned.read([Span(half, 10)])
    tuned.read([Span(TokenSequence([40], 0), 1), Span(half, 10)])
    tuned.read([Span(alone, 30)])
    torch.testing.assert_close(half.states, alone.states, atol=1e-4, rtol=1e-4)


def test_kept_caches_stay_within_their_room_however_short_the_requests(tuned):
    prefixes, texts = PrefixCache(), [[first, 30, 31] for first in range(40, 45)]
    for tokens in texts:
        tuned.read([Span(sequence := TokenSequence(tokens, 2), 3)])
        prefixes.keep(sequence)
    prefixes.shrink(2 * (3 + GROWTH))
    again = [TokenSequence(tokens, 2) for tokens in texts]
    for sequence in again:
        prefixes.lend(sequence)
    assert [sequence.read for sequence in again] == [0, 0, 0, 2, 2]


def test_a_first_token_goes_ahead_of_all_batch_work():
    assert counts([task(1, True, 9), task(500, True), task(30), task(1, read=9)]) == [0, 0, 30, 1]


def test_batch_work_rides_along_with_an_answer_but_only_a_little():
    assert counts([task(500, True), task(1, read=9)]) == [SHARED_TOKENS, 1]
    assert counts([task(500, True), task(1, True, 9)]) == [127, 1]


def test_a_long_prompt_does_not_hold_up_a_short_one():
    assert counts([task(5000), task(20)]) == [108, 20]


def test_an_interactive_request_takes_a_slot_from_batch_work():
    assert counts([*(task(1, True, 9) for _ in range(SLOTS)), task(20)])[-1] == 20
    assert sum(counts([task(1, read=9) for _ in range(SLOTS + 5)])) == SLOTS


def test_short_of_memory_the_newest_batch_work_gives_up_its_cache():
    tasks = [task(1, True, 300), task(1, True, 300), task(1, read=300)]
    assert (counts(tasks, room=1000), [each.sequence.read for each in tasks]) == ([1, 0, 1], [300, 0, 300])
    assert counts([task(5000)], room=10) == [128]


def test_an_interactive_request_interrupts_a_batch_pass(tuned):
    reader, begun, arrived = RecordingReader(tuned.model), threading.Event(), threading.Event()

    def hold(*_):
        begun.set()
        arrived.wait(30)

    async def both():
        scheduler = scheduler_for(reader)
        background = asyncio.ensure_future(answer_through(scheduler, tuned.model, batch=True, text=OPENING))
        await asyncio.to_thread(begun.wait, 30)
        urgent = asyncio.ensure_future(answer_through(scheduler, tuned.model))
        await asyncio.sleep(0)
        arrived.set()
        return await asyncio.gather(background, urgent)

    with tuned.model.blocks[0].register_forward_hook(hold):
        assert asyncio.run(both()) == [answer(tuned, OPENING), answer(tuned)]
    first, second, third = reader.passes[:3]
    assert (first, second, third[-1]) == ([(0, 128)], [(0, 23)], (0, SHARED_TOKENS))


def test_hanging_up_frees_the_slot_for_the_next_pass(tuned):
    reader = RecordingReader(tuned.model)

    async def hang_up():
        scheduler, endless = scheduler_for(reader), question(max_tokens=900)
        endless.ignore_eos = True
        chunks = scheduler.run(generate(tuned.model, endless))
        await anext(chunks)
        await chunks.aclose()
        passes = len(reader.passes)
        await answer_through(scheduler, tuned.model, max_tokens=5)
        return reader.passes[passes + 1 :]

    assert {len(spans) for spans in asyncio.run(hang_up())} == {1}


def test_a_failed_pass_fails_its_requests_and_not_the_engine(tuned):
    scheduler = scheduler_for(tuned)
    with tuned.model.blocks[2].register_forward_hook(lambda *_: 1 / 0), pytest.raises(EngineError, match="by zero"):
        asyncio.run(answer_through(scheduler, tuned.model, shift=SHIFT))
    assert (asyncio.run(answer_through(scheduler, tuned.model)), scheduler.healthy) == (answer(tuned), True)
