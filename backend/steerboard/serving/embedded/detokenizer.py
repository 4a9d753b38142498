"""Turning tokens into text as they come, without decoding the whole answer again."""

from collections.abc import Sequence

from steerboard.lm.model import LocalModel

CONTEXT_TOKENS = 4  # A token's text, such as its leading space, can depend on those before it.


class Detokenizer:
    def __init__(self, model: LocalModel, prompt: Sequence[int], stops: Sequence[str]) -> None:
        self.stopped = False
        self._model, self._stops = model, stops
        self._context = list(prompt[-CONTEXT_TOKENS:])
        self._pending: list[int] = []
        self._held = ""

    def add(self, tokens: Sequence[int], *, last: bool) -> str:
        """Add tokens, and return the new text that is final. Text that may begin a stop string is held back."""
        text = self._held + self._decode(tokens, last=last)
        if found := [text.index(stop) for stop in self._stops if stop in text]:
            self.stopped = True
            return text[: min(found)]
        begun = (place for place in range(len(text)) if any(stop.startswith(text[place:]) for stop in self._stops))
        certain = len(text) if last else next(begun, len(text))
        self._held = text[certain:]
        return text[:certain]

    def _decode(self, tokens: Sequence[int], *, last: bool) -> str:
        self._pending += tokens
        text = self._model.decode(self._context + self._pending)[len(self._model.decode(self._context)) :]
        if not last and (not text or text.endswith("\ufffd")):  # A character whose other bytes are still to come.
            return ""
        self._context, self._pending = self._pending, []
        return text
