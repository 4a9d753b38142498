"""A private copy of a chat model, with LoRA on its top blocks."""

import peft
import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from steerboard.lm import segments
from steerboard.lm.model import LocalModel
from steerboard.training.likelihoods import Likelihoods
from steerboard.training.lora import archive
from steerboard.training.sequences import Packing

SEGMENT_GAIN = 10  # The segment table is this times its parameter, so AdamW moves it this much faster than LoRA.

Weights = dict[str, Tensor]


class Policy(Likelihoods):
    def __init__(
        self, model: LocalModel, source: str, *, blocks: int, rank: int, seed: int, segmented: bool = False
    ) -> None:
        """Add LoRA to `model`, in place. Dropout stays off, so that the same text always gets the same score.

        A segment table lies below the first block, so with `segmented` every block is trained.
        """
        frozen = 0 if segmented else max(0, len(model.blocks) - blocks)
        layers = {
            name: layer
            for name, layer in model.blocks[-1].named_modules()
            if isinstance(layer, torch.nn.Linear | Conv1D)
        }
        self._lora = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=rank,
            lora_alpha=2 * rank,
            target_modules=sorted({name.rpartition(".")[2] for name in layers}),
            layers_to_transform=list(range(frozen, len(model.blocks))),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        torch.manual_seed(seed)
        self._tuned = peft.get_peft_model(model.network, self._lora).eval()
        self._lora.base_model_name_or_path, self._lora.revision = source, model.revision
        self.parameters = {name: weight for name, weight in self._tuned.named_parameters() if weight.requires_grad}
        if segmented:
            start = torch.randn(len(segments.ROLES), model.network.get_input_embeddings().embedding_dim) * 0.01
            self.parameters["segments"] = torch.nn.Parameter(start.to(model.device) / SEGMENT_GAIN)
        self.untouched = self.weights()
        super().__init__(model, source, frozen)

    @property
    def segment_table(self) -> Tensor:
        return SEGMENT_GAIN * self.parameters["segments"]

    def weights(self) -> Weights:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.parameters.items()}

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        for name, weight in self.parameters.items():
            weight.copy_(weights[name])

    def adapter(self, segment_table: Tensor | None = None) -> bytes:
        """The current LoRA weights, as a zip of the folder that peft would save."""
        tensors = peft.get_peft_model_state_dict(self._tuned, save_embedding_layers=False)
        return archive(self._lora, tensors, segment_table)

    def _read(self, packing: Packing) -> Tensor:
        if not packing.segments:
            return super()._read(packing)
        with segments.added(self.model, self.segment_table[packing.segments]):
            return super()._read(packing)
