"""Inner states and whole-vocabulary statistics, reduced to a size worth sending."""

from collections.abc import Sequence

import torch

from steerboard.core.types import Message
from steerboard.lm.hooks import check_block
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import Adapter, Steps, TokenSequence
from steerboard.serving.protocol import PromptScores, PromptState, SentenceFeatures, TokenScore


def score_sentences(model: LocalModel, sentences: Sequence[str], block: int) -> Steps[list[SentenceFeatures]]:
    """Read the sentences as one passage, and describe each."""
    encoded = [
        model.tokenizer.encode(
            f" {sentence}" if place else sentence, add_special_tokens=False, split_special_tokens=True
        )
        for place, sentence in enumerate(sentences)
    ]
    lead_in = _lead_in(model)
    tokens = [lead_in, *(token for sentence in encoded for token in sentence)]
    model.check_length(len(tokens))
    check_block(model, block)

    passage = TokenSequence(tokens, wanted_from=0, recorded_blocks=[block])
    following = torch.tensor([*tokens[1:], lead_in], device=model.device)
    statistics, states = [], []
    while passage.unread:
        first = passage.wanted_from
        yield passage
        if passage.read > first:
            statistics.append(token_statistics(passage.logits, following[first : passage.read]))
            states.append(passage.states)

    lengths = [len(sentence) for sentence in encoded]
    features = []
    for rows, state_rows in zip(
        torch.cat(statistics)[:-1].split(lengths), torch.cat(states)[1:].split(lengths), strict=True
    ):
        log_probability, log_rank, top_choice, entropy, variance = rows.mean(0).tolist()
        features.append(
            SentenceFeatures(
                tokens=len(rows),
                log_probability=log_probability,
                log_rank=log_rank,
                top_choice=top_choice,
                entropy=entropy,
                variance=variance,
                state=_direction(state_rows).mean(0).tolist(),
            )
        )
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
    """For each token after the first: its own score, and then those of the `top` likeliest in its place."""
    tokens = model.encode(text)
    passage, places = TokenSequence(tokens[:-1], wanted_from=0, adapter=adapter), []
    while passage.unread:
        first = passage.wanted_from
        yield passage
        for log_p, actual in zip(passage.logits.log_softmax(-1), tokens[first + 1 : passage.read + 1], strict=True):
            ranks = {actual: int((log_p >= log_p[actual]).sum())}
            ranks |= {token: rank for rank, token in enumerate(log_p.topk(top).indices.tolist(), start=1)}
            places.append(
                {
                    token: TokenScore(
                        logprob=float(log_p[token]), rank=rank, decoded_token=model.tokenizer.decode(token)
                    )
                    for token, rank in ranks.items()
                }
            )
    yield PromptScores(prompt_token_ids=tokens, prompt_logprobs=[None, *places])


def read_prompt(
    model: LocalModel, messages: Sequence[Message], block: int, *, answered_next: bool = False
) -> Steps[PromptState]:
    """One block's state at the prompt's last token, and its mean from the last message on.

    The later blocks run only for a prompt that is answered next, which then need not be read again.
    """
    check_block(model, block)
    tokens, start = encode_with_start(model, messages)
    passage = TokenSequence(
        tokens, start, predicts=False, recorded_blocks=[block], last_block=None if answered_next else block
    )
    states = []
    while passage.unread:
        yield passage
        states.append(passage.states)
    directions = _direction(torch.cat(states))
    yield PromptState(last=directions[-1].tolist(), mean=directions.mean(0).tolist())


def encode_with_start(model: LocalModel, messages: Sequence[Message]) -> tuple[list[int], int]:
    """A conversation's tokens, and where its last message begins among them."""
    tokens = model.encode_chat(messages)
    blank = model.encode_chat([*messages[:-1], Message(role="user", content="")])
    return tokens, next((place for place, (a, b) in enumerate(zip(tokens, blank, strict=False)) if a != b), 0)


def _lead_in(model: LocalModel) -> int:
    """It gives the first token a prediction, and takes the outsized state of position 0 upon itself."""
    return model.tokenizer.encode("\n", add_special_tokens=False)[-1]


def _direction(states: torch.Tensor) -> torch.Tensor:
    """Unit length, so that a few tokens with huge activations cannot drown the rest."""
    return torch.nn.functional.normalize(states, dim=-1)
