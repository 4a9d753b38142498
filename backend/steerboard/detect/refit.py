"""Fit the detector: `python -m steerboard.detect.refit --cache FOLDER`. Run again, it carries on where it stopped."""

import argparse
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from steerboard.core import settings
from steerboard.core.errors import InputError, SteerboardError
from steerboard.detect.model import FILE
from steerboard.detect.ngrams import Regressions
from steerboard.detect.training import corpora
from steerboard.detect.training.finetune import SHIPPED, Trainer
from steerboard.detect.training.fitting import fit_detector, fit_how_to, fit_ngrams
from steerboard.detect.training.reader import EvidenceReader, digest_of
from steerboard.lm import weights
from steerboard.lm.adapters import adapter_folder
from steerboard.serving.models import DETECTOR


def refit(cache: Path, out: Path, steps: int) -> None:
    if cache.is_file():
        raise InputError(f"{cache} is a file, and --cache takes a folder. Delete it, or name another.")
    texts, recipe, adapter = corpora.load(cache), replace(SHIPPED, steps=steps), cache / "adapter"
    base = weights.fetch(recipe.encoder, chat=False, revision=recipe.revision)
    training = [text for text in texts if text.split == "train"]
    trainer = Trainer(recipe, base, training, settings.threads())
    trainer.train(cache / "checkpoint.safetensors")
    trainer.write_adapter(adapter, recipe.encoder, recipe.revision)
    Regressions(fit_ngrams(training), fit_how_to(training)).save(adapter)

    validation = [text for text in texts if text.split == "validation"]
    detector = fit_detector(validation, EvidenceReader(adapter, cache), digest_of(adapter))
    (adapter / FILE).write_text(detector.model_dump_json() + "\n", encoding="utf-8")
    # Copy everything at the end, so that the weights and thresholds in `out` always belong together.
    shutil.copytree(adapter, out, dirs_exist_ok=True)
    print(f"Wrote {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=settings.home() / "refit", help="a folder for work in progress")
    parser.add_argument("--out", type=Path, default=adapter_folder(DETECTOR.source), help="default: the package's")
    parser.add_argument("--steps", type=int, default=SHIPPED.steps, help="of about 1,600 tokens each")
    try:
        refit(**vars(parser.parse_args()))
    except SteerboardError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
