"""Inner states and whole-vocabulary statistics, reduced to a size worth sending."""

from collections.abc import Sequence

import torch

from steerboard.serving.embedded.hooks import recorded
from steerboard.serving.embedded.model import LocalModel, Steps, chunks
from steerboard.serving.protocol import Message, PromptState, SentenceFeatures


def score_sentences(model: LocalModel, sentences: Sequence[str], block: int) -> Steps[list[SentenceFeatures]]:
    """Read the sentences as one passage, and describe each."""
    encoded = [
        model.tokenizer.encode(
            f" {sentence}" if place else sentence, add_special_tokens=False, split_special_tokens=True
        )
        for place, sentence in enumerate(sentences)
    ]
    # A lead-in gives the first token a prediction, and takes the outsized state of position 0 upon itself.
    lead_in = model.tokenizer.encode("\n", add_special_tokens=False)[-1]
    tokens = [lead_in, *(token for sentence in encoded for token in sentence)]
    model.check_length(len(tokens))

    statistics, states, cache = [], [], None
    for chunk, following in zip(chunks(tokens), chunks([*tokens[1:], lead_in]), strict=True):
        with recorded(model, block) as state:
            logits, cache = model.forward(chunk, cache, all_logits=True)
        statistics.append(token_statistics(logits, torch.tensor(following, device=model.device)))
        states += state
        yield None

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


def read_prompt(model: LocalModel, messages: Sequence[Message], block: int) -> Steps[PromptState]:
    """One block's state at the prompt's last token, and its mean from the last message on."""
    tokens = model.encode_chat(messages)
    blank = model.encode_chat([*messages[:-1], Message(role="user", content="")])
    start = next((place for place, (a, b) in enumerate(zip(tokens, blank, strict=False)) if a != b), 0)

    states, cache = [], None
    for chunk in chunks(tokens):
        with recorded(model, block) as state:
            _, cache = model.forward(chunk, cache)
        states += state
        yield None
    directions = _direction(torch.cat(states))
    yield PromptState(last=directions[-1].tolist(), mean=directions[start:].mean(0).tolist())


def _direction(states: torch.Tensor) -> torch.Tensor:
    """Unit length, so that a few tokens with huge activations cannot drown the rest."""
    return torch.nn.functional.normalize(states, dim=-1)
