"""A method's run is one trial or, in a sweep, a trial for each value and seed."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from steerboard.core.errors import InputError, describe
from steerboard.core.types import Strict, Text
from steerboard.files.tables import open_table
from steerboard.files.uploads import Upload
from steerboard.kinds.base import Item, Request
from steerboard.measures.reporting import AssetType, Score
from steerboard.methods import registry
from steerboard.methods.contract import Inputs, PresetName, Settings
from steerboard.serving.models import Model

MOST_VALUES, MOST_SEEDS, MOST_TRIALS = 50, 50, 200
MOST_UPLOADED = 100_000_000  # Bytes in one run.


class Sweep(Strict):
    setting: Text
    values: list[int | float] = Field(min_length=1, max_length=MOST_VALUES)


class MethodRequest(Request):
    method: Text = Field("", description="Filled in from the run's kind.")
    preset: PresetName = "quick"
    seed: int = Field(0, ge=0, lt=2**31)
    seeds: int = Field(1, ge=1, le=MOST_SEEDS, description="How many to try, counting up from `seed`.")
    settings: dict[Text, Any] = Field({}, description="Those that differ from the preset.")
    sweep: Sweep | None = None
    inputs: dict[Text, list[Upload]] = Field({}, description="With none, the built-in example runs.")

    @property
    def uploads(self) -> list[Upload]:
        return [upload for uploads in self.inputs.values() for upload in uploads]

    @property
    def private_inputs(self) -> list[str]:
        return [each.name for each in registry.find(self.method).inputs if each.private and self.inputs.get(each.name)]

    @property
    def title(self) -> str:
        data = ", ".join(dict.fromkeys(upload.name for upload in self.uploads)) or "Example"
        parts = [self.preset, self.sweep and f"sweep of {self.sweep.setting}", self.seeds > 1 and f"{self.seeds} seeds"]
        said = (" ".join(f"{name} {value}".split()) for name, value in self.settings.items())
        changed = [each if len(each) <= 80 else f"{each[:79]}…" for each in said]
        return f"{data} ({', '.join([*(str(part) for part in parts if part), *changed])})"

    @property
    def model_names(self) -> list[str]:
        method = registry.find(self.method)
        return [*(getattr(self.resolved(), name) for name in method.marked("model")), *method.models]

    @property
    def chosen_weights(self) -> set[str]:
        """The weights that the analyst has named for the method to load itself."""
        return {self.settings.get(name, "") for name in registry.find(self.method).marked("weights")} - {""}

    @property
    def sources(self) -> set[str]:
        return super().sources | self.chosen_weights

    def tidied(self) -> Self:
        """A copy that holds only the settings that differ from the preset, each in its own type."""
        values = self.resolved().model_dump(mode="json")
        method, swept = registry.find(self.method), self.sweep and self.sweep.setting
        usual = {name: field.default for name, field in method.settings.model_fields.items()}
        usual |= method.presets[self.preset].values
        changed = {name: value for name, value in values.items() if name != swept and value != usual[name]}
        # A digest would let someone test a guess at a private file, so that is stored under a random name.
        concealed = {
            name: [each.model_copy(update={"sha256": secrets.token_hex(32)}) for each in self.inputs[name]]
            for name in self.private_inputs
        }
        return self.model_copy(update={"settings": changed, "inputs": self.inputs | concealed})

    def resolved(self, value: float | None = None) -> Settings:
        """The full settings: the preset, then the changes to it, then the sweep's `value`."""
        method = registry.find(self.method)
        if self.preset not in method.presets:
            raise InputError(f"{method.name} has no preset '{self.preset}'. Use {', '.join(method.presets)}.")
        swept = {self.sweep.setting: self.sweep.values[0] if value is None else value} if self.sweep else {}
        values = {**method.presets[self.preset].values, **self.settings, **swept}
        if unknown := values.keys() - (known := method.settings.model_fields.keys()):
            raise InputError(f"{method.name} has no setting '{min(unknown)[:80]}'. It has: {', '.join(known)}.")
        try:
            return method.settings.model_validate(values)
        except ValidationError as error:
            raise InputError(describe(error)) from None


class Download(BaseModel):
    name: str
    title: str
    rows: int | None = None  # Of a table.
    type: AssetType | None = Field(None, description="What it can be saved as, if anything.")

    def stored_as(self, trial: int) -> str:
        return f"{trial}/{self.name}" if self.rows is None else f"{trial}/{self.name.removesuffix('.csv')}.parquet"


class Trial(Item):
    seed: int
    settings: dict[str, Any]
    steps: int = 0
    steps_done: int = 0
    progress: float = 0
    data_fingerprint: str | None = None
    revisions: dict[str, str | None] = {}
    verdict: str | None = None
    scores: list[Score] = []
    metrics: dict[str, int | float | None] = {}
    notes: list[str] = []
    warnings: list[str] = []
    downloads: list[Download] = []

    def assets(self, type: AssetType) -> list[Download]:
        return [each for each in self.downloads if each.type == type]


def plan(request: MethodRequest) -> list[Trial]:
    values: list[Any] = [None]
    if request.sweep:
        if request.sweep.setting not in (numeric := numeric_settings(registry.find(request.method))):
            raise InputError(f"A sweep needs a numeric setting. {request.method} has: {', '.join(numeric)}.")
        if request.uploads and request.sweep.setting in registry.find(request.method).marked("example_only"):
            raise InputError(f"'{request.sweep.setting}' shapes only the example, so on an upload it changes nothing.")
        values = list(dict.fromkeys(request.sweep.values))
    if (count := len(values) * request.seeds) > MOST_TRIALS:
        raise InputError(f"A run holds up to {MOST_TRIALS} trials (values times seeds), not {count:,}.")
    return [
        Trial(seed=request.seed + more, settings=request.resolved(value).model_dump(mode="json"))
        for value in values
        for more in range(request.seeds)
    ]


def numeric_settings(method: registry.AnyMethod) -> list[str]:
    numeric = (int, float, int | None, float | None)
    return [name for name, field in method.settings.model_fields.items() if field.annotation in numeric]


def check_inputs(request: MethodRequest, models: Mapping[str, Model]) -> None:
    """Read uploads as the run will, at both ends of its sweep, so that bad input is refused before it queues."""
    if lacking := [upload.name for upload in request.uploads if upload.content is None]:
        why = " A private file is never handed on: upload it again." if request.private_inputs else ""
        raise InputError(f"The content of {lacking[0]} is missing.{why}")
    if sum({upload.sha256: len(upload.content or b"") for upload in request.uploads}.values()) > MOST_UPLOADED:
        raise InputError(f"The files of one run may hold {MOST_UPLOADED // 10**6} MB together.")
    method = registry.find(request.method)
    inputs = open_inputs(request, lambda upload: upload.content or b"") if request.uploads else Inputs({})
    for value in {min(request.sweep.values), max(request.sweep.values)} if request.sweep else {None}:
        if request.uploads:
            method.read(inputs, request.resolved(value))
        if method.admit:
            method.admit(inputs, request.resolved(value), models)


def open_inputs(request: MethodRequest, content_of: Callable[[Upload], bytes]) -> Inputs:
    method, inputs = registry.find(request.method), Inputs({})
    if unknown := request.inputs.keys() - (known := [each.name for each in method.inputs]):
        raise InputError(f"{method.name} has no input '{min(unknown)[:80]}'. It takes: {', '.join(known)}.")
    for wanted in method.inputs:
        uploads = request.inputs.get(wanted.name, [])
        if not wanted.required <= len(uploads) <= wanted.most:
            number = "one file" if wanted.most == 1 else f"{int(wanted.required)} to {wanted.most} files"
            raise InputError(f"The input '{wanted.name}' takes {number}, not {len(uploads)}.")
        if wanted.table:
            inputs.tables[wanted.name] = [
                open_table(each.name, content_of(each), wanted.roles, each.columns, each.sheet, wanted.reader)
                for each in uploads
            ]
        else:
            inputs.files[wanted.name] = [content_of(each) for each in uploads]
    return inputs
