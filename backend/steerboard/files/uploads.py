"""An uploaded file as part of a request."""

import base64
import hashlib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from steerboard.core.types import Strict, Text
from steerboard.files.text import read_bytes, within_limit


def _decoded(content: Any) -> Any:
    try:
        return base64.b64decode(content, validate=True) if isinstance(content, str) else content
    except ValueError:
        raise ValueError("A file's content must be in base64.") from None


class Upload(Strict):
    most_bytes: ClassVar[int | None] = None  # By default, the limit for any file.

    name: Text = Field(min_length=1, max_length=500)
    content: Annotated[bytes | None, BeforeValidator(_decoded)] = Field(None, exclude=True, description="In base64.")
    sha256: str = Field("", pattern=r"^([0-9a-f]{64})?$", description="Filled in from the content.")
    sheet: Text | None = None
    columns: dict[Text, Text] = Field({}, description="Roles, and the headers of their columns.")

    @model_validator(mode="after")
    def fingerprint(self) -> Self:
        if self.content is not None:
            self.sha256 = hashlib.sha256(within_limit(self.name, self.content, self.most_bytes)).hexdigest()
        return self

    @property
    def stored_as(self) -> str:
        return f"uploads/{self.sha256}"


def upload_of(path: Path) -> dict[str, Any]:
    return {"name": path.name, "content": read_bytes(path)}
