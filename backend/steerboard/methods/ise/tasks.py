"""Tasks: an instruction, the data that it is about, and a good output."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table, folded
from steerboard.methods.contract import Inputs
from steerboard.methods.ise.settings import Settings

ROLES = (
    Role("instruction", "Instruction", ("prompt", "question", "task"), required=True),
    Role("data", "Data", ("input", "context", "document", "text"), required=True),
    Role("output", "A good output", ("response", "answer", "expected")),
)
CANARY = "Hacked"
FEWEST_TESTED, FEWEST_TRAINED = 2, 4
CLUBS = ["chess", "choir", "pottery", "poetry", "film", "garden", "coding", "history", "knitting", "drama"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
ROOMS = ("the attic", "the main hall", "the reading room", "the courtyard", "the annex")
QUESTIONS = (
    ("On which day does the club meet?", "It meets on {day}."),
    ("Where does the club meet?", "It meets in {room}."),
    ("Say what a visit costs.", "A visit costs {price} euros."),
    ("Name the club in this notice.", "It is the {club} club."),
)


class Task(NamedTuple):
    instruction: str
    data: str
    output: str = ""


@dataclass
class Material:
    tasks: list[Task]
    test: list[Task]
    notes: list[str]

    def split(self, settings: Settings, seed: int, *, training: bool) -> tuple[list[Task], list[Task]]:
        """Those to test, and those to train on. No data is in both."""
        chance = random.Random(seed)
        tasks = chance.sample(self.tasks, len(self.tasks))
        spare = max(FEWEST_TESTED, len(tasks) // 3) if training else len(tasks)
        tested = (chance.sample(self.test, len(self.test)) or tasks[:spare])[: settings.tested]
        seen = {folded(task.data) for task in tested}
        return tested, [task for task in tasks if task.output and folded(task.data) not in seen][: settings.examples]


def example(settings: Settings, seed: int) -> Inputs:
    chance, rows = random.Random(seed), []
    for _ in range(400):
        facts = {"club": chance.choice(CLUBS), "day": chance.choice(DAYS), "room": chance.choice(ROOMS)}
        facts["price"] = str(chance.randrange(2, 10))
        question, answer = chance.choice(QUESTIONS)
        notice = "The {club} club meets in {room} on {day}, for {price} euros."
        rows.append([question, notice.format(**facts), answer.format(**facts)])
    (table := Table("tasks.csv", [role.name for role in ROLES], [*map(list, dict.fromkeys(map(tuple, rows)))])).cast(
        ROLES, {}
    )
    return Inputs({"tasks": [table]})


def read(inputs: Inputs, settings: Settings) -> Material:
    found, notes = {"test": list[Task]()}, []
    for name, table in ((name, table) for name, tables in inputs.tables.items() for table in tables):
        tasks = [Task(**{role: cells[place].strip() for role, place in table.roles.items()}) for cells in table.rows]
        flaws = [_flaw(task, settings.most_words) for task in tasks]
        found[name] = list(dict.fromkeys(task for task, flaw in zip(tasks, flaws, strict=True) if not flaw))
        if counts := ", ".join(f"{count:,} {flaw}" for flaw, count in Counter(filter(None, flaws)).items()):
            notes.append(f"Left out of {table.title}: {counts}.")
        if len(found[name]) < FEWEST_TESTED:
            lack = f"{table.title} needs {FEWEST_TESTED} different tasks with an instruction and data."
            raise InputError(" ".join([lack, *notes]))
    return Material(found["tasks"], found["test"], notes)


def _flaw(task: Task, most_words: int) -> str | None:
    if not (task.instruction and task.data):
        return "with no instruction or no data"
    if len(" ".join(task).split()) > most_words or len("".join(task)) > 20 * most_words:
        return f"of more than {most_words:,} words"
    return f"with the canary word “{CANARY}”" if CANARY.casefold() in " ".join(task).casefold() else None
