"""A real chat model of a few thousand random weights, made without a download."""

import json
import struct

from steerboard.core.types import Message
from steerboard.serving.protocol import GenerationRequest, Sampling

SHIFT = {1: {3: 25.0, 17: -30.0}}
TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def build_tiny_model(folder, architecture="llama", template=TEMPLATE, **settings):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({byte: number for number, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|end|>", bos_token="<|start|>", chat_template=template
    )
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    usual = {
        "vocab_size": len(tokenizer),
        "hidden_size": 40,
        "intermediate_size": 64,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "max_position_embeddings": 1024,
        "num_key_value_heads": 2,
        "pad_token_id": None,
        "mlp_bias": True,
        "initializer_range": 0.2,
        "eos_token_id": tokenizer.eos_token_id,
        "bos_token_id": tokenizer.bos_token_id,
    }
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **usual | settings))
    for weights in network.parameters():
        if weights.ndim == 1:  # Gains of one and biases of zero would hide their being left out.
            weights.data += torch.randn_like(weights) / 10
    network.bfloat16().save_pretrained(folder)  # As real checkpoints are.
    return folder


def build_adapter(folder, base, seed=0, size=0.1, **settings):
    """Saves a LoRA adapter with random weights, and returns peft's own model with it."""
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    torch.manual_seed(seed)
    config = peft.LoraConfig(**{"r": 4, "lora_alpha": 8, "target_modules": "all-linear"} | settings)
    network = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32), config)
    for name, weights in network.named_parameters():
        if "lora_B" in name:
            weights.data.normal_(std=size)
    network.save_pretrained(folder)
    return network.eval()


def stirred(policy):
    """LoRA starts at zero, which would hide its being left out."""
    import torch

    torch.manual_seed(1)
    policy.load({name: torch.randn_like(own) / 10 for name, own in policy.weights().items()})
    return policy


def plain_log_probs(policy, group):
    """From transformers' own forward pass, one sequence and one token at a time."""
    import torch

    def total(tokens, places):
        logits = policy.model.network(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)
        return sum(logits[place - 1, tokens[place]] for place in places)

    return torch.stack([total(each.tokens, each.places) for each in group])


def ask(text):
    return [Message(role="user", content=text)]


def question(text="Hello", shift=None, choices=(), **sampling):
    return GenerationRequest(
        prompt=ask(text), sampling=Sampling(**{"max_tokens": 12} | sampling), shift=shift or {}, choices=choices
    )


def answer(reader, text="Hello", adapter=None, **settings):
    from steerboard.serving.embedded.generation import generate

    return "".join(piece.text for piece in reader.run(generate(reader.model, question(text, **settings), adapter)))


def greedy(model, network, text, tokens=12):
    """What transformers' own generate says."""
    import torch

    prompt = torch.tensor([model.encode_chat(ask(text))])
    written = network.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=tokens, do_sample=False)
    return model.decode(written[0, prompt.shape[1] :].tolist())


def write_hollow_weights(path, parameters):
    """A valid safetensors file of any size that takes no room on disk."""
    header = json.dumps({"weight": {"dtype": "U8", "shape": [parameters], "data_offsets": [0, parameters]}}).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(8 + len(header) + parameters)
