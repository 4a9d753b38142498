"""`Model`: a name, a source of weights and the engine that serves it. Also the built-in models and providers."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from steerboard.serving.protocol import Ability, Sampling

EngineName = Literal["embedded", "vllm", "encoder", "openai", "anthropic", "openrouter", "ollama", "other"]
Quantisation = Literal["int8"]

MOST_REPLICAS, MOST_CANDIDATES = 8, 16
# The engines that Steerboard can start itself.
ABILITIES: dict[EngineName, tuple[Ability, ...]] = {
    "embedded": ("stream", "score", "steer"),
    "vllm": ("stream", "steer"),
}


@dataclass(frozen=True)
class Provider:
    label: str
    url: str = ""
    key_variable: str = ""


PROVIDERS: dict[EngineName, Provider] = {
    "vllm": Provider("vLLM", "http://127.0.0.1:8000/v1"),
    "openai": Provider("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Provider("Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "openrouter": Provider("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Provider("Ollama", "http://127.0.0.1:11434/v1"),
    "other": Provider("OpenAI-compatible"),
}


class Dial(BaseModel):
    """A setting of the safety dial that was saved with a model's name."""

    calibration: str  # The calibration's key in the store.
    strength: float


class BestOf(BaseModel):
    """The model writes several answers, and a saved scorer picks one."""

    scorer: str  # The scorer's name when the model was saved.
    key: str  # The digest of the scorer's file.
    candidates: int


class Model(BaseModel):
    name: str
    source: str  # A Hugging Face id, an absolute folder, the model's id at its endpoint, or an encoder's package.
    engine: EngineName = "embedded"
    url: str | None = None
    key_variable: str | None = None
    key_pasted: bool = False
    key_id: str | None = None  # Identifies its pasted key, which is shared only with models derived from this one.
    root: str | None = None  # The weights behind an endpoint's model id, if the endpoint reports them.
    replica_urls: list[str] = []  # More endpoints that serve the same id.
    replicas: int = 1  # How many copies Steerboard starts, where there is no URL.
    quantisation: Quantisation | None = None
    adapter: str | None = None  # A LoRA adapter's folder.
    dial: Dial | None = None
    best_of: BestOf | None = None

    @property
    def strength(self) -> float:
        return self.dial.strength if self.dial else 0

    @property
    def engine_label(self) -> str:
        engine = "Embedded" if self.engine == "embedded" else PROVIDERS[self.engine].label
        dial = f"safety dial at {self.strength:g}" if self.strength else None
        best_of = f"best of {self.best_of.candidates} by {self.best_of.scorer}" if self.best_of else None
        return ", ".join(filter(None, [engine, self.quantisation, self.adapter and "LoRA", dial, best_of]))

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ABILITIES.get(self.engine, ("stream",))

    @property
    def speaks_vllm(self) -> bool:
        """Whether its engine takes vLLM's additions to OpenAI's protocol."""
        return self.engine in ABILITIES

    @property
    def urls(self) -> list[str]:
        return [self.url, *self.replica_urls] if self.url else []

    @property
    def copies(self) -> int:
        """How many replicas serve it, whether they are endpoints or Steerboard's own processes."""
        return len(self.urls) or self.replicas

    @property
    def weights(self) -> str:
        return self.root or self.source

    @property
    def deployment(self) -> str:
        """The key under which models share engine processes. A model with an adapter shares its base model's."""
        return " ".join([self.engine, *self.urls, self.quantisation or "full", self.source])

    def seed_for(self, sampling: Sampling) -> int | None:
        """The given seed, or a fresh one. Some hosted endpoints refuse a seed, so they get none unless it is given."""
        return (sampling.seeded() if self.speaks_vllm else sampling).seed

    def unsteered(self) -> "Model":
        """A copy that keeps the calibration but has its dial at 0."""
        return self.model_copy(update={"dial": self.dial and self.dial.model_copy(update={"strength": 0})})

    def on_embedded(self) -> "Model":
        """The base model on the embedded engine, from which this model's hidden states are read."""
        if self.engine == "embedded":
            return self.model_copy(update={"adapter": None, "best_of": None})
        return Model(name=self.name, source=self.weights)


SMALL = Model(name="SmolLM2-135M-Instruct", source="HuggingFaceTB/SmolLM2-135M-Instruct")
MEDIUM = Model(name="SmolLM2-360M-Instruct", source="HuggingFaceTB/SmolLM2-360M-Instruct")
BUILT_IN = (SMALL, MEDIUM)
# The encoders cannot chat, so they are not listed. The apostrophe keeps added models from taking their names.
DETECTOR = Model(name="Steerboard's detector", source="steerboard.detect", engine="encoder", quantisation="int8")
LABELLER = Model(name="Steerboard's refusal labeller", source="steerboard.labeller", engine="encoder")
