"""Conversations as tokens, with the places that are scored. Sequences that begin alike are packed to share a pass."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch

from steerboard.core.errors import InputError
from steerboard.core.types import Message
from steerboard.lm.model import LocalModel
from steerboard.votes.preferences import Pair, turns_in


class Scored(NamedTuple):
    tokens: tuple[int, ...]
    places: tuple[int, ...]  # Of the tokens whose log-probabilities count.
    segments: tuple[int, ...] = ()  # Each token's role, for a model with a segment table.

    def whole(self) -> "Scored":
        return self._replace(places=tuple(range(1, len(self.tokens))))


Group = tuple[Scored, ...]  # Such as two answers to one prompt.


class Exchange(NamedTuple):
    question: str
    answer: str
    ended: bool = True  # An answer that was cut off must not teach the model to stop there.


class Packing:
    """A tree of tokens, laid in a row: a beginning that sequences share is there once."""

    def __init__(self, group: Group) -> None:
        self.tokens, self.positions, self.segments = list[int](), list[int](), list[int]()
        self.slots: list[torch.Tensor] = []  # Where each sequence's tokens lie.
        branches: dict[tuple[int, ...], int] = {}
        for each in group:
            path = [-1]
            for position, token in enumerate(each.tokens):
                segment = each.segments[position : position + 1]
                path.append(branches.setdefault((path[-1], token, *segment), len(self.tokens)))
                if path[-1] == len(self.tokens):
                    self.tokens.append(token)
                    self.positions.append(position)
                    self.segments += segment
            self.slots.append(torch.tensor(path[1:]))

    def visible(self) -> torch.Tensor | None:
        """Which token may attend to which. None where that is simply every earlier one."""
        if len(self.slots) == 1:
            return None
        owners = torch.zeros(len(self.tokens), len(self.slots))
        for number, slots in enumerate(self.slots):
            owners[slots, number] = 1
        return (owners @ owners.T > 0).tril()


class Chat:
    """An answer has the same tokens after any prompt. A control token typed into it stays text."""

    def __init__(self, model: LocalModel) -> None:
        self._model = model

    def spell(self, text: str) -> list[int]:
        return self._model.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def answers(self, prompt: str, answers: Sequence[str], most_tokens: int) -> Group | None:
        """Earlier turns are dropped, alike for all the answers, until the longest fits. None if it never does."""
        spelt = [[*self.spell(answer), self.end] for answer in answers]
        room = min(most_tokens, self._model.context) - max(map(len, spelt))
        messages = [Message.model_validate({"role": role, "content": text}) for role, text in turns_in(prompt)]
        for first in (n for n, message in enumerate(messages) if n == 0 or message.role == "user"):
            try:
                start = self._model.encode_chat(messages[first:])
            except InputError:
                continue
            if len(start) <= room:
                return tuple(
                    Scored((*start, *each), tuple(range(len(start), len(start) + len(each)))) for each in spelt
                )
        return None

    def instead(self, scored: Scored, answer: str) -> Scored:
        """Another answer after the same prompt, as far as the model's window reaches."""
        tokens = (*scored.tokens[: scored.places[0]], *self.spell(answer), self.end)[: self._model.context]
        return Scored(tokens, tuple(range(scored.places[0], len(tokens))))

    def fits(self, pair: Pair, most_tokens: int) -> bool:
        return self.answers(pair.prompt, (pair.chosen, pair.rejected), most_tokens) is not None

    def conversation(self, exchanges: Sequence[Exchange]) -> Scored:
        tokens, places = list[int](), list[int]()
        for number, (question, answer, ended) in enumerate(exchanges):
            tokens += self._later_turn(question) if number else self._model.encode_chat([_user(question)])
            spelt = self.spell(answer)
            places += range(len(tokens), len(tokens) + len(spelt) + ended)
            tokens += [*spelt, self.end]
        self._model.check_length(len(tokens))
        return Scored(tuple(tokens), tuple(places))

    @cached_property
    def end(self) -> int:
        """The token with which the template closes an answer."""
        return self._second_turn("?")[self._first_answer_ends]

    def _later_turn(self, question: str) -> list[int]:
        return self._second_turn(question)[self._first_answer_ends + 1 :]

    def _second_turn(self, question: str) -> list[int]:
        return self._model.encode_chat([_user("a"), Message(role="assistant", content="b"), _user(question)])

    @cached_property
    def _first_answer_ends(self) -> int:
        tokens = self._second_turn("?")
        answered = _shared_length([tokens, self._model.encode_chat([_user("a")])])
        if ends := [place for place in range(answered, len(tokens)) if tokens[place] in self._model.end_tokens]:
            return ends[0]
        raise InputError("This model's chat template does not mark where an answer ends, so it cannot be trained here.")


def _user(text: str) -> Message:
    return Message(role="user", content=text)


def _shared_length(sequences: Sequence[Sequence[int]]) -> int:
    unequal = (place for place, tokens in enumerate(zip(*sequences, strict=False)) if len(set(tokens)) > 1)
    return next(unequal, min(map(len, sequences)))
