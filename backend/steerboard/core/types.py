"""Base types that requests, engines and models share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

# Block number -> coordinate -> the amount added there, from the prompt's last token on.
Shift = dict[int, dict[int, float]]


def storable(text: Any) -> Any:
    """Replace lone surrogates, which arise from undecodable bytes and which no JSON or database takes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(storable)]


class Strict(BaseModel):
    """A request part that refuses unknown fields, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Message(Strict):
    role: Literal["system", "user", "assistant"]
    content: Text
