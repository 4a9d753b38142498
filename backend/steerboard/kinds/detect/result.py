"""A stored detection run, and the stored calibrations that it can choose among."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from steerboard.detect.thresholds import Calibration
from steerboard.kinds.detect.request import DetectRequest, Examined
from steerboard.kinds.result import Metrics, Result, digest_of
from steerboard.store.assets import AssetStore

NESTED = {"sentences", "progress", "interval", "distribution", "humans_as_high", "text", "others", "excluded"}
BUILT_IN = "Built-in"  # The name of the calibration that ships.


class StoredCalibration(BaseModel):
    calibration: Calibration
    run: str  # It holds the texts, and may have been deleted.
    created: float


CALIBRATIONS = AssetStore("calibration", StoredCalibration)  # By name, in one letter case.


class Detection(Result):
    items_name = "documents"

    request: DetectRequest = Field(exclude=True)
    documents: list[Examined]

    @model_validator(mode="after")
    def join(self) -> Self:
        for found, given in zip(self.documents, self.request.documents, strict=True):
            found.text, found.known, found.others = given.text, given.known, given.others
        return self

    def _metrics(self) -> Metrics:
        shares = [finding.tabled_share for finding in self.documents if finding.tabled_share is not None]
        scored = sum(finding.share is not None for finding in self.documents)
        flagged = sum(finding.flagged for finding in self.documents)
        return {"scored": scored, "flagged": flagged, "mean_share": fmean(shares) if shares else None}

    def data_fingerprint(self) -> str:
        return digest_of(self.request.model_dump(include={"documents": {"__all__": {"id", "text", "unreadable"}}}))

    def parameters(self) -> dict[str, Any]:
        own = self.request.calibration
        return {"false_alarm_rate": self.request.false_alarm_rate, "calibration": own.name if own else BUILT_IN}

    def parameter_schemas(self) -> dict[str, Any]:
        return {"calibration": {"enum": [BUILT_IN, *sorted(each.calibration.name for each in CALIBRATIONS.all())]}}

    def records(self) -> Iterator[dict[str, Any]]:
        for document in self.documents:
            low, high = document.interval or (None, None)
            row = {"run": self.run, "id": document.id, **document.model_dump(exclude=NESTED)}
            row |= {"share": document.tabled_share, "share_low": low, "share_high": high}
            row["warnings"] = " ".join(document.warnings)
            row["flagged_sentences"] = sum(each.flagged for each in document.sentences) if document.sentences else None
            row["false_alarm_rate"] = self.request.false_alarm_rate
            row["calibration"] = self.request.calibration.name if self.request.calibration else None
            for other in document.others:
                figures = other.model_dump(exclude={"tool", "spans"}, exclude_none=True)
                row |= {f"{other.tool.lower()}_{name}": value for name, value in figures.items()}
            yield row
