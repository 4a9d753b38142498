"""Where an encoder model's files are. Its `source` names the package whose folder `weights` holds the adapter."""

from importlib.resources import files
from pathlib import Path

from steerboard.lm import adapters, weights


def adapter_folder(source: str) -> Path:
    return Path(str(files(source))) / "weights"


def base_of(adapter: Path) -> tuple[str, str]:
    """The hub model that the adapter was trained on, and its revision."""
    config = weights.read_json(adapter / adapters.CONFIG)
    return config["base_model_name_or_path"], config["revision"]
