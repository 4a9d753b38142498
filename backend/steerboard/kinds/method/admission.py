"""What a method may be asked for by someone who is not the host."""

from collections.abc import Iterable
from pathlib import Path

from steerboard.access import limits
from steerboard.core.errors import ForbiddenError, InputError
from steerboard.kinds.method.request import MethodRequest
from steerboard.lm import weights
from steerboard.methods import registry


def check_for_demo(request: MethodRequest) -> None:
    method = registry.find(request.method)
    if request.preset != "quick":
        raise ForbiddenError("This demo runs methods at the Quick size only.")
    if request.private_inputs:
        raise ForbiddenError("A public demo is no place for private rows. Try the example, or run Steerboard yourself.")
    if request.chosen_weights:
        raise ForbiddenError("A demo's visitors cannot name models, folders or URLs. Leave that setting as it was.")
    limits.check_files([upload.content or b"" for upload in request.uploads])
    quick = MethodRequest(method=request.method).resolved()
    for value in request.sweep.values if request.sweep else [None]:
        chosen = request.resolved(value)
        for name in sorted(method.sizes):
            own, usual = getattr(chosen, name), getattr(quick, name)
            # 0 and None can stand for "all".
            if own != usual and not (own and usual and not isinstance(own, str) and own < usual):
                raise ForbiddenError(f"In this demo, the setting '{name}' cannot go beyond its Quick value, {usual}.")


def require_downloaded(sources: Iterable[str]) -> None:
    for source in sources:
        if Path(source).is_absolute() or not weights.local_folder(source, chat=False):
            # The setting is not quoted back: its absolute form would reveal that such a folder exists.
            raise InputError(
                "A setting names weights that are not a Hugging Face model that this server already holds."
            )
