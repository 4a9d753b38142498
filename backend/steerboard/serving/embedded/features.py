"""Hidden states and statistics of the logits, reduced in the engine so that they are small enough to send."""

from collections.abc import Sequence

import torch

from steerboard.core.types import Message
from steerboard.lm.hooks import check_block
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import Adapter, Steps, TokenSequence
from steerboard.serving.protocol import PromptScores, PromptState, SentenceFeatures, TokenScore

STATISTICS = ("log_probability", "log_rank", "top_choice", "entropy", "variance")  # The columns of `token_statistics`.


def score_sentences(model: LocalModel, sentences: Sequence[str], block: int) -> Steps[list[SentenceFeatures]]:
    """Read the sentences as one text, and yield each sentence's mean token statistics and hidden state."""
    spaced = [f" {sentence}" if place else sentence for place, sentence in enumerate(sentences)]
    encoded = [model.tokenize(sentence) for sentence in spaced]
    # With a token before it, the text's first token is predicted, and avoids position 0's outsized state.
    start_token = model.tokenizer.encode("\n", add_special_tokens=False)[-1]
    tokens = [start_token, *(token for sentence in encoded for token in sentence)]
    model.check_length(len(tokens))
    check_block(model, block)

    sequence = TokenSequence(tokens, wanted_from=0, recorded_blocks=[block])
    following = torch.tensor([*tokens[1:], start_token], device=model.device)
    statistics, states = [], []
    while sequence.unread:
        first = sequence.wanted_from
        yield sequence
        if sequence.read > first:
            statistics.append(token_statistics(sequence.logits, following[first : sequence.read]))
            states.append(sequence.states)

    lengths = [len(sentence) for sentence in encoded]
    by_sentence = zip(torch.cat(statistics)[:-1].split(lengths), torch.cat(states)[1:].split(lengths), strict=True)
    features = []
    for rows, state_rows in by_sentence:
        means = dict(zip(STATISTICS, rows.mean(0).tolist(), strict=True))
        features.append(SentenceFeatures(tokens=len(rows), state=_normalised(state_rows).mean(0).tolist(), **means))
    yield features


def token_statistics(logits: torch.Tensor, actual: torch.Tensor) -> torch.Tensor:
    """For each position: log-probability, log rank, whether it was the top choice, entropy and variance."""
    log_p = logits.log_softmax(-1)
    log_actual = log_p.gather(-1, actual[:, None])
    likelier = (log_p > log_actual).sum(-1).float()
    weighted = log_p.exp().mul_(log_p)
    entropy = -weighted.sum(-1)
    variance = weighted.mul_(log_p).sum(-1) - entropy**2
    return torch.stack([log_actual[:, 0], likelier.log1p(), (likelier == 0).float(), entropy, variance], dim=-1)


def score_tokens(model: LocalModel, text: str, top: int, adapter: Adapter | None = None) -> Steps[PromptScores]:
    """Score each token after the first, along with the `top` likeliest tokens at its position."""
    tokens = model.encode(text)
    sequence, places = TokenSequence(tokens[:-1], wanted_from=0, adapter=adapter), []
    while sequence.unread:
        first = sequence.wanted_from
        yield sequence
        for log_p, actual in zip(sequence.logits.log_softmax(-1), tokens[first + 1 : sequence.read + 1], strict=True):
            places.append(_token_scores(model, log_p, actual, top))
    yield PromptScores(prompt_token_ids=tokens, prompt_logprobs=[None, *places])


def _token_scores(model: LocalModel, log_p: torch.Tensor, actual: int, top: int) -> dict[int, TokenScore]:
    ranks = {actual: int((log_p >= log_p[actual]).sum())}
    ranks |= {token: rank for rank, token in enumerate(log_p.topk(top).indices.tolist(), start=1)}
    return {
        token: TokenScore(logprob=float(log_p[token]), rank=rank, decoded_token=model.tokenizer.decode(token))
        for token, rank in ranks.items()
    }


def read_prompt(
    model: LocalModel, messages: Sequence[Message], block: int, *, answered_next: bool = False
) -> Steps[PromptState]:
    """One block's state at the prompt's last token, and its mean from the last message on.

    Later blocks are skipped unless `answered_next` is set, in which case the answer can reuse the prompt's cache.
    """
    check_block(model, block)
    tokens, start = encode_with_start(model, messages)
    last_block = None if answered_next else block
    sequence = TokenSequence(tokens, start, predicts=False, recorded_blocks=[block], last_block=last_block)
    states = yield from sequence.read_all()
    directions = _normalised(states)
    yield PromptState(last=directions[-1].tolist(), mean=directions.mean(0).tolist())


def encode_with_start(model: LocalModel, messages: Sequence[Message]) -> tuple[list[int], int]:
    """A conversation's tokens, and where its last message begins among them."""
    tokens = model.encode_chat(messages)
    blank = model.encode_chat([*messages[:-1], Message(role="user", content="")])
    return tokens, next((place for place, (a, b) in enumerate(zip(tokens, blank, strict=False)) if a != b), 0)


def _normalised(states: torch.Tensor) -> torch.Tensor:
    """Scale each state to unit length, so that a few tokens with huge activations cannot dominate a mean."""
    return torch.nn.functional.normalize(states, dim=-1)
