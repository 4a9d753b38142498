"""A model is a name for something that can answer, and the engine that serves it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from steerboard.serving.protocol import Ability

EngineName = Literal["embedded", "vllm", "openai", "anthropic", "openrouter", "ollama", "other"]


@dataclass(frozen=True)
class Preset:
    label: str
    url: str = ""
    key_variable: str = ""


PRESETS: dict[EngineName, Preset] = {
    "vllm": Preset("vLLM", "http://127.0.0.1:8000/v1"),
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Preset("Ollama", "http://127.0.0.1:11434/v1"),
    "other": Preset("OpenAI-compatible"),
}


class Model(BaseModel):
    name: str
    source: str  # A Hugging Face id, an absolute folder, or the model's id at its endpoint.
    engine: EngineName = "embedded"
    url: str | None = None
    key_variable: str | None = None
    key_pasted: bool = False

    @property
    def engine_label(self) -> str:
        return "Embedded" if self.engine == "embedded" else PRESETS[self.engine].label

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("stream", "score", "steer") if self.engine == "embedded" else ("stream",)


SMALL = Model(name="SmolLM2-135M-Instruct", source="HuggingFaceTB/SmolLM2-135M-Instruct")
MEDIUM = Model(name="SmolLM2-360M-Instruct", source="HuggingFaceTB/SmolLM2-360M-Instruct")
BUILT_IN = (SMALL, MEDIUM)
