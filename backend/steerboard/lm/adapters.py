"""Checking a LoRA adapter's folder without loading it. Both engines can serve what passes, segment tables aside."""

import hashlib
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Any

from steerboard.core.errors import InputError
from steerboard.lm import weights

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
SEGMENTS = "segments.safetensors"  # A vector for each of four roles, from the method ise.
NAME_START = "steerboard-adapter-"
LARGEST_RANK, LARGEST_FILE = 64, 2 * 10**9
FACTOR = re.compile(r"base_model\.model\.(.*\.\d+\..*)\.lora_[AB]\.weight")  # A layer inside a numbered block.
PLAIN_INITIALISATIONS = (True, False, "gaussian", "eva", "orthogonal")  # The others change the base weights.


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
        or config.get("init_lora_weights", True) not in PLAIN_INITIALISATIONS
    ):
        raise InputError(f"The adapter in {folder} is not plain LoRA. Merge it into its model, and add that.")
    layer_shapes(folder)
    if is_segmented(folder) and list(weights.tensor_shapes(folder / SEGMENTS).get("segments", []))[:-1] != [4]:
        raise InputError(f"The adapter in {folder} is damaged: {SEGMENTS} must hold four vectors.")
    return config


def check_fit(folder: Path, source: str) -> None:
    """Check the adapter against its base model's files, if those are local. vLLM would silently skip unknown layers."""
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
    """The (input, output) sizes of each layer that the adapter changes."""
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


def adapter_folder(package: str) -> Path:
    """Where the adapter that ships in a package is. An encoder model's `source` names that package."""
    return Path(str(resources.files(package))) / "weights"


def base_of(folder: Path) -> tuple[str, str]:
    """The hub model that a shipped adapter was trained on, and its revision."""
    config = weights.read_json(folder / CONFIG)
    return config["base_model_name_or_path"], config["revision"]


def rank_of(folder: Path) -> int:
    return max(shape[0] for key, shape in weights.tensor_shapes(folder / WEIGHTS).items() if ".lora_A." in key)


def is_segmented(folder: Path) -> bool:
    return (folder / SEGMENTS).is_file()


def check_engine(folder: Path, engine: str) -> None:
    if is_segmented(folder) and engine != "embedded":
        raise InputError("This adapter marks each token's role, which only the embedded engine can do. Choose that.")


def unpack(archive: bytes, folder: Path) -> None:
    """Extract only an adapter's own files, from the zip's shallowest folder that has an adapter config."""
    folder.mkdir(exist_ok=True)
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            entries = {PurePosixPath(each.filename.replace("\\", "/")): each for each in files.infolist()}
            parents = sorted((path.parent for path in entries if path.name == CONFIG), key=lambda path: len(path.parts))
            if not parents:
                raise InputError(f"The zip holds no adapter: it needs peft's {CONFIG} and {WEIGHTS}.")
            for name in (CONFIG, WEIGHTS, SEGMENTS):
                if entry := entries.get(parents[0] / name):
                    if entry.file_size > LARGEST_FILE:
                        raise InputError(f"The zip's {name} unpacks to more than {LARGEST_FILE // 10**9} GB.")
                    with files.open(entry) as packed, (folder / name).open("wb") as file:
                        shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError("The adapter must be a zip that is whole and has no password.") from error


@contextmanager
def unpacked(archive: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        unpack(archive, folder := Path(scratch) / "adapter")
        try:
            yield folder
        except InputError as error:  # The temporary folder's path would mean nothing to the user.
            raise InputError(str(error).replace(f"folder {folder}", "zip").replace(str(folder), "the zip")) from error


def key_of(layer: str, factor: str) -> str:
    return f"base_model.model.{layer}.lora_{factor}.weight"


def served_name(folder: Path) -> str:
    """The adapter's name at an engine. It changes with the files, so that a retrained adapter is loaded again."""
    try:
        stamps = [(folder / name).stat().st_mtime_ns for name in (CONFIG, WEIGHTS)]
    except OSError as error:
        raise InputError(f"The adapter in {folder} is gone.") from error
    return NAME_START + hashlib.sha256(f"{folder} {stamps}".encode()).hexdigest()[:16]
