"""Training a LoRA adapter for the encoder engine. The detector and the refusal labeller are both trained this way."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import save_file
from transformers import AutoModelForTokenClassification, AutoTokenizer

from steerboard.lm import adapters, hardware


class AdapterTrainer:
    def __init__(self, base: Path, outputs: Sequence[str], rank: int, alpha: int, threads: int, **config: Any) -> None:
        """`config` overrides the encoder's own settings. Seed torch first, since the adapter starts at random."""
        self._device, self._tokenizer = hardware.pick_device(), AutoTokenizer.from_pretrained(base)
        # Each core takes whole batches. That scales better than sharing each product, most of all on a busy machine.
        hardware.use_threads(1)
        threads = threads if self._device == "cpu" else 1
        self._workers = ThreadPoolExecutor(threads, initializer=partial(torch.set_num_threads, 1))
        network = AutoModelForTokenClassification.from_pretrained(
            base, id2label=dict(enumerate(outputs)), dtype=torch.float32, use_safetensors=True, **config
        )
        linear = [name for name, each in network.named_modules() if isinstance(each, torch.nn.Linear)][:-1]  # No head.
        lora = peft.LoraConfig(task_type="TOKEN_CLS", r=rank, lora_alpha=alpha, target_modules=linear)
        self._network = peft.get_peft_model(network, lora).to(self._device)
        self._weights = {name: each for name, each in self._network.named_parameters() if each.requires_grad}

    def write_adapter(self, folder: Path, source: str, revision: str | None) -> None:
        """Save the adapter in PEFT's layout and in 16 bits, with the hub model that it belongs to."""
        folder.mkdir(parents=True, exist_ok=True)
        tensors = peft.get_peft_model_state_dict(self._network, self._weights, save_embedding_layers=False)
        save_file({name: each.detach().half().cpu() for name, each in tensors.items()}, folder / adapters.WEIGHTS)
        about = {"base_model_name_or_path": source, "revision": revision, "inference_mode": True}
        described = json.dumps(self._network.active_peft_config.to_dict() | about, default=sorted, indent=1)
        (folder / adapters.CONFIG).write_text(described + "\n", encoding="utf-8")

    def _update(self, optimiser: torch.optim.Optimizer, gradients: Iterable[Sequence[Any]], rate: float) -> None:
        """Take one optimiser step along the mean of several batches' gradients."""
        for weight, parts in zip(self._weights.values(), zip(*gradients, strict=True), strict=True):
            weight.grad = torch.stack(parts).mean(0)
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
