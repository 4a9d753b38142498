"""Errors whose message is written for the analyst, and is shown without a traceback."""

from pydantic import ValidationError

OWN_FAULT = "Steerboard met a fault of its own. The logs in its home folder, or the Ray job's log, have the details."


class SteerboardError(Exception):
    """The base of every error that Steerboard raises on purpose."""


class InputError(SteerboardError):
    """The request cannot run as it stands."""


class NotFoundError(InputError):
    """No run, method or file has that name."""


class ForbiddenError(InputError):
    """This visitor may not do that."""


class SignInError(InputError):
    """Nobody is signed in."""


class HeaderError(InputError):
    """A table lacks a column that it needs."""


class StoreError(SteerboardError):
    """The database or the runs' files cannot be read or written."""


class EngineError(SteerboardError):
    """A model could not be loaded, reached or heard to the end."""


class RefusedError(EngineError):
    """The engine will not take this request, however often it is sent."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class TransientError(EngineError):
    """A fault that may pass on a retry, or on another replica."""

    wait: float = 0  # The seconds that the server asked for.


class BusyError(TransientError):
    """There is no room for the request just now."""


class AllowanceError(BusyError):
    """A demo's visitor has used what they may for now."""


class SilenceError(TransientError):
    """The engine took the request, and then sent nothing."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error means that memory ran out. torch raises a RuntimeError for that."""
    said = str(error).lower() if isinstance(error, RuntimeError) else ""
    return isinstance(error, MemoryError) or "out of memory" in said or "allocate memory" in said


def describe(error: ValidationError) -> str:
    """Pydantic's first complaint, as one sentence."""
    first = error.errors(include_input=False)[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "input")
    said = first["msg"][0].lower() + first["msg"][1:]
    if first["type"] == "too_long" and first["ctx"]["actual_length"]:
        said = "there can be at most {max_length:,}, not {actual_length:,}".format(**first["ctx"])
    return f"{field.replace('_', ' ').capitalize()}: {said}."
