"""The accountant and the aggregators by exact checks, and what makes the guarantee real."""

import hashlib
import itertools
import json
import math
import secrets
import zipfile
from base64 import b64encode
from pathlib import Path

import numpy as np
import pytest

import steerboard
from steerboard import InputError, runs
from steerboard.core import settings
from steerboard.methods.adadpsyn import accountant, aggregators, synthesis
from steerboard.methods.adadpsyn.aggregators import WIDEST, Adaptive, FixedRadius
from steerboard.methods.adadpsyn.budget import Budget
from steerboard.ops import backups
from steerboard.runs import exports, replay
from steerboard.training.likelihoods import Likelihoods
from tests.support import methods
from tests.support.defence import PRIVATE, SECRET, SYNTHESIS

NAME = "adadpsyn"


def spent(rho, rate=40 / 835, steps=15, rows=5_452):
    return accountant.epsilon(accountant.cost(rho, rate, steps), 1 / rows)


@pytest.mark.parametrize(
    ("noises", "rate", "steps", "rows", "epsilon"),
    [
        ((15, 5, 1.09, 2), 40 / 835, 15, 5_452, 7.678),
        ((10, 3, 0.58, 1), 20 / 30_000, 100, 120_000, 7.635),
        ((10, 3, 0.73, 1), 20 / 3_558, 100, 49_999, 7.163),
        ((15, 5, 0.83, 1), 40 / 1_561, 80, 1_561, 7.989),
    ],
)
def test_the_published_settings(noises, rate, steps, rows, epsilon):
    rho = accountant.adaptive_rho(*noises)
    assert spent(rho, rate, steps, rows) == pytest.approx(epsilon, abs=1e-3)
    assert spent(rho / 2, rate, steps, rows) < epsilon < spent(rho, 2 * rate, steps, rows)
    assert spent(rho, rate, 2 * steps, rows) > epsilon


def test_the_noise_for_each_budget_on_trec():
    table = {"t.csv": "text,label\n" + "a,Location\n" * 835 + "b,Other\n" * 4_617}
    test = {"test": [{"name": "p.csv", "content": b"text,label\n" + b"a,Other\n" * 4}]}
    budget = Budget(
        *methods.read(NAME, table, more=test, tokens=15, groups=20, group_size=2, delta=1 / 5_452, comparison=True)
    )
    noises = [each.aggregator.sum_noise for each in budget.releases]
    assert noises == pytest.approx([1.082, 0.612, 3.419, 1.659, 1.942, 1.053, 1.400, 0.781], abs=1e-3)
    assert all(0 < each.epsilon - accountant.epsilon(each.cost, 1 / 5_452) < 1e-5 for each in budget.releases)


def test_one_replaced_vote_moves_nothing_past_its_sensitivity():
    rng, moves = np.random.default_rng(0), []
    for radius, _ in itertools.product((0.05, 0.2, 0.5), range(20)):
        votes, centre = rng.dirichlet([0.5] * 3, 6), rng.dirichlet([1] * 3)
        for other in (*np.eye(3), centre, *votes):
            changed = np.vstack([other, votes[1:]])
            sums = [aggregators.projected(each, centre, radius) for each in (votes, changed)]
            assert np.linalg.norm(sums[1] - centre, axis=1).max() <= radius + 1e-12
            crowding = aggregators.crowding(votes, radius) - aggregators.crowding(changed, radius)
            count = aggregators.within(votes, centre, radius) - aggregators.within(changed, centre, radius)
            moves.append([abs(crowding), abs(count), np.linalg.norm((sums[0] - sums[1]).sum(0)) / radius])
    assert (np.max(moves, axis=0) <= [2, 1, 2 + 1e-9]).all() and (np.max(moves, axis=0) > 0.9).all()


def test_the_ball_only_shrinks_and_each_noise_has_its_size():
    votes, sizes = np.tile([0.5, 0.3, 0.2], (20, 1)), []

    def silent(deviation, count):
        sizes.append(deviation)
        return np.zeros(count)

    radii = [radius for _, radius in Adaptive(15, 5, 1.09, 2, 0.25).balls(votes, silent)]
    assert radii[0] == WIDEST > radii[1] > radii[2] > 0
    assert sizes == pytest.approx([30] * 3 + [2.18 * radii[0], 5, 2.18 * radii[1], 5, 2.18 * radii[2]])
    assert Adaptive(15, 5, 1, 0, 0.25)(np.array([[0.9, 0.1], [0.4, 0.6], [0.4, 0.6]]), silent) == 0
    assert aggregators.noisy_centre(votes, 1, 1, lambda deviation, count: np.full(count, -99)).tolist() == [1, 0, 0]

    draws = np.random.default_rng(0).normal(size=(50, 3))
    own, tang = (
        [each(votes, lambda size, n, row=row: size * row[:n]) for row in draws]
        for each in (Adaptive(15, 5, 4, 0, 0.25), FixedRadius(4))
    )
    assert (own, len(set(own))) == (tang, 3)


def test_noise_is_secret_and_of_the_stated_size():
    def drawn():
        synthesis.SECRET.seed(0)
        return synthesis.secret_noise(3, 20_000)

    assert (drawn().std(), np.array_equal(drawn(), drawn())) == (pytest.approx(3, rel=0.05), False)


def test_candidates_are_public_and_rows_are_drawn_afresh_for_each_token(tiny, monkeypatch):
    writer = synthesis.Writer(Likelihoods(tiny, "tiny"), methods.read(NAME, PRIVATE, **SYNTHESIS)[1])
    pool, prompts, seen, read = [f"row {n}" for n in range(1_000)], [], [], writer.reader.next_tokens
    monkeypatch.setattr(writer.reader, "next_tokens", lambda given: (prompts.extend(given), read(given))[1])
    first = writer.write("Yes", pool, lambda votes: (seen.append(votes), 0)[1])
    rows = [text.split("\n- ")[1].split("\n")[0] for text in map(tiny.decode, prompts) if "row" in text]
    assert (len(rows), len(set(rows)) > 3) == (3 * len(seen), True)
    assert np.array(seen).sum(-1) == pytest.approx(np.ones((len(seen), 3)))
    assert (
        first == writer.write("Yes", ["other words"] * 3, lambda votes: 0) == writer.write("Yes", [], lambda votes: 0)
    )


@pytest.mark.parametrize(
    ("changes", "table", "said"),
    [
        ({"epsilon": 0.01}, None, "too small for even one token"),
        ({"delta": 0.01}, None, r"δ must be at most 2\.5e-03"),
        ({"limit": 9, "comparison": True}, None, "past your limit of 9"),
        ({"labels": "Yes, Maybe"}, None, "'maybe' does not have the 16 rows"),
        ({}, f"text,label\nhi,{SECRET}", "2 to 20 labels with 16 rows each, and there are 0"),
        ({"model": "plain"}, None, "private rows never go to one"),
    ],
)
def test_the_impossible_is_refused_before_it_starts(endpoint, changes, table, said):
    endpoint.add("plain")
    inputs = {"private": [{"name": "p.csv", "content": (table or PRIVATE["rows.csv"]).encode()}]}
    with pytest.raises(InputError, match=said) as refusal:
        runs.start(NAME, {"settings": changes, "inputs": inputs})
    assert SECRET not in str(refusal.value)


@pytest.mark.slow
def test_a_resumed_run_keeps_its_tokens_and_its_charge_but_a_new_one_spends_again(tiny_folder):
    table = {"t.csv": PRIVATE["rows.csv"].replace(SECRET, "resumed")}
    usual = SYNTHESIS | {"model": steerboard.add_model(str(tiny_folder)).name}
    size = usual | {"comparison": True}
    found = methods.run(NAME, table, whole := methods.Notebook(), **size)
    assert (len(found.scores), found.metrics["epsilon"]) == (12, pytest.approx(8))
    assert 8 < found.metrics["epsilon_of_run"] == found.metrics["epsilon_of_table"]
    assert "the figures on this page are not private" in found.verdict

    cut = methods.Notebook(0, dict(list(whole.steps.items())[1:3]))
    cut.key = whole.key
    resumed = methods.run(NAME, table, cut, **size)
    assert resumed.sheets["examples"] == found.sheets["examples"] != resumed.sheets["sets"] != found.sheets["sets"]
    assert resumed.metrics["epsilon_of_table"] == found.metrics["epsilon_of_table"]

    alone = methods.run(NAME, table, **usual)
    assert (alone.scores, set(alone.metrics)) == ([], {"epsilon", "epsilon_of_run", "epsilon_of_table"})
    assert math.isclose(alone.metrics["epsilon_of_run"], 8, abs_tol=1e-5)
    assert alone.metrics["epsilon_of_table"] > found.metrics["epsilon_of_table"]


@pytest.mark.slow
def test_no_export_log_or_record_holds_a_private_row_or_its_digest(tiny_folder, own_home):
    content, size = PRIVATE["rows.csv"].encode(), SYNTHESIS | {"model": steerboard.add_model(str(tiny_folder)).name}
    run = runs.start(NAME, {"settings": size, "inputs": {"private": [{"name": "p.csv", "content": content}]}})
    result = runs.follow(run)
    assert (result.status, result.trials[0].data_fingerprint) == ("finished", None)
    shared = [exports.export([run], form) for form in ("json", "csv", "mlflow", "html", "settings")]
    shared += [result.download(0, file.name) for file in result.trials[0].downloads]
    digests = [hashlib.sha256(content).hexdigest(), methods.read(NAME, PRIVATE)[0].digest]
    for tell in (SECRET.encode(), b64encode(content)[:40], *(digest[:16].encode() for digest in digests)):
        assert not any(tell in each for each in shared)

    def holders():
        return [
            path.parent.name
            for path in Path(settings.home()).rglob("*")
            if path.is_file() and SECRET.encode() in path.read_bytes()
        ]

    assert (holders(), json.loads(shared[0])["steps"][0]["name"]) == (["uploads"], "Charging the ledger")
    for private in (False, True):
        backups.back_up(file := own_home.parent / f"{private}.zip", private=private)
        with zipfile.ZipFile(file) as backup:
            assert any(SECRET.encode() in backup.read(name) for name in backup.namelist()) == private
    with pytest.raises(InputError, match="upload it again"):
        replay.clone(run, {})
    runs.delete(run)
    assert holders() == []


def table_of(word):
    return PRIVATE["rows.csv"].replace(SECRET, word).splitlines()[1:]


def charge(rows, key=None, **changes):
    budget = Budget(*methods.read(NAME, {"t.csv": "\n".join(["text,label", *rows])}, **changes))
    return budget.charge(key or secrets.token_hex(16))


def test_the_ledger_adds_up_a_table_in_any_order_and_an_account_across_tables(either_store):
    rows, others = table_of("ledger"), table_of("another")
    assert charge(rows, "first") == charge(rows, "first") == (pytest.approx(8), 1)
    total, count = charge(rows[::-1], account="Clinic")
    assert (8 < total <= 16, count) == (True, 2)
    with pytest.raises(InputError, match="past your limit"):
        charge(others, account="clinic ", limit=total)
    assert [charge(others, account=name)[1] for name in ("", "clinic", "")] == [1, 4, 5]


def test_the_ledger_knows_a_table_whose_rows_have_changed(either_store):
    rows = table_of("changing")
    versions = [rows, ["edited,Yes", *rows[1:]], rows[:200], rows + table_of("more") + table_of("and more")]
    assert [charge(each)[1] for each in (*versions, table_of("unrelated"))] == [1, 2, 3, 4, 1]


def test_a_restore_takes_no_spending_back(own_home, tmp_path, monkeypatch):
    charge(rows := table_of("restored"))
    backups.back_up(file := tmp_path / "before.zip")
    charge(rows)
    monkeypatch.setenv("STEERBOARD_HOME", str(tmp_path / "new"))
    assert (backups.restore(file).ledger_entries_added, charge(rows)[1]) == (1, 3)
