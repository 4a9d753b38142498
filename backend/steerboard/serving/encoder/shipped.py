"""Where an encoder model's files are. Its `source` names the package whose folder `weights` holds the adapter."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from steerboard.lm import adapters, weights


def adapter_folder(source: str) -> Path:
    return Path(str(files(source))) / "weights"


def base_of(adapter: Path) -> tuple[str, str]:
    """The hub model that the adapter was trained on, and its revision."""
    config = weights.read_json(adapter / adapters.CONFIG)
    return config["base_model_name_or_path"], config["revision"]


def write_adapter(network: Any, folder: Path, base: str, revision: str | None) -> None:
    """A trained PEFT model's, in PEFT's layout and in 16 bits."""
    import peft
    from safetensors.torch import save_file

    folder.mkdir(parents=True, exist_ok=True)
    trained = {name: each for name, each in network.named_parameters() if each.requires_grad}
    tensors = peft.get_peft_model_state_dict(network, trained, save_embedding_layers=False)
    save_file({name: each.detach().half().cpu() for name, each in tensors.items()}, folder / adapters.WEIGHTS)
    about = {"base_model_name_or_path": base, "revision": revision, "inference_mode": True}
    described = json.dumps(network.active_peft_config.to_dict() | about, default=sorted, indent=1)
    (folder / adapters.CONFIG).write_text(described + "\n", encoding="utf-8")
