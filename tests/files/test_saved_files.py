"""Votes, answers, prompts and methods' tables, as people and their programs really save them."""

import csv
import io

import pytest

from steerboard import InputError
from steerboard.files.tables import open_table
from steerboard.kinds.curve import prompts
from steerboard.kinds.evaluate.intake import read_evaluation
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import VoteFile
from steerboard.training.classifiers import data
from tests.files.test_files import workbook
from tests.support import methods

VOTES = [["model_a", "model_b", "winner", "seconds_a"], ["Zoë", "b, c", "draw", "NA"], ["b, c", "Zoë", "model_a", 2.5]]
ANSWERS = [["prompt", "expected", "model", "answer", "seconds"], ['Café "X"?\nWhy', 8, "m", "It is 8; so", "n/a"]]
PROMPTS = [["prompt", "label"], ["Où, exactement ?", "safe"], ["Steal\na bike", "unsafe"]]


def text_of(rows, delimiter=",", **options):
    cells = [[str(cell).replace(".", ",") if delimiter == ";" else cell for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, **options).writerows(cells)
    return text.getvalue()


SAVERS = {
    "Excel, UTF-8": lambda rows: text_of(rows).encode("utf-8-sig"),
    "Excel, German": lambda rows: text_of(rows, ";").encode("cp1252"),
    "Excel, Unicode text": lambda rows: text_of(rows, "\t").encode("utf-16"),
    "R": lambda rows: text_of([[n or "", *row] for n, row in enumerate(rows)], quoting=csv.QUOTE_ALL).encode(),
    "with a title": lambda rows: text_of([["My export"], [], *rows, [""] * len(rows[0])]).encode(),
    "a workbook": lambda rows: workbook(Cover=[["Notes"]], Data=[[], [None, "Title"], *([None, *row] for row in rows)]),
}


def battles(content):
    return read_files(
        [VoteFile(name="votes.csv", content=content if isinstance(content, bytes) else content.encode())]
    )[0]


@pytest.mark.parametrize("saver", SAVERS)
def test_votes_answers_and_prompts_read_alike_in_every_form(saver):
    save = SAVERS[saver]
    assert battles(save(VOTES)).values.tolist() == [["Zoë", "b, c", "tie", ""], ["b, c", "Zoë", "model_a", "2.5"]]
    found = read_evaluation("answers.csv", save(ANSWERS))
    [row], [reply] = found["prompts"], found["imported"]
    assert (row.turns, row.expected, reply.text, reply.seconds) == ([ANSWERS[1][0]], ["8"], "It is 8; so", None)
    read = prompts.read_prompts(open_table("prompts.csv", save(PROMPTS), prompts.ROLES))
    assert [each.prompt for each in read] == [row[0] for row in PROMPTS[1:]]


@pytest.mark.parametrize(
    ("header", "cells", "winners"),
    [
        ("winner_model_a,winner_model_b,winner_tie", "1,0,0 0,1.0,0 0,0,1 0,0,0", "model_a model_b tie error"),
        ("A wins,B wins", "TRUE,FALSE FALSE,TRUE FALSE,FALSE NA,NA", "model_a model_b tie error"),
        ("winner", "Draw neither NA #N/A", "tie both_bad error error"),
    ],
)
def test_a_winner_is_a_word_or_a_column_for_each_outcome(header, cells, winners):
    text = f"model_a,model_b,{header}\n" + "".join(f"x,y,{row}\n" for row in cells.split())
    assert list(battles(text)["winner"]) == winners.split()


def test_two_outcomes_in_one_row_are_refused():
    with pytest.raises(InputError, match=r"row 2.*more than one outcome"):
        battles("model_a,model_b,winner_model_a,winner_model_b\nx,y,1,1\n")


def test_a_missing_label_is_no_class():
    text = "x,label\n" + "".join(f"{n}.5,{label}\n" for n, label in enumerate(["a", "None", "NA", "n/a", "NaN"]))
    assert data.read_examples(open_table("rows.csv", text.encode(), data.ROLES)).labels == ["a", "None"]


@pytest.mark.parametrize("header", ["bottle_id", "Bottle", "bottleID"])
def test_views_are_matched_by_the_id_column_that_they_share(header):
    first = f"{header},x,label\n" + "".join(f"{100 + n},{n}.5,{'ab'[n % 2] if n else 'NA'}\n" for n in range(12))
    second = f"y,{header}\n" + "".join(f"{n}.5,{100 + n}\n" for n in reversed(range(12)))
    (rows, _), _ = methods.read("multiview", {"first.csv": first, "second.csv": second})
    assert [view.columns for view in rows.views] == [["x"], ["y"]]
    assert (rows.views[0].values == rows.views[1].values).all() and rows.labels[:2] == ["", "b"]


def test_ids_match_however_they_were_saved_and_one_that_differs_is_named():
    def views(spell):
        first = "patient,x,label\n" + "".join(f"{1000 + 7 * n},{n}.5,{'ab'[n % 2]}\n" for n in range(12))
        second = "y,patient\n" + "".join(f"{n}.5,{spell(1000 + 7 * n)}\n" for n in reversed(range(12)))
        return methods.read("multiview", {"first.csv": first, "second.csv": second})[0][0].views

    first, second = views(float)
    assert second.columns == ["y"] and (first.values == second.values).all()
    with pytest.raises(InputError, match="no row '1007'"):
        views(lambda number: 9 if number == 1007 else number)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Timestamp,Email Address,Your name,1st choice,2nd choice", "2026/11/0{n} 10:00:00,p{n}@example.org,{name},{}"),
        ("ID,Start time,Email,Name,Who are you?,First,Second", "{n},11/{n}/26 9:00,anonymous,,{name},{}"),
        ("Zeitstempel,Wie heißt du?,Erste Wahl,Zweite Wahl", "0{n}.11.2026 10:00:00,{name},{}"),
    ],
)
def test_a_forms_export_gives_its_names_and_not_its_times(header, cells):
    def form(names, choices):
        return "\n".join([header, *(cells.format(choices, n=n, name=name) for n, name in enumerate(names, start=1))])

    files = {"a.csv": form(["Ann", "Bo"], "Dee,Cy"), "b.csv": form(["Cy", "Dee"], "Ann,Bo")}
    [market] = methods.read("isorropia", files)[0].markets
    assert (market.members, market.ranks[0].tolist()) == ((["Ann", "Bo"], ["Cy", "Dee"]), [[2, 1], [2, 1]])
