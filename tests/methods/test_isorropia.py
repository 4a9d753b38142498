import csv
import gzip
import io
import json
from itertools import permutations

import numpy as np
import pytest

from steerboard import InputError
from steerboard.core import settings
from steerboard.methods.isorropia import search
from steerboard.methods.isorropia.data import preference_lists
from steerboard.methods.isorropia.rotations import (
    NEVER,
    NOBODY,
    Costs,
    Lattice,
    Rotation,
    lattice_of,
    members,
    partner_ranks,
)
from tests.support import methods
from tests.support.assignment import assignment_model, optimum, ranks_of


def market(people, seed, tastes="random"):
    return tuple(map(ranks_of, preference_lists(people, tastes, seed)))


def uneven(seed, size_a, size_b):
    """With gaps, and with tastes opposed enough to leave a choice."""
    rng = np.random.default_rng(seed)
    liking = rng.random((size_a, size_b))
    a, b = ranks_of(liking.argsort()), ranks_of((0.3 * rng.random((size_b, size_a)) - liking.T).argsort())
    return tuple(
        np.where(ranks <= rng.integers(len(ranks.T) - 2, len(ranks.T) + 2, (len(ranks), 1)), ranks, NEVER)
        for ranks in (a, b)
    )


def stable(ranks_a, ranks_b, matching):
    held_a, held_b = np.full(len(ranks_a), NEVER), np.full(len(ranks_b), NEVER)
    for a, b in enumerate(matching):
        if b != NOBODY:
            held_a[a], held_b[b] = ranks_a[a, b], ranks_b[b, a]
            assert NEVER not in (held_a[a], held_b[b])
    return not ((ranks_a < held_a[:, None]) & (held_b > ranks_b.T)).any()


def costs(ranks_a, ranks_b, matching):
    return tuple(int(ranks.sum()) for ranks in partner_ranks(ranks_a, ranks_b, matching))


@pytest.mark.parametrize("seed", range(12))
def test_the_closed_sets_are_exactly_the_stable_permutations(seed):
    ranks = market(people := 3 + seed % 4, seed) if seed else market(people := 4, 0, "opposed")
    lattice = lattice_of(*ranks)
    found = sorted((lattice.matching(chosen), tuple(pair)) for chosen, pair in search.closed_sets(lattice))
    every = map(list, permutations(range(people)))
    assert found == [(each, costs(*ranks, each)) for each in every if stable(*ranks, each)]


def test_the_search_equals_enumeration_and_its_pairing_is_stable_from_either_side():
    for seed in range(100):
        ranks = market(5 + seed % 40, seed) if seed % 2 else uneven(seed, 6 + seed % 5, 6 + seed % 3)
        lattice = lattice_of(*ranks)
        best = search.isorropia(lattice)
        assert best.proven and stable(*ranks, matching := lattice.matching(best.chosen))
        assert costs(*ranks, matching) == best.costs
        assert best.costs.balance == min(pair.balance for _, pair in search.closed_sets(lattice))
        assert best.costs.balance == search.isorropia(lattice_of(*ranks[::-1])).costs.balance


def test_the_search_equals_enumeration_where_a_greedy_walk_does_not():
    """Any order of rotations is some market's, and sparse ones with uneven weights are the hard ones."""
    rng, missed = np.random.default_rng(0), 0
    for _ in range(400):
        parents = [{p for p in range(r) if rng.random() < 0.15} for r in range(10)]
        rotations = [Rotation([], *rng.integers(1, 40, 2).tolist(), each) for each in parents]
        lattice = Lattice([], [], Costs(400, int(rng.integers(400, 800))), rotations)
        best = search.isorropia(lattice)
        assert (best.costs, best.costs.balance) == (lattice.costs(best.chosen), best.floor)
        assert all(parents[r] <= set(members(best.chosen)) for r in members(best.chosen))
        assert best.costs.balance == min(pair.balance for _, pair in search.closed_sets(lattice))
        missed += best.costs.balance < lattice.costs(search.greedy(lattice)).balance
    assert missed > 100


@pytest.mark.parametrize("seed", range(8))
def test_it_equals_cp_sat(seed):
    ranks = market(14, seed) if seed % 2 else uneven(seed, 9, 8 + seed % 3)
    assert search.isorropia(lattice_of(*ranks)).costs.balance == optimum(assignment_model(*ranks))


@pytest.mark.parametrize(("people", "expected"), [(4, (6, 10, 10)), (8, (28, 268, 36)), (16, (120, 195_472, 136))])
def test_the_hard_family(people, expected):
    lattice = lattice_of(*market(people, 0, "opposed"))
    counted = sum(1 for _ in search.closed_sets(lattice))
    assert (len(lattice.rotations), counted, search.isorropia(lattice).costs.balance) == expected


def test_a_search_that_runs_out_of_time_is_unproven_and_its_bound_is_true():
    whole, cut = (methods.run("isorropia", time_limit=seconds) for seconds in (60, 1e-9))
    assert (whole.metrics["proven_optimal"], whole.warnings) == (1, [])
    assert (cut.metrics["proven_optimal"], "unproven" in cut.verdict, "Unproven" in cut.warnings[0]) == (0, True, True)
    assert cut.metrics["lower_bound"] < whole.metrics["balance_cost"] <= cut.metrics["balance_cost"]
    assert cut.metrics["balance_cost"] <= cut.metrics["greedy_balance_cost"]


LEFT = "Timestamp,Name,1st,2nd,3rd\n9:00,a,x,y,z\n9:05,b,y,z,x\n9:10,c,z,x,y\n"
RIGHT = "name,choices\nx,b; c; a\ny,C; A; B\nz,a; b; c\n"
RIGHT_LINES = "\n".join(json.dumps({"id": who, "list": choices}) for who, *choices in ["xbca", "ycab", "zabc"])
RATINGS = "side,rater,ratee,score\n" + "".join(
    f"{side},{who},{whom},{9 - place}\n"
    for side, lists in (("left", ["axyz", "byzx", "czxy"]), ("right", ["xbca", "ycab", "zabc"]))
    for who, *choices in reversed(lists)
    for place, whom in enumerate(choices)
)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"left.csv": LEFT, "right.csv": RIGHT}, {}),
        ({"left.csv": ",x,y,z\na,1,2,3\nb,3,1,2\nc,2,3,1\n", "right.csv": RIGHT}, {}),
        ({"left.csv": "who;x;y;z\na;9;7,5;1\nb;0;9;8\nc;5;2;6\n", "right.csv": RIGHT}, {"layout": "grid of scores"}),
        (
            {
                "left.csv": LEFT,
                "right.jsonl": RIGHT_LINES,
            },
            {},
        ),
        ({"left.csv": "name,choice 10,First,2nd\na,z,x,y\nb,x,y,z\nc,y,z,ｘ\n", "right.csv": RIGHT}, {}),
        ({"both.csv": RATINGS}, {}),
        (
            {"both.csv": RATINGS.replace("side,rater,ratee,score", "s,p,q,n")},
            {"columns": {"side": "s", "who": "p", "whom": "q", "score": "n"}},
        ),
    ],
)
def test_every_layout_gives_everyone_their_second_choice(files, options):
    outcome = methods.run("isorropia", files, **options)
    pairs = outcome.sheets["pairs"].columns
    assert (pairs["left"], pairs["right"], pairs["left: rank of partner"]) == (
        ["a", "b", "c"],
        ["y", "z", "x"],
        [2] * 3,
    )
    assert [score.value for score in outcome.scores] == [6, 9, 9, 6, 6]


def test_ties_gaps_and_unequal_sides_follow_the_stated_rules():
    files = {
        "left.csv": "who,whom,rank\np10,x,1\np2,x,1\np3,,\n",
        "right.csv": "who,whom,rank\nx,p10,1\nx,p2,1\ny,p3,1\n",
    }
    last, never = (methods.run("isorropia", files, unranked=rule) for rule in ("come last", "are never paired"))
    assert [last.sheets["pairs"].columns[side] for side in ("left", "right")] == [["p2", "p3", "p10"], ["x", "y", None]]
    assert never.sheets["pairs"].columns["right"] == ["x", None, None, "y"]
    assert "only one stable pairing" in last.verdict
    assert [note.partition(".")[0] for note in last.notes] == [
        "Lists with ties: 1",
        "Lists with gaps: 5",
        "Unpaired people: 1",
    ]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"l.csv": LEFT.replace("b,y,z", "b,y,zz"), "r.csv": RIGHT}, "l.csv, row 3, column '2nd': nobody .* 'zz'"),
        ({"l.csv": LEFT.replace("b,y,z", "b,y,Y"), "r.csv": RIGHT}, "row 3, column '2nd': b ranks Y twice"),
        ({"l.csv": LEFT + "9:20,A,x\n", "r.csv": RIGHT}, "row 5, column 'Name': A has a row already"),
        ({"l.csv": ",x,y,z\na,9,7,1\nb,3,1,2\nc,2,3,1\n", "r.csv": RIGHT}, "could be ranks or scores"),
        ({"l.csv": ",x,y,zz\na,1,2,3\nb,3,1,2\nc,2,3,1\n", "r.csv": RIGHT}, "column 'zz': nobody"),
        ({"l.csv": "id,1,2\n1,1,2\n2,2,1\n", "r.csv": "id,1,2\n1,1,2\n2,2,1\n"}, "numbered people, or a grid"),
        ({"both.csv": "side,who,whom,score\nl,a,x,\nr,x,a,\n"}, "'score' holds no numbers"),
        ({"l.csv": LEFT}, "says each person's side"),
        ({"both.csv": RATINGS.replace("left,c,z,9", "left,c,z,lots")}, "row 2, column 'score': 'lots' is not a number"),
        ({"both.csv": RATINGS.replace("left,c,z,9", "middle,c,z,9")}, "must name two sides, and names 3"),
    ],
)
def test_bad_preferences_are_refused_with_their_place(files, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("isorropia", files)


def test_the_speed_dating_events(public_data):
    packed = (settings.data_folder() / "speed_dating" / "ratings.csv.gz").read_bytes()
    header, *rows = csv.reader(io.StringIO(gzip.decompress(packed).decode()))
    event = [row for row in rows if row[header.index("event")] == "11"]
    table = "\n".join(map(",".join, [header, *event]))
    metrics = methods.run("isorropia", {"ratings.csv": table}, columns={"tie_break": "attractive"}).metrics
    assert [metrics[f"{who}balance_cost"] for who in ("", "a_proposes_", "b_proposes_")] == [118, 145, 134]
    assert len(methods.read("isorropia", {"ratings.csv.gz": packed})[0].markets) == 21
