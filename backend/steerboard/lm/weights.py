"""Finding, checking and downloading a model's files, without loading them."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from safetensors import SafetensorError, safe_open
from tqdm import tqdm

from steerboard.core.errors import EngineError, InputError, first_line

# No pickles and no code: only what a safetensors checkpoint and its tokenizer need.
WANTED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
UNWANTED = ["*/*", "consolidated*"]
HUB_SECONDS = 20


def local_folder(source: str, *, chat: bool = True, revision: str | None = None) -> Path | None:
    """Where the model's files are, if all of them are on this machine."""
    if Path(source).is_absolute():
        return Path(source)
    try:
        config = hub.try_to_load_from_cache(source, "config.json", revision=revision)
    except HFValidationError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    reads = _has_tokenizer(folder) or (folder / "preprocessor_config.json").is_file()  # Text, or images.
    return folder if _has_weights(folder) and reads and (not chat or _has_chat_template(folder)) else None


def check(source: str) -> int:
    """The model's number of parameters, or an error that says why it cannot be served."""
    folder = local_folder(source)
    return _check_folder(folder) if folder else _check_hub(source)


def fetch(
    source: str,
    report: Callable[[int, int], None] = lambda done, total: None,
    *,
    chat: bool = True,
    revision: str | None = None,
) -> Path:
    """The model's folder. A download reports the bytes done and the bytes in all."""
    if folder := local_folder(source, chat=chat, revision=revision):
        return folder
    try:
        files = hub.snapshot_download(
            source, revision=revision, allow_patterns=WANTED, ignore_patterns=UNWANTED, dry_run=True
        )
        total, done = sum(file.file_size or 0 for file in files), 0
        # Download the weights last, so that a folder which has them is complete.
        for file in sorted(files, key=lambda file: file.filename.endswith(".safetensors")):
            path = hub.hf_hub_download(
                source, file.filename, revision=revision, tqdm_class=reporting_bar(report, done, total)
            )
            done += file.file_size or 0
    except Exception as error:  # The hub's client raises its own transport's errors, and the disk's.
        raise EngineError(f"{source} could not be downloaded: {first_line(error)}") from error
    return Path(path).parent


def reporting_bar(report: Callable[[int, int], None], before: int, total: int) -> Any:
    """A silent tqdm class that reports one file's progress. If the hub makes two bars, the one further on counts."""
    furthest = before

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(disable=True)
            self.done = before + options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.done += int(n or 0)
            furthest = max(furthest, self.done)
            report(furthest, max(total, furthest, 1))

    return Bar


def configuration(source: str) -> dict[str, Any]:
    """The language model's part of config.json. No weights are downloaded."""
    try:
        folder = local_folder(source) or Path(hub.hf_hub_download(source, "config.json")).parent
    except Exception as error:  # As in fetch().
        raise InputError(f"The description of {source} cannot be found: {first_line(error)}") from error
    config = read_json(folder / "config.json")
    return config | config.get("text_config", {})


def revision_of(folder: Path) -> str | None:
    return folder.name if folder.parent.name == "snapshots" else None


def tensor_shapes(*paths: Path) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = {}
    for path in paths:
        try:
            with safe_open(path, "numpy") as tensors:
                shapes |= {name: tensors.get_slice(name).get_shape() for name in tensors.keys()}  # noqa: SIM118
        except (SafetensorError, OSError) as error:
            raise InputError(f"The weights in {path} cannot be read: {first_line(error)}") from error
    return shapes


def _check_folder(folder: Path) -> int:
    if not (folder / "config.json").is_file():
        raise InputError(f"The folder {folder} holds no model: it has no config.json.")
    _require(str(folder), weights=_has_weights(folder), chat_template=_has_chat_template(folder))
    return sum(map(math.prod, tensor_shapes(*folder.glob("*.safetensors")).values()))


def _check_hub(source: str) -> int:
    unknown = f"Unknown model '{source}': it is not an added model or a folder"
    if source.count("/") != 1:
        raise InputError(f"{unknown}, and a Hugging Face id looks like 'owner/name'.")
    try:
        info = hub.model_info(source, timeout=HUB_SECONDS)
    except HFValidationError as error:
        raise InputError(f"{unknown}, and it is not a valid Hugging Face id.") from error
    except Exception as error:  # As in fetch().
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise InputError(
                f"{unknown}, and Hugging Face offers no such model. A private one needs HF_TOKEN."
            ) from error
        raise InputError(f"'{source}' is not on this machine, and Hugging Face cannot be reached.") from error
    names = {file.rfilename for file in info.siblings or []}
    tokenizer = (info.config or {}).get("tokenizer_config", {})
    _require(
        source,
        weights=bool(names & {"model.safetensors", "model.safetensors.index.json"}),
        chat_template="chat_template.jinja" in names or bool(tokenizer.get("chat_template")),
    )
    return info.safetensors.total if info.safetensors else 0


def _require(source: str, *, weights: bool, chat_template: bool) -> None:
    if not weights:
        raise InputError(f"{source} lacks its safetensors weights. Pickled weights can run code, so are never loaded.")
    if not chat_template:
        raise InputError(f"{source} is not a chat model: it has no chat template. Choose an instruct version.")


def _has_weights(folder: Path) -> bool:
    shards = read_json(folder / "model.safetensors.index.json").get("weight_map", {}).values()
    return all((folder / name).is_file() for name in set(shards) or {"model.safetensors"})


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt"))


def _has_chat_template(folder: Path) -> bool:
    inline = read_json(folder / "tokenizer_config.json").get("chat_template")
    return bool(inline) or (folder / "chat_template.jinja").is_file()


def read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
