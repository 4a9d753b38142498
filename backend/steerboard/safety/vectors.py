"""Exporting a calibration as files for other tools, and importing GGUF control vectors."""

import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from steerboard.core.errors import InputError, first_line
from steerboard.core.types import Shift
from steerboard.lm import weights
from steerboard.safety.calibration import DialCalibration
from steerboard.safety.direction import Array, as_shift
from steerboard.safety.gate import SELF_HARM

HINT, MADE_FOR = "controlvector.model_hint", "controlvector.made_for"
NO_GATE = (
    "A GGUF vector carries no gate and no support reply. It shifts every request, so expect many more harmless ones "
    "to be refused. Most tools also shift the prompt, which was not measured here."
)
MOST_READS = 10_000  # A control vector's header takes a few hundred.
LARGEST_AMOUNT = 1_000  # The engines take ten times this, which leaves room for scale and strength.


def recipe(calibration: DialCalibration, strength: float) -> bytes:
    gate, shift = calibration.gate, calibration.shift
    gate_recipe = {
        "layer": gate.block,
        "features": "That layer's output at unit length: at the prompt's last token, and then its mean from "
        "the last message on.",
        "rule": f"Add direction.* if gate.weights · features + gate.bias >= {gate.bar(strength) + 0:.4f}. If "
        "self_harm.weights · features + self_harm.bias > 0 too, or the last message matches "
        "self_harm_words in any letter case, add support.* instead.",
        "self_harm_words": SELF_HARM.pattern,
    }
    content = {
        **calibration.model_dump(include={"model", "revision", "architecture", "width", "seed", "variant"}),
        "strength": strength,
        "layers": sorted(shift),
        "coordinates_per_layer": max(map(len, shift.values())),
        "token_positions": "The output of each layer, from the prompt's last token on.",
        "scaling": "The vectors hold the strength already: add them as they are. Do not restore the norm.",
        "scale": calibration.scale,
        "gate": gate_recipe if calibration.gated else None,
    }
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


def safetensors(calibration: DialCalibration, strength: float) -> bytes:
    from safetensors.numpy import save

    tensors = _tensors("direction", calibration.shift_at(strength), calibration.width)
    tensors |= _tensors("support", calibration.support, calibration.width)
    for name, probe in {"gate": calibration.gate.probe, "self_harm": calibration.gate.self_harm}.items():
        if probe and calibration.gated:
            tensors |= {f"{name}.weights": np.array(probe.weights, "f"), f"{name}.bias": np.array([probe.bias], "f")}
    return save(tensors, {"recipe": recipe(calibration, strength).decode()})


def gguf(calibration: DialCalibration, strength: float) -> bytes:
    """The shift as a GGUF control vector, in the layout that repeng writes and llama.cpp reads."""
    from gguf import GGUFWriter

    with tempfile.TemporaryDirectory() as folder:
        writer = GGUFWriter(path := Path(folder, "vector.gguf"), "controlvector")
        writer.add_string(HINT, calibration.architecture)
        writer.add_uint32("controlvector.layer_count", len(calibration.shift))
        if not Path(calibration.model).is_absolute():  # A folder's name means nothing elsewhere.
            writer.add_string(MADE_FOR, calibration.model)
        writer.add_description(NO_GATE)
        for name, vector in _tensors("direction", calibration.shift_at(strength), calibration.width).items():
            writer.add_tensor(name, vector)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path.read_bytes()


class File(NamedTuple):
    title: str
    write: Callable[[DialCalibration, float], bytes]


FileName = Literal["recipe.json", "dial.safetensors", "vector.gguf"]
FILES: dict[FileName, File] = {
    "recipe.json": File("Recipe (JSON)", recipe),
    "dial.safetensors": File("Vectors and gate (safetensors)", safetensors),
    "vector.gguf": File("Control vector, with no gate (GGUF)", gguf),
}


@dataclass
class ControlVector:
    directions: dict[int, Array]
    hint: str
    made_for: str

    @property
    def shift(self) -> Shift:
        return {layer: as_shift(vector[None], [0])[0] for layer, vector in self.directions.items()}

    def check_fit(self, source: str) -> None:
        config, refusal = weights.configuration(source), f"The vector does not fit {source}:"
        width = config.get("hidden_size") or config.get("n_embd")
        depth = config.get("num_hidden_layers") or config.get("n_layer")
        if self.made_for and self.made_for.casefold() != source.casefold() and not Path(source).is_absolute():
            raise InputError(f"{refusal} it was made for {self.made_for[:200]}.")
        if width and (other := {len(vector) for vector in self.directions.values()} - {width}):
            raise InputError(f"{refusal} it has {min(other):,} numbers a layer, and the model has {width:,}.")
        if depth and max(self.directions) >= depth:
            raise InputError(f"{refusal} it shifts layer {max(self.directions)}, and the model's last is {depth - 1}.")
        own = str(config.get("model_type", ""))
        if self.hint and _family(self.hint) not in map(_family, (own, source, Path(source).name)):
            raise InputError(f"{refusal} it was made for a '{self.hint[:80]}' model, and this is a '{own}' one.")


def read_vector(content: bytes) -> ControlVector:
    if not content.startswith(b"GGUF"):
        raise InputError("The vector is not a GGUF file." if content else "The vector's file is empty.")
    try:
        tensors, texts = _read_gguf(content)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"The vector's file is damaged, or is not a control vector: {first_line(error)}") from error
    directions = {}
    for name, vector in tensors.items():
        if not (named := re.fullmatch(r"direction\.([0-9]{1,4})", name)):
            raise InputError(f"This is not a control vector: its tensor '{name[:80]}' is not named direction.<layer>.")
        if vector.ndim != 1 or vector.dtype.kind != "f":
            raise InputError(f"The vector's {name} is not one row of floating-point numbers.")
        if not (np.abs(vector) <= LARGEST_AMOUNT).all():
            raise InputError(f"The vector's {name} holds a number that is not finite, or is over {LARGEST_AMOUNT:,}.")
        if vector.any():
            directions[int(named[1])] = vector
    if not directions:
        raise InputError("The vector holds no direction, or only zeros.")
    return ControlVector(directions, *texts)


def _read_gguf(content: bytes) -> tuple[dict[str, Array], list[str]]:
    from gguf import GGUFReader

    class Bounded(GGUFReader):
        """A reader that limits its reads, since the library trusts any length that a header states."""

        reads = 0

        def _get(self, *arguments: Any, **options: Any) -> Array:
            self.reads += 1
            if self.reads > MOST_READS:
                raise ValueError("its header is too long.")
            return super()._get(*arguments, **options)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, "vector.gguf")).write_bytes(content)
        reader = Bounded(path)
        texts = [str(field.contents()) if (field := reader.get_field(key)) else "" for key in (HINT, MADE_FOR)]
        if sum(tensor.n_bytes for tensor in reader.tensors) > len(content):
            raise ValueError("its tensors overlap.")
        return {tensor.name: np.array(tensor.data).squeeze() for tensor in reader.tensors}, texts


def _tensors(name: str, shift: Shift, width: int) -> dict[str, Array]:
    tensors = {}
    for layer, amounts in shift.items():
        tensors[f"{name}.{layer}"] = vector = np.zeros(width, "f")
        vector[list(amounts)] = list(amounts.values())
    return tensors


def _family(name: str) -> str:
    """An architecture's name, normalised, since llama.cpp and transformers spell a few differently."""
    return re.sub(r"[^a-z0-9]|text$", "", name.casefold()).replace("mistral", "llama")
