"""Leaderboards: every layout of votes, bad input, the intervals, and exports that import again."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest

import steerboard
from steerboard import InputError, runs
from steerboard.core import settings
from steerboard.files import cells, grids
from steerboard.files.corpora import read_corpus
from steerboard.kinds.rank import drilldown
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import VoteFile
from steerboard.runs import exports, replay
from steerboard.votes.resampling import Games, rate

HEADER = "question_id,model_a,model_b,winner\n"


def rank(*texts, **fields):
    files = [
        {"name": f"votes{n}", "content": text if isinstance(text, bytes) else text.encode()}
        for n, text in enumerate(texts)
    ]
    return runs.load_result(runs.start("rank", {"files": files, "resamples": 100} | fields))


def read(content, *roles):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    found, notes = read_files(
        [VoteFile(name="votes", content=content.encode() if isinstance(content, str) else content)]
    )
    return [" ".join(row) for row in found[["model_a", "model_b", "winner", *roles]].itertuples(index=False)] + notes


def figures(result):
    return [(each.rating, each.lower, each.upper, each.rank, each.votes) for each in result.models]


def random_rows(seed, questions=25):
    rng = random.Random(seed)
    winners = ["model_a", "model_b", "tie"]
    return [[f"q{rng.randrange(questions)}", *rng.sample("abcd", 2), rng.choice(winners)] for _ in range(60)]


def as_csv(rows):
    return HEADER + "".join(",".join(row) + "\n" for row in rows)


def feedback(model, rating, siblings, chat):
    data = {"model_id": model, "rating": rating, "sibling_model_ids": siblings}
    return {"user_id": "u", "data": data, "meta": {"chat_id": chat, "tags": ["law"]}, "snapshot": {chat: {"x": 1}}}


def test_the_command_ranks_on_the_arenas_scale(command, tmp_path):
    (file := tmp_path / "votes.csv").write_text("left,right,winner\n" + "x,y,left\n" * 2 + "y,x,tie\n" * 2)
    result = json.loads(command("rank", file, "--json").stdout)
    best = result["models"][0]
    assert (best["model"], best["votes"], best["rank"], result["models"][1]["rank"]) == ("x", 4, 1, 1)
    assert best["lower"] < best["rating"] == pytest.approx(1000 + 190.85 / 2, abs=0.01)
    assert "too close to call" in command("runs", "show", result["run"]).stdout

    file.write_text("left,right,winner\nx,y,left\n\nx,y,maybe\n")
    refused = command("rank", file)
    assert (refused.returncode, "row 4, column 'winner': 'maybe' is not a winner" in refused.stderr) == (2, True)


def test_open_webuis_two_ratings_of_one_exchange_are_one_vote_and_liking_both_is_no_loss():
    ratings = {"both liked": (1, 1), "both disliked": (-1, "-1"), "chosen": (-1, 1)}
    records = [
        feedback(model, rating, [other], chat)
        for chat, own in ratings.items()
        for (model, other), rating in zip(("xy", "yx"), own, strict=True)
    ]
    records += [feedback("y", -1, ["x"], "once"), feedback("x", 1, None, "alone")]
    *votes, note = read(records, "category")
    assert votes == [f'x y {winner} ["law"]' for winner in ("tie", "both_bad", "model_b", "model_a")]
    assert note.endswith("1 of the records.")
    with pytest.raises(InputError, match=r"row 1, column 'data\.rating': '5' is not a rating"):
        read([feedback("x", 5, ["y"], "c")])


def test_llm_comparators_scores_the_arenas_counts_and_fastchats_conversations():
    examples = [
        {"input_text": "Hi", "tags": [], "output_text_a": "A", "output_text_b": "B", "score": score}
        for score in (0.5, -1, 0, None)
    ]
    compared = read({"models": [{"name": "x"}, {"name": "y"}], "examples": examples}, "prompt", "answer_b")
    assert compared == [f"x y {winner} Hi B" for winner in ("model_a", "model_b", "tie", "error")]
    assert read({"models": ["x", "y"], "X": [[1, 0]], "Y": [[2, 0, 0, 1]]}) == [
        "y x model_a",
        "y x model_a",
        "y x both_bad",
    ]
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}]
    battle = {
        "model_a": "x",
        "model_b": "y",
        "winner": "tie (bothbad)",
        "conversation_a": turns,
        "conversation_b": turns,
    }
    assert read([battle], "prompt", "answer_a") == ["x y both_bad Hi Yo"]


@pytest.mark.parametrize(
    ("counts", "complaint"),
    [([[1, -2, 0, 0]], "'-2' is not a count"), ([[10**9, 0, 0, 0]], "up to 5,000,000 votes"), ([[1]], "row 1: X must")],
)
def test_bad_counts_are_named(counts, complaint):
    with pytest.raises(InputError, match=complaint):
        read({"models": ["x", "y"], "X": [[0, 1]], "Y": counts})


@pytest.mark.parametrize("form", ["csv", "excel", "jsonl", "parquet", "gzip", "titled", "dated"])
def test_a_large_file_reads_as_a_small_one_does(form, monkeypatch):
    rows = [*random_rows(0), ["7", "'=x", "caf\u00e9  b", "Model_A"], ["", "a", "b", ""]]
    frame = pd.DataFrame(rows, columns=HEADER.strip().split(","))
    content = {
        "csv": lambda: (as_csv(rows) + "\n,,,\n" + as_csv(rows)).encode(),
        "excel": lambda: as_csv(rows).replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        "jsonl": lambda: frame.to_json(orient="records", lines=True).encode(),
        "parquet": frame.to_parquet,
        "titled": lambda: ("Votes,,,\n,,,\n" + as_csv(rows)).replace("\n", ",\n").encode("cp1252"),
        "dated": lambda: frame.assign(question_id="2024-03-31", tags=[["a"]] * 62).to_json(
            orient="records", lines=True
        ),
        "gzip": lambda: gzip.compress(as_csv(rows).encode()),
    }[form]()
    with monkeypatch.context() as patch:
        patch.setattr(cells, "if_regular", lambda parse: None)
        usual = read(content, "question_id")
    monkeypatch.setattr(grids, "LARGE", 200)
    monkeypatch.setattr(grids, "_collected", None)
    assert read(content, "question_id") == usual
    with pytest.raises(InputError, match="row 64, column 'winner': 'maybe'"):
        read(as_csv(random_rows(0)) + "\n\nq,a,b,maybe\n")


def test_row_order_sides_and_names_change_no_figure():
    rows, names = random_rows(1), dict(zip("abcd", "zyxw", strict=True))
    turned = {"model_a": "model_b", "model_b": "model_a", "tie": "tie"}
    other = [[question, names[b], names[a], turned[winner]] for question, a, b, winner in reversed(rows)]
    assert figures(rank(as_csv(rows))) == figures(rank(as_csv(other)))


def test_repeating_every_questions_votes_narrows_no_interval():
    rows = [[f"q{n}", *row[1:]] for n, row in enumerate(random_rows(2))]
    [once, repeated] = (
        np.mean([upper - lower for _, lower, upper, *_ in figures(rank(as_csv(own), resamples=400))])
        for own in (rows, rows * 9)
    )
    assert repeated == pytest.approx(once, rel=0.15)


def test_two_models_get_jeffreys_interval():
    from scipy.stats import beta

    found = rate(Games(np.zeros(400, int), np.ones(400, int), (np.arange(400) < 300) * 1.0, np.full(400, -1)), 2_000, 0)
    shares = beta(300.5, 100.5).ppf([0.025, 0.975])
    assert [found.lower[0], found.upper[0]] == pytest.approx(1000 + 200 * np.log10(shares / (1 - shares)), abs=1.5)


def test_what_is_left_out_is_counted_and_names_in_two_cases_are_queried():
    text = HEADER + "1,GPT,y,a\n2,gpt,y,b\n3,y,y,a\n4,gpt,y,error\n5,gpt,z,\n6,GPT,y,tie\n"
    result = rank(text)
    assert (result.votes, result.unscored, result.self_battles, len(result.models)) == (3, 2, 1, 3)
    assert {
        "Are 'GPT' and 'gpt' one model? They were kept apart.",
        "Not ranked, for want of a vote that counts: z.",
    } < set(result.warnings)
    assert len(drilldown.behind(result, None, None, "Left out", None)) == 3
    assert [(each.model, each.votes, each.rating) for each in rank(text, merge_case=True).models] == [
        ("GPT", 3, 1000),
        ("y", 3, 1000),
    ]


def test_an_unbeaten_model_all_ties_and_groups_that_never_met():
    sweep = rank("model_a,model_b,winner\n" + "x,y,a\n" * 3)
    assert (sweep.models[0].rating - sweep.models[1].rating, sweep.models[1].rank) == (
        pytest.approx(400 * np.log10(7)),
        1,
    )
    assert "x never lost, and y never won" in sweep.warnings[-1]
    assert rank("model_a,model_b,winner\n" + "x,y,a\n" * 40).models[1].rank == 2

    level = rank("model_a,model_b,winner\n" + "x,y,tie\n" * 30)
    assert ([each.rating for each in level.models], level.warnings) == (
        [1000, 1000],
        ["Every vote is a tie, so the ratings are equal."],
    )

    apart = rank("model_a,model_b,winner\n" + "v,w,b\nv,w,tie\n" * 30 + "x,y,a\ny,z,a\nz,x,a\n")
    assert [(each.group, each.rank) for each in apart.models] == [(1, 1), (1, 1), (1, 1), (2, 1), (2, 2)]
    assert "2 groups that never met" in apart.warnings[0]


def test_a_judges_votes_on_itself_are_left_out_unless_they_are_all_that_it_has():
    header, own = "model_a,model_b,winner,judge\n", "x,y,a,x\n" * 5 + "y,z,tie,x\n"
    assert [
        (each.votes, each.self_votes)
        for each in (rank(header + own + "x,y,tie,z\n", self_votes=flag) for flag in (False, True))
    ] == [(2, 5), (7, 0)]
    alone = rank(header + own)
    assert (alone.votes, "Every vote on x is by a judge" in alone.warnings[0]) == (6, True)


def test_style_control_takes_off_what_length_wins_wherever_the_long_answer_stands():
    rng, rows = np.random.default_rng(0), []
    for a, b in rng.lognormal([2.5, 3.2], 0.6, (600, 2)).astype(int) + 1:
        winner = "a" if 4 * (a - b) / (a + b + 1) + rng.logistic() > 0 else "b"
        rows.append(f"terse,wordy,{winner},{'w ' * a},{'w ' * b}\n")
    plain, controlled = (
        rank("model_a,model_b,winner,answer_a,answer_b\n" + "".join(rows), style_control=flag) for flag in (False, True)
    )
    assert (plain.models[0].lower > 1050, plain.models[0].model) == (True, "wordy")
    assert controlled.models[0].lower < 1000 < controlled.models[0].upper
    assert [(each.style, each.lower > 0) for each in controlled.effects] == [("Length", True)]
    with pytest.raises(InputError, match="needs the answers' text"):
        rank(as_csv(random_rows(0)), style_control=True)


def test_each_figure_has_its_battles_and_every_export_ranks_alike():
    result = runs.load_result(runs.start("rank", {"resamples": 100}))
    best, second = result.categories["Coding"].models[:2]
    assert [len(drilldown.behind(result, best.model, None, outcome, "Coding")) for outcome in drilldown.OUTCOMES] == [
        best.wins,
        best.ties,
        best.losses,
    ]
    met = drilldown.meetings(result, "Coding").set_index(["model", "against"])
    assert met.loc[best.model, "points"].sum() == best.wins + best.ties / 2
    assert met.loc[(best.model, second.model), "votes"] == len(
        drilldown.behind(result, best.model, second.model, None, "Coding")
    )

    again = [rank(exports.export([result.run], form)) for form in ("votes", "json")]
    again.append(runs.load_result(replay.replay("settings", exports.export([result.run], "settings"))))
    assert [(each.models, each.categories) for each in again] == [(result.models, result.categories)] * 3
    assert exports.export([again[0].run], "votes") == exports.export([result.run], "votes")
    runs.delete(result.run)
    assert not (settings.home() / "files" / result.run).exists()


def test_answers_in_a_file_of_their_own_give_preferences_in_which_no_cell_is_a_formula():
    answers = "question_id,question,model,answer\n1,Sum?,x,=1+1\n1,Sum?,y,Two\n2,Hm?,x,Yes\n2,Hm?,y,No\n"
    result = rank(HEADER + "1,x,y,b\n1,y,x,a\n1,x,y,a\n2,x,y,a\n2,x,y,b\n", answers)
    assert exports.export([result.run], "preferences") == b'"prompt","chosen","rejected"\r\n"Sum?","Two","\'=1+1"\r\n'
    with pytest.raises(InputError, match="goes beside the file of their votes"):
        rank(answers)


@pytest.mark.slow
def test_the_public_files_rank_as_published(public_data):
    def public(*names, **fields):
        return steerboard.rank_votes([settings.data_folder() / f"{name}.gz" for name in names], resamples=100, **fields)

    llmfao = public("votes/llmfao_crowd.csv", "votes/llmfao_pairs.jsonl")
    strengths = {each.model: 10 ** (each.rating / 400) for each in llmfao.models}
    rows = [row for row in read_corpus("votes/llmfao_reference_scores.csv.gz") if row["algorithm"] == "bradley_terry"]
    assert [strengths[row["item"]] / sum(strengths.values()) for row in rows] == pytest.approx(
        [float(row["score"]) for row in rows], abs=1e-6
    )
    assert (len(rows), llmfao.has_styles) == (59, True)

    rates = {"gpt4": 95.28, "claude-2": 91.36, "vicuna-13b": 70.43, "alpaca-7b": 26.46}
    alpaca = public(*(f"votes/alpacaeval_{name}.json" for name in rates))
    assert {each.model: round(100 * each.win_rate, 2) for each in alpaca.models if each.model in rates} == rates
    assert "Who beats whom" in exports.export([alpaca.run], "html").decode()

    peers = public("pico/prd_reviews.csv", self_votes=True).models
    assert [each.rating for each in peers] == pytest.approx([1159.9, 1099.6, 933.0, 921.7, 885.8], abs=0.06)
    people = public("pico/prd_human_votes.csv", "pico/prd_answers.jsonl").models
    assert (
        [each.model for each in people]
        == [each.model for each in peers]
        == ["gpt4", "claude", "vicuna-13b", "gpt35", "bard"]
    )

    others = [
        "pico/pico_gpt35_judgments.csv",
        "votes/llmfao_gpt4.csv",
        "votes/arena_battles_human.jsonl",
        "votes/arena_counts_20240814.json",
    ]
    assert [(len(each.models), each.votes) for each in map(public, others)] == [
        (15, 6_580),
        (59, 2_139),
        (20, 26_919),
        (129, 1_670_250),
    ]
    with pytest.raises(InputError, match="names no models"):
        public("votes/llmbar_natural.json")
