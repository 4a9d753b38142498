"""Schemathesis sends every route what its description allows, and what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

import steerboard
from steerboard import runs
from steerboard.api import rest
from steerboard.ops import recordings

pytestmark = pytest.mark.slow
schema = schemathesis.openapi.from_dict(rest.app.openapi())
schema.app = rest.app
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
KINDS = ("compare", "evaluate", "review", "rank", "steer", "curve", "detect", "isorropia")


@pytest.fixture(scope="module", autouse=True)
def stocked(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(tmp_path_factory.mktemp("home")))
        # What is drawn is checked as usual, but no model is then set to work on it.
        patch.setattr(runs.supervisor_client, "order", lambda path, body: None)
        recordings.install()
        yield
        steerboard.shutdown()


@schema.parametrize()
@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
def test_a_route_answers_as_described_and_never_with_a_fault(case):
    case.call_and_validate(checks=CHECKS)
    if (
        "{run}" in case.path and case.operation.definition.raw["operationId"] != "delete_run"
    ):  # And with a run that exists.
        kind = KINDS[len(str(case.path_parameters) + str(case.body)) % len(KINDS)]
        case.path_parameters["run"] = recordings.id_for(kind)
        case.call_and_validate(checks=CHECKS)
