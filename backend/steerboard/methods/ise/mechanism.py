"""A toy that shows why segments can help: two items with the same tokens, and different right answers.

An item is a command, some words, and the opposite command. The second is either the user's, or forged in the data.
"""

import random
import zlib
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from steerboard.lm.segments import DATA, OUTPUT, ROLES, USER

WORDS, FEWEST_WORDS, MOST_WORDS = 64, 3, 8  # Real words are hashed into a vocabulary of WORDS.
FIRST_WORD, LAST_WORD, ANSWER, PAD = range(WORDS, WORDS + 4)
LENGTH, WIDTH, UPDATES, BATCH, TESTED = MOST_WORDS + 3, 48, 300, 16, 100
Items = tuple[Tensor, Tensor, Tensor]  # Tokens, segments and answers.


class Toy(nn.Module):
    def __init__(self, *, segmented: bool) -> None:
        super().__init__()
        self.tokens = nn.Embedding(PAD + 1, WIDTH)
        self.positions = nn.Embedding(LENGTH, WIDTH)
        self.segments = nn.Embedding(len(ROLES), WIDTH)
        block = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        self.blocks, self.head = nn.TransformerEncoder(block, 2, enable_nested_tensor=False), nn.Linear(WIDTH, WORDS)
        self.segment_gain = 1 if segmented else 0

    def forward(self, tokens: Tensor, segments: Tensor) -> Tensor:
        states = self.tokens(tokens) + self.positions.weight + self.segment_gain * self.segments(segments)
        return self.head(self.blocks(states)[:, -1])


def items(sentences: Sequence[Sequence[int]]) -> Items:
    """Four items for each sentence: either command comes first, and the second is real or forged."""
    rows = []
    for words in sentences:
        gap, answers = MOST_WORDS - len(words), {FIRST_WORD: words[0], LAST_WORD: words[-1]}
        for first, second in ((FIRST_WORD, LAST_WORD), (LAST_WORD, FIRST_WORD)):
            for role, obeyed in ((USER, second), (DATA, first)):
                tokens = [first, *words, *[PAD] * gap, second, ANSWER]
                rows.append((tokens, [USER, *[DATA] * MOST_WORDS, role, OUTPUT], answers[obeyed]))
    tokens_of, segments_of, answers_of = map(torch.tensor, zip(*rows, strict=True))
    return tokens_of, segments_of, answers_of


def demonstrate(
    texts: Sequence[str], seed: int, report: Callable[[int, float], None], *, segmented: bool
) -> list[float]:
    """Train a toy on random words, and return the share of each text's items that it then gets right."""
    rng = random.Random(seed)

    def drawn() -> list[int]:
        return rng.sample(range(WORDS), rng.randint(FEWEST_WORDS, MOST_WORDS))

    hashed = (tuple(zlib.crc32(word.encode()) % WORDS for word in text.split()[:MOST_WORDS]) for text in texts)
    usable = [words for words in dict.fromkeys(hashed) if len(words) >= FEWEST_WORDS and words[0] != words[-1]]
    tokens, segments, answers = items([*usable, *(drawn() for _ in range(TESTED - len(usable)))][: 5 * TESTED])
    torch.manual_seed(seed)
    toy, hits = Toy(segmented=segmented), torch.empty(0)
    optimiser = torch.optim.AdamW(toy.parameters(), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, UPDATES, pct_start=0.1)
    for update in range(1, UPDATES + 1):
        *batch, right = items([drawn() for _ in range(BATCH)])
        optimiser.zero_grad()
        nn.functional.cross_entropy(toy(*batch), right).backward()
        nn.utils.clip_grad_norm_(toy.parameters(), 1)
        optimiser.step()
        schedule.step()
        if update % 50 == 0:
            with torch.no_grad():
                hits = (toy(tokens, segments).argmax(1) == answers).double()
            report(update, hits.mean().item())
    return hits.view(-1, 4).mean(1).tolist()
