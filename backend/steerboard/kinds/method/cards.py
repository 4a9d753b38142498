"""The methods on offer, as the front ends list and search them."""

from typing import Any

from pydantic import BaseModel, Field

from steerboard.files.pictures import Pictures
from steerboard.files.tables import Table
from steerboard.files.writing import csv_of, zip_of
from steerboard.methods import registry
from steerboard.methods.registry import AnyMethod


class InputCard(BaseModel):
    name: str
    help: str
    required: bool
    most_files: int
    roles: list[str]


class MethodCard(BaseModel):
    name: str
    title: str
    question: str
    group: str
    paper: str
    authors: str
    url: str
    reconstruction: bool
    departures: str
    presets: dict[str, dict[str, Any]] = Field(description="The settings that each preset gives.")
    settings: dict[str, Any] = Field(description="The JSON Schema of each setting.")
    inputs: list[InputCard]


def search(text: str = "") -> list[AnyMethod]:
    """The method of that name, or else those whose description holds every word."""

    def description(method: AnyMethod) -> str:
        about = (method.name, method.title, method.question, method.group, method.paper.title, method.paper.authors)
        return " ".join([*about, method.example_note]).casefold()

    words = text.casefold().split()
    named = [method for method in registry.all_methods() if [method.name] == words]
    return named or [method for method in registry.all_methods() if all(word in description(method) for word in words)]


def card(method: AnyMethod) -> MethodCard:
    fields = ("name", "title", "question", "group", "reconstruction", "departures")
    inputs = []
    for own in method.inputs:
        roles = [role.name for role in own.roles]
        inputs.append(InputCard(name=own.name, help=own.help, required=own.required, most_files=own.most, roles=roles))
    return MethodCard(
        **{field: getattr(method, field) for field in fields},
        paper=method.paper.title,
        authors=method.paper.authors,
        url=method.paper.url,
        presets={name: dict(preset.values) for name, preset in method.presets.items()},
        settings=method.settings.model_json_schema()["properties"],
        inputs=inputs,
    )


def example_file(table: Table) -> bytes:
    return zip_of(table.contents) if isinstance(table, Pictures) else csv_of(table.columns, table.rows)
