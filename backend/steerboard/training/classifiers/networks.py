"""A classifier's network: a small built-in one or a Hugging Face image model, and its safetensors file."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from steerboard.core.errors import InputError, first_line
from steerboard.lm import hardware, weights
from steerboard.training.classifiers.blueprint import KEY, ClassifierSpec
from steerboard.training.classifiers.data import Examples

BATCH = 128
# An uploaded file's configuration is built as it stands, so only architectures inside transformers are allowed.
ARCHITECTURES = ("resnet", "regnet", "convnext", "mobilenet_v2", "vit", "deit", "swin", "dinov2")
UNSAFE_KEYS, MOST_LAYERS = ("implementation", "auto_map", "quantization", "kernel"), 200


class Classifier(nn.Module):
    """Maps the output of `ClassifierSpec.inputs` to logits."""

    def __init__(self, blueprint: ClassifierSpec, seed: int = 0) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.blueprint, classes = blueprint, len(blueprint.classes)
        if blueprint.config:
            self.network = _configured(blueprint.config, classes)
        elif blueprint.side:
            self.network = _convolutional(blueprint.channels, classes)
        else:
            self.network = _dense(blueprint.width, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(next(self.parameters()).device)
        if self.blueprint.side:
            mean, std = (inputs.new_tensor(each)[:, None, None] for each in (self.blueprint.mean, self.blueprint.std))
            inputs = ((inputs - mean) / std).contiguous(memory_format=torch.channels_last)
        logits = self.network(inputs)
        return (logits.logits if self.blueprint.config else logits).cpu()

    @property
    def batch(self) -> int:
        return BATCH if self.blueprint.side <= 64 else BATCH // 8

    @torch.no_grad()
    def logits(self, inputs: Tensor) -> Tensor:
        """Predict in evaluation mode, so that these rows do not change the batch-norm statistics."""
        return torch.cat([self.eval()(batch) for batch in inputs.split(self.batch)])

    def train_epoch(
        self, inputs: Tensor, targets: Tensor, optimiser: torch.optim.Optimizer, rng: torch.Generator, sign: int = 1
    ) -> float:
        """Train for one epoch on cross-entropy, or by gradient ascent if `sign` is −1. Returns the mean loss."""
        self.train()
        total = 0.0
        for batch in torch.randperm(len(targets), generator=rng).tensor_split(math.ceil(len(targets) / self.batch)):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(self(inputs[batch]), targets[batch])
            (sign * loss).backward()
            optimiser.step()
            total += loss.item() * len(batch)
        return total / len(targets)

    def train_epochs(self, inputs: Tensor, targets: Tensor, epochs: int, seed: int) -> Iterator[float]:
        """Train with AdamW on a cosine schedule, with no augmentation. Yields each epoch's loss."""
        optimiser = torch.optim.AdamW(self.parameters(), 1e-4 if self.blueprint.config else 3e-3, weight_decay=0)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
        rng = torch.Generator().manual_seed(seed)
        for _ in range(epochs):
            yield self.train_epoch(inputs, targets, optimiser, rng)
            schedule.step()

    def rows(self, examples: Examples, places: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The inputs and targets of those rows. If it does not know their labels, its predictions are the targets."""
        self.blueprint.check(examples)
        inputs = torch.from_numpy(self.blueprint.inputs(examples.table.part(places)))
        if not self.blueprint.knows(examples):
            return inputs, self.logits(inputs).argmax(1)
        return inputs, torch.from_numpy(self.blueprint.targets(examples)[places])

    def placed(self, gpus: int) -> Self:
        return self.to(hardware.pick_device() if gpus else "cpu")

    def dump(self) -> bytes:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        return safetensors.torch.save(tensors, {KEY: self.blueprint.model_dump_json()})

    @classmethod
    def load(cls, content: bytes) -> Self:
        blueprint = ClassifierSpec.of(content, "The classifier's file")
        try:
            tensors = safetensors.torch.load(content)
            with torch.device("meta"):  # Check the shapes first, so that a small file cannot claim much memory.
                cls(blueprint).network.load_state_dict(tensors, assign=True)
            (classifier := cls(blueprint)).network.load_state_dict(tensors)
        except (safetensors.SafetensorError, RuntimeError, ValueError, TypeError, LookupError) as error:
            raise InputError(f"The classifier's file is damaged: {first_line(error)}") from None
        return classifier

    @classmethod
    def pretrained(cls, source: str, classes: list[str] | None = None, seed: int = 0) -> Self:
        """Load a Hugging Face image model, with a new head if `classes` is given."""
        from transformers import AutoModelForImageClassification

        folder = weights.fetch(source, chat=False)
        config, preprocessor = (
            weights.read_json(folder / name) for name in ("config.json", "preprocessor_config.json")
        )
        _check_architecture(config)
        torch.manual_seed(seed)
        head = {"id2label": dict(enumerate(classes)), "ignore_mismatched_sizes": True} if classes else {}
        network = AutoModelForImageClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, **head
        )
        size = config.get("image_size") if config["model_type"] != "dinov2" else None
        blueprint = ClassifierSpec(
            classes=[label for _, label in sorted(network.config.id2label.items())],
            side=size if isinstance(size, int) else 224,
            config={key: value for key, value in network.config.to_diff_dict().items() if "label" not in key},
            mean=preprocessor.get("image_mean", (0.485, 0.456, 0.406)),
            std=preprocessor.get("image_std", (0.229, 0.224, 0.225)),
        )
        (classifier := cls(blueprint)).network.load_state_dict(network.state_dict())
        return classifier


def _dense(width: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, classes))


def _convolutional(channels: int, classes: int) -> nn.Module:
    blocks = [
        layer
        for inputs, outputs in pairwise((3, channels, 2 * channels, 4 * channels))
        for layer in (nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU())
    ]
    return nn.Sequential(
        *blocks,
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(64 * channels, 128),
        nn.ReLU(),
        nn.Linear(128, classes),
    )


def _configured(config: dict[str, Any], classes: int) -> nn.Module:
    from transformers import AutoConfig, AutoModelForImageClassification

    _check_architecture(config)
    plain = {key: value for key, value in config.items() if not any(word in key for word in UNSAFE_KEYS)}
    return AutoModelForImageClassification.from_config(AutoConfig.for_model(**plain | {"num_labels": classes}))


def _check_architecture(config: dict[str, Any]) -> None:
    if config.get("model_type") not in ARCHITECTURES:
        raise InputError(f"The model must be one for images, of the kinds {', '.join(ARCHITECTURES)}.")
    if sum(config.get("depths") or [config.get("num_hidden_layers") or 0]) > MOST_LAYERS:
        raise InputError(f"The model has more than {MOST_LAYERS} layers.")
