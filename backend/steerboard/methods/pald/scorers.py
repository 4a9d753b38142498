"""Text scores T that plug into PaLD. These come from an engine; `networks` has those that need a private copy."""

import asyncio
import math
from collections.abc import Sequence
from statistics import fmean

from steerboard.methods.pald.search import Scorer
from steerboard.serving.client import Engine
from steerboard.serving.protocol import PromptScores, SentenceFeatures

TOGETHER = 8  # Requests sent at once. An engine reads short texts faster side by side.


def curvature(text: SentenceFeatures) -> float:
    """Fast-DetectGPT with p = q: Σ (log p(x) − μ) / √Σ s, where μ is minus the entropy and s the variance."""
    return text.tokens * (text.log_probability + text.entropy) / math.sqrt(max(text.tokens * text.variance, 1e-12))


def log_rank(text: PromptScores) -> float:
    """Minus the mean log rank of its tokens (Solaiman et al., 2019). It needs no whole distribution."""
    pairs = zip(text.prompt_token_ids, text.prompt_logprobs, strict=True)
    return -fmean(math.log(scores[token].rank) for token, scores in pairs if scores)


async def ask_fast_detectgpt(texts: Sequence[str], engine: Engine) -> list[float]:
    return [curvature(features) for [features] in await asyncio.gather(*(engine.score([text], 0) for text in texts))]


async def ask_log_rank(texts: Sequence[str], engine: Engine) -> list[float]:
    # The line end gives the first word a rank. The space keeps a typed control token from being obeyed.
    prompts = ["\n" + text.replace("<|", "< |") for text in texts]
    return [log_rank(scores) for scores in await asyncio.gather(*map(engine.prompt_scores, prompts))]


async def ask_encoder(texts: Sequence[str], engine: Engine) -> list[float]:
    """The mean of the log-odds that the detector's encoder gives a text's tokens."""
    return [outputs[0] for [outputs] in await asyncio.gather(*(engine.classify([text]) for text in texts))]


def cached(scorer: Scorer) -> Scorer:
    """Wrap a scorer so that each distinct text is scored once."""
    known: dict[str, float] = {}

    def scores(texts: Sequence[str]) -> list[float]:
        new = [text for text in dict.fromkeys(texts) if text not in known]
        for start in range(0, len(new), TOGETHER):
            known.update(zip(part := new[start : start + TOGETHER], scorer(part), strict=True))
        return [known[text] for text in texts]

    return scores
