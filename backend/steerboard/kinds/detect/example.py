"""The texts that Detect's pages open on. Those written out here are model-written."""

import heapq

from steerboard.detect.example import example_table, manual_passages

# A person's: the last note of François Pinard's essay on heaps, which comes with Python.
BY_PERSON = " ".join(vars(heapq)["__about__"].rpartition("[1]")[2].split()).removesuffix(" :-)")
BY_MODEL = """\
Today, sorting remains a cornerstone of modern computing, quietly powering everything from search engines to online \
shopping. While the hardware has changed dramatically, the underlying challenge is the same: organizing vast amounts \
of information as efficiently as possible. By studying these early techniques, we gain a deeper appreciation for the \
ingenuity of the engineers who came before us. Ultimately, their work reminds us that constraints often spark the most \
creative solutions."""
ESSAY = f"{BY_PERSON}\n\n{BY_MODEL}"
HOMEWORK = """\
Homework has long been a cornerstone of education, yet its true value remains a subject of ongoing debate. On one \
hand, it reinforces key concepts and helps students develop essential skills such as time management and \
self-discipline. On the other hand, excessive assignments can lead to stress and leave little room for family, rest \
and creativity. By striking a thoughtful balance, educators can foster a genuine love of learning while supporting \
students' overall well-being. Ultimately, the goal should be meaningful practice that empowers every learner to reach \
their full potential."""


def batch() -> list[dict[str, str]]:
    (_, _, manual), (_, _, technical), (_, _, more), *_ = example_table().rows
    documents = [
        ("Sorting: a person begins, and a model goes on", ESSAY, "mixed"),
        ("Python's manual on assignment", manual, "human"),
        ("A model's essay on homework", HOMEWORK, "llm"),
        ("A model on assignment", technical, "llm"),
        ("Python's manual on attributes", more, "human"),
        ("A note", "Sorry, my essay will be late.", "llm"),
    ]
    return [{"id": name, "text": text, "known": known} for name, text, known in documents]


def human_texts() -> list[dict[str, str]]:
    return [{"id": f"Python's manual, passage {n}", "text": text} for n, text in enumerate(manual_passages()[:30], 1)]
