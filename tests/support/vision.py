"""Tiny networks with random weights, and small files, for the vision and forecasting methods."""

from datetime import date, timedelta

import numpy as np

ALIGNING = {"side": 32, "images": 12, "tested": 6, "epochs": 2, "probe_seeds": 1}
FORECASTING = {"steps": 4, "batch": 4}


def build_vit(folder, kind="vit"):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3, "image_size": 48, "patch_size": 8}
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes, intermediate_size=32)).save_pretrained(folder)
    return str(folder)


def build_gpt2(folder):
    from tests.support.tiny import build_tiny_model

    return str(build_tiny_model(folder, "gpt2"))


def daily(days=200, spelling="%Y-%m-%d"):
    """Rows of a date and a value, with a weekly pattern and noise of deviation 1."""
    values = 50 + 5 * (np.arange(days) % 7) + np.random.default_rng(0).normal(size=days)
    return [[(date(2024, 1, 1) + timedelta(n)).strftime(spelling), f"{values[n]:.2f}"] for n in range(days)]


def csv(rows, header=("date", "sales")):
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in [header, *rows])
