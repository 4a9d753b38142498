"""Conversations as tokens, with the positions to score. Sequences with a common prefix are packed into one pass."""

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
    places: tuple[int, ...]  # The positions of the tokens whose log-probabilities count.
    segments: tuple[int, ...] = ()  # Each token's role, for a model with a segment table.

    @classmethod
    def after(cls, prompt: Sequence[int], answer: Sequence[int], segments: Sequence[int] = ()) -> "Scored":
        """A prompt and an answer, of which only the answer is scored."""
        return cls((*prompt, *answer), tuple(range(len(prompt), len(prompt) + len(answer))), tuple(segments))

    def whole(self) -> "Scored":
        return self._replace(places=tuple(range(1, len(self.tokens))))


Group = tuple[Scored, ...]  # Sequences that are scored together, such as two answers to one prompt.


class Exchange(NamedTuple):
    question: str
    answer: str
    ended: bool = True  # An answer that was cut off must not teach the model to stop there.


class Packing:
    """A prefix tree of tokens, flattened into one row, so that a prefix which sequences share appears once."""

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
        """The mask of which token may attend to which, or None if the usual causal mask will do."""
        if len(self.slots) == 1:
            return None
        owners = torch.zeros(len(self.tokens), len(self.slots))
        for number, slots in enumerate(self.slots):
            owners[slots, number] = 1
        return (owners @ owners.T > 0).tril()


class Chat:
    """Tokenises chats so that an answer has the same tokens after any prompt, and typed control tokens stay text."""

    def __init__(self, model: LocalModel) -> None:
        self._model = model

    def encode(self, text: str) -> list[int]:
        return self._model.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def answers(self, prompt: str, answers: Sequence[str], most_tokens: int) -> Group | None:
        """One sequence for each answer. Earlier turns are dropped until the longest fits; None if it never does."""
        encoded = [[*self.encode(answer), self.end] for answer in answers]
        room = min(most_tokens, self._model.context) - max(map(len, encoded))
        messages = [Message.model_validate({"role": role, "content": text}) for role, text in turns_in(prompt)]
        for first in (n for n, message in enumerate(messages) if n == 0 or message.role == "user"):
            try:
                start = self._model.encode_chat(messages[first:])
            except InputError:
                continue
            if len(start) <= room:
                return tuple(Scored.after(start, answer) for answer in encoded)
        return None

    def with_answer(self, scored: Scored, answer: str) -> Scored:
        """The same prompt with another answer, cut to the model's context."""
        prompt = scored.tokens[: scored.places[0]]
        return Scored.after(prompt, [*self.encode(answer), self.end][: self._model.context - len(prompt)])

    def pair(self, pair: Pair, most_tokens: int) -> Group:
        """The chosen and the rejected answer after their prompt. It is empty if they do not fit."""
        return self.answers(pair.prompt, (pair.chosen, pair.rejected), most_tokens) or ()

    def fits(self, pair: Pair, most_tokens: int) -> bool:
        return bool(self.pair(pair, most_tokens))

    def conversation(self, exchanges: Sequence[Exchange]) -> Scored:
        tokens, places = list[int](), list[int]()
        for number, (question, answer, ended) in enumerate(exchanges):
            if number:
                tokens += self._second_turn(question)[self._first_answer_ends + 1 :]
            else:
                tokens += self._model.encode_chat([_user(question)])
            encoded = self.encode(answer)
            places += range(len(tokens), len(tokens) + len(encoded) + ended)
            tokens += [*encoded, self.end]
        self._model.check_length(len(tokens))
        return Scored(tuple(tokens), tuple(places))

    @cached_property
    def end(self) -> int:
        """The token with which the template closes an answer."""
        return self._second_turn("?")[self._first_answer_ends]

    def _second_turn(self, question: str) -> list[int]:
        return self._model.encode_chat([_user("a"), Message(role="assistant", content="b"), _user(question)])

    @cached_property
    def _first_answer_ends(self) -> int:
        """The position of the end token after the first answer in `_second_turn`."""
        tokens, first_turn = self._second_turn("?"), self._model.encode_chat([_user("a")])
        answered = next((n for n, token in enumerate(first_turn) if tokens[n : n + 1] != [token]), len(first_turn))
        if ends := [index for index in range(answered, len(tokens)) if tokens[index] in self._model.end_tokens]:
            return ends[0]
        raise InputError("This model's chat template does not mark where an answer ends, so it cannot be trained here.")


def _user(text: str) -> Message:
    return Message(role="user", content=text)
