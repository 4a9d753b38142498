"""Per-request activation steering for stock vLLM. README.md has the protocol."""

from importlib.metadata import version

SUPPORTED_VLLM = "0.35"  # The plugin wraps private methods, which change between minor versions.


def version_problem() -> str | None:
    found = version("vllm")
    if found.split(".")[:2] == SUPPORTED_VLLM.split("."):
        return None
    return f"vLLM {found} is not supported: the steering plugin needs vLLM {SUPPORTED_VLLM}."


def register() -> None:
    """vLLM calls this once in each of its processes. On another version it changes nothing."""
    if version_problem() is None:
        from steerboard_vllm import admission, worker

        admission.install()
        worker.install()
