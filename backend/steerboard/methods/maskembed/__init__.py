"""Locality Alignment Improves Vision-Language Models. Covert, Sun, Zou and Hashimoto, ICLR 2025.

A frozen teacher sees an image with patches hidden (`backbone`). An encoder sees all of it, and a decoder must reproduce
the teacher from the encoder's tokens at the kept patches (`alignment`). So each token learns to say what is in its own
patch, which a probe then measures (`probe`).
"""

from steerboard.files.pictures import table_or_pictures
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.maskembed import data, outcome

METHOD = Method(
    name="maskembed",
    title="Align a vision model's patches",
    question="Can a vision transformer learn to say what is where, from my unlabelled images?",
    group="Other data",
    paper=Paper(
        "Locality Alignment Improves Vision-Language Models",
        "Covert, Sun, Zou and Hashimoto",
        "https://arxiv.org/abs/2410.11087",
        "ICLR 2025",
    ),
    departures="It tunes the last blocks on hundreds of images, where the paper tunes all on millions. The decoder "
    "starts from each position's mean, the probe is narrow, and there are no random crops and no cap on attention.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"images": 32, "tested": 32, "side": 96, "epochs": 4, "mask_pairs": 1, "batch": 4, "probe_seeds": 1},
            "32 images at 96 pixels. The model is a download of 350 MB.",
        ),
        "standard": Preset(
            {"images": 300, "tested": 100, "side": 112, "epochs": 5, "mask_pairs": 3, "batch": 8, "probe_seeds": 3},
            "Up to 300 images at 112 pixels.",
            cores=2,
        ),
        "paper": Preset(
            {"images": 10_000, "tested": 500, "side": 224, "epochs": 5, "mask_pairs": 5, "batch": 64, "blocks": 48},
            "Every block, at 224 pixels, on a GPU if there is one.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "images",
            "Images",
            "A zip. To score the patches, add a folder named masks, with a PNG of each image's name: 0 for the "
            "background, and a value or a colour for each class.",
            data.IMAGE_ROLES,
            reader=table_or_pictures,
        ),
    ),
    example_note="Drawn scenes of two shapes each, with their masks.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Error in reproducing the teacher",
        "On test images with patches hidden. Lower is better, and 1 is a constant guess. The intervals are 95%.",
    ),
    own_series=outcome.OWN,
    charts=(outcome.LOSS,),
)
