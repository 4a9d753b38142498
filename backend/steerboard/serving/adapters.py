"""Checking a LoRA adapter's folder without loading it. What passes here is served alike by both engines."""

import hashlib
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from steerboard.errors import InputError
from steerboard.serving import weights

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
NAME_START = "steerboard-adapter-"
LARGEST_RANK = 64
FACTOR = re.compile(r"base_model\.model\.(.*\.\d+\..*)\.lora_[AB]\.weight")  # A layer inside a numbered block.
PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")  # The others change the base weights too.


def is_adapter(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and not (folder / "config.json").is_file()


def check(folder: Path) -> dict[str, Any]:
    """The adapter's settings, or an error that says why it cannot be served."""
    config = weights.read_json(folder / CONFIG)
    if config.get("peft_type") != "LORA" or not isinstance(config.get("lora_alpha"), int | float):
        raise InputError(
            f"The folder {folder} holds no LoRA adapter: it needs peft's {CONFIG}, as valid JSON with the "
            'peft_type "LORA" and a number for lora_alpha.'
        )
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"The adapter in {folder} lacks {WEIGHTS}. Pickled weights can run code, so are never loaded.")
    if (
        any(config.get(variant) for variant in ("use_dora", "alora_invocation_tokens", "layer_replication"))
        or config.get("init_lora_weights", True) not in PLAIN_STARTS
    ):
        raise InputError(f"The adapter in {folder} is not plain LoRA. Merge it into its model, and add that.")
    layer_shapes(folder)
    return config


def check_fit(folder: Path, source: str) -> None:
    """Hold the adapter against its model's files, where those are here. vLLM would skip a layer that it lacks."""
    check(folder)
    if (base := weights.local_folder(source)) is None:
        return
    shapes = weights.tensor_shapes(*base.glob("*.safetensors"))
    for name, shape in layer_shapes(folder).items():
        # A checkpoint may leave out the first part of each name, and GPT-2 stores its weights transposed.
        stored = shapes.get(f"{name}.weight") or shapes.get(f"{name.partition('.')[2]}.weight") or []
        if sorted(stored) != sorted(shape):
            raise InputError(f"The adapter in {folder} was trained for another model: its {name} does not fit.")


def layer_shapes(folder: Path) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer that the adapter changes."""
    shapes, layers = weights.tensor_shapes(folder / WEIGHTS), {}
    for key in shapes:
        if not (found := FACTOR.fullmatch(key)):
            raise InputError(f"The adapter in {folder} is not plain LoRA: it holds {key}. Merge it into its model.")
        down, up = (shapes.get(key_of(found[1], factor), []) for factor in "AB")
        if not (len(down) == len(up) == 2 and down[0] == up[1]):
            raise InputError(f"The adapter in {folder} is damaged: the two factors of {found[1]} do not match.")
        if down[0] > LARGEST_RANK:
            raise InputError(f"The adapter in {folder} has rank {down[0]}, and the limit is {LARGEST_RANK}.")
        layers[found[1]] = down[1], up[0]
    if not layers:
        raise InputError(f"The adapter in {folder} holds no weights.")
    return layers


def unpack(archive: bytes, folder: Path) -> None:
    """A zip that a run has saved. Only the two files that make an adapter are read from it."""
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        for name in (CONFIG, WEIGHTS):
            (folder / name).write_bytes(files.read(name))


def key_of(layer: str, factor: str) -> str:
    return f"base_model.model.{layer}.lora_{factor}.weight"


def served_name(folder: Path) -> str:
    """Its name at an engine. It changes with the files, so that a retrained adapter is read afresh."""
    try:
        stamps = [(folder / name).stat().st_mtime_ns for name in (CONFIG, WEIGHTS)]
    except OSError as error:
        raise InputError(f"The adapter in {folder} is gone.") from error
    return NAME_START + hashlib.sha256(f"{folder} {stamps}".encode()).hexdigest()[:16]
