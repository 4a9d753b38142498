"""Downloads the models that most tests use, so that no test's time limit has to allow for a download."""

import sys

from steerboard.core.errors import EngineError
from steerboard.lm import adapters, weights
from steerboard.serving.models import BUILT_IN, DETECTOR, LABELLER
from steerboard.training.settings import ENCODER


def download_models():
    """A failure is only printed, since the tests that need that model will fail with the same message."""
    bases = [adapters.base_of(adapters.adapter_folder(model.source)) for model in (DETECTOR, LABELLER)]
    for source, revision in [*((model.source, None) for model in BUILT_IN), *bases, (ENCODER, None)]:
        try:
            weights.fetch(source, chat=False, revision=revision)
        except EngineError as error:
            print(error, file=sys.stderr)


if __name__ == "__main__":
    download_models()
