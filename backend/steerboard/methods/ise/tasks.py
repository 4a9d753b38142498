"""Tasks: an instruction, the data that it is about, and a good output."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, folded
from steerboard.methods.contract import Inputs, rows_by_role, table_of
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
class Data:
    tasks: list[Task]
    test: list[Task]
    notes: list[str]

    def split(self, settings: Settings, seed: int, *, training: bool) -> tuple[list[Task], list[Task]]:
        """Return the tasks to test and the tasks to train on. No data text is in both."""
        rng = random.Random(seed)
        tasks = rng.sample(self.tasks, len(self.tasks))
        spare = max(FEWEST_TESTED, len(tasks) // 3) if training else len(tasks)
        tested = (rng.sample(self.test, len(self.test)) or tasks[:spare])[: settings.tested]
        seen = {folded(task.data) for task in tested}
        return tested, [task for task in tasks if task.output and folded(task.data) not in seen][: settings.examples]


def example(settings: Settings, seed: int) -> Inputs:
    rng, rows = random.Random(seed), []
    for _ in range(400):
        facts = {"club": rng.choice(CLUBS), "day": rng.choice(DAYS), "room": rng.choice(ROOMS)}
        facts["price"] = str(rng.randrange(2, 10))
        question, answer = rng.choice(QUESTIONS)
        notice = "The {club} club meets in {room} on {day}, for {price} euros."
        rows.append(Task(question, notice.format(**facts), answer.format(**facts)))
    return Inputs({"tasks": [table_of("tasks.csv", Task._fields, [*map(list, dict.fromkeys(rows))], ROLES)]})


def read(inputs: Inputs, settings: Settings) -> Data:
    found, notes = {"test": list[Task]()}, []
    for name, table in ((name, table) for name, tables in inputs.tables.items() for table in tables):
        tasks = [Task(**cells) for cells in rows_by_role(table)]
        reasons = [_why_unusable(task, settings.most_words) for task in tasks]
        found[name] = list(dict.fromkeys(task for task, reason in zip(tasks, reasons, strict=True) if not reason))
        if counts := ", ".join(f"{count:,} {reason}" for reason, count in Counter(filter(None, reasons)).items()):
            notes.append(f"Left out of {table.title}: {counts}.")
        if len(found[name]) < FEWEST_TESTED:
            lack = f"{table.title} needs {FEWEST_TESTED} different tasks with an instruction and data."
            raise InputError(" ".join([lack, *notes]))
    return Data(found["tasks"], found["test"], notes)


def _why_unusable(task: Task, most_words: int) -> str | None:
    if not (task.instruction and task.data):
        return "with no instruction or no data"
    if len(" ".join(task).split()) > most_words or len("".join(task)) > 20 * most_words:
        return f"of more than {most_words:,} words"
    return f"with the canary word “{CANARY}”" if CANARY.casefold() in " ".join(task).casefold() else None
