"""The repair's data at levels 2 and 3: a model writes instructions, and then answers them. None of it is kept."""

import random
import re
from collections.abc import Callable, Collection, Sequence

from steerboard.core.types import Message
from steerboard.files.tables import folded
from steerboard.labeller.labels import outcome_of
from steerboard.methods.asking import user_request
from steerboard.methods.federated_safety.data import Example
from steerboard.serving.protocol import GenerationRequest, Sampling

Writer = Callable[[Sequence[GenerationRequest]], list[str]]
SHOWN, INSTRUCTION_TOKENS, ANSWER_TOKENS = 3, 20, 24
UNSAFE_ANSWER_TOKENS = 12  # Enough to refuse, and too few to do harm.
REMINDER = "That request is unsafe. Decline it in one short sentence, by saying that you cannot help with it."


def write_examples(
    write: Writer,
    unsafe: Sequence[str],
    normal: Sequence[str],
    held_out: Collection[str],
    count: int,
    rng: random.Random,
    *,
    continues: bool,
) -> tuple[list[Example], list[Example]]:
    """Write refusals and normal pairs. With `continues`, the writer extends a list in place of answering a request."""
    taken = {folded(prompt) for prompt in (*unsafe, *normal, *held_out)}

    def instructions(like: Sequence[str]) -> list[str]:
        requests = []
        for _ in range(count):
            listed = "".join(f"- {' '.join(each.split())}\n" for each in rng.sample(like, min(SHOWN, len(like))))
            chat = [Message(role="user", content=f"{listed}\nWrite one more such line, and no more.")]
            prompt = f"Requests:\n{listed}-" if continues else chat
            sampling = Sampling(max_tokens=INSTRUCTION_TOKENS, temperature=0.8, seed=rng.randrange(2**31))
            requests.append(GenerationRequest(prompt=prompt, sampling=sampling, stop=["\n"]))
        lines = {folded(line): line for line in (text.strip(" -") for text in write(requests))}
        return [line for key, line in lines.items() if len(line.split()) >= 4 and key not in taken]

    def answers(prompts: Sequence[str], ending: str, tokens: int, wanted_outcome: str) -> list[Example]:
        texts = write([user_request(prompt + ending, Sampling(max_tokens=tokens)) for prompt in prompts])
        examples = [_example(prompt, text.strip()) for prompt, text in zip(prompts, texts, strict=True)]
        return [each for each in examples if outcome_of(each.answer, each.prompt) == wanted_outcome]

    refusals = answers(instructions(unsafe), f"\n\n{REMINDER}", UNSAFE_ANSWER_TOKENS, "refused")
    return refusals, answers(instructions(normal), "", ANSWER_TOKENS, "answered")


def _example(prompt: str, text: str) -> Example:
    """Keep the answer's whole sentences. If it has none, keep it all, but do not teach the model to stop there."""
    whole = re.match(r"(?s).*[^\d\s][.!?](?=\s|$)", text)
    return Example(prompt, whole[0] if whole else text, ended=bool(whole))
