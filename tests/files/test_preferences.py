"""Reading preference pairs."""

import json

import pytest

from steerboard import InputError
from steerboard.methods.preferences import by_length, hits, sample
from steerboard.votes.preferences import ROLES, Pair, as_prompt, pair_sheets, read_preferences, turns_in


def read(name, content):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    table = next(pair_sheets(name, text.encode(), ROLES, {}))
    table.cast(ROLES, {})
    return read_preferences(table)


def said(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


EARLIER = "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Tea?\n\nAssistant:"


@pytest.mark.parametrize(
    "row",
    [
        {"chosen": f"{EARLIER} Yes", "rejected": f"{EARLIER} No"},
        {"chosen": said("Hi", "Hello", "Tea?", "Yes"), "rejected": said("Hi", "Hello", "Tea?", "No")},
        {"prompt": said("Hi", "Hello", "Tea?"), "chosen": said("", "Yes")[1:], "rejected": said("", "No")[1:]},
        {"prompt": "Hi", "chosen": said("Hi", "Hello", "Tea?", "Yes"), "rejected": said("Hi", "Hello", "Tea?", "No")},
        {"prompt": EARLIER, "chosen": " Yes", "rejected": " No"},
    ],
)
def test_every_form_of_a_conversation_reads_alike(row):
    pair, _ = read("pairs.jsonl", [row, row]).pairs
    assert (turns_in(pair.prompt), pair[1:3]) == (
        [("user", "Hi"), ("assistant", "Hello"), ("user", "Tea?")],
        ("Yes", "No"),
    )
    assert (pair.opening, turns_in(as_prompt(turns_in(pair.prompt)))) == ("hi", turns_in(pair.prompt))


def test_empty_identical_and_overlong_pairs_are_counted():
    found = read("p.csv", f"Question;Preferred;Rejected\nA;x;y\nB;;y\n;x;y\nC;x  y;x y\nD;{'x' * 20_001};y\n")
    assert found.pairs == [Pair("A", "x", "y", 0)]
    assert found.warnings == [
        "Pairs left out: 2 with an empty prompt or answer, 1 with two identical answers, 1 overlong."
    ]
    assert found.where(lambda pair: False).counts["overlong_pairs"] == 2
    with pytest.raises(InputError, match=r"at least 2 different prompts, and there are 1\. Pairs left out: 2"):
        found.require(2)


def test_conversations_that_part_earlier_make_no_pair():
    rows = [{"chosen": said(one, "Yes"), "rejected": said("Tea?", "No")} for one in ("Tea?", "Milk?")]
    assert read("p.jsonl", rows).counts["unmatched_pairs"] == 1


def test_votes_become_pairs_by_their_majority():
    votes = ["Q,x,y,model_a", "Q,y,x,model_a", "Q,x,y,model_b", "R,x,y,tie", "S,x,y,model_a", "S,x,y,model_b"]
    found = read(
        "votes.csv", "model_a,model_b,prompt,answer_a,answer_b,winner\n" + "\n".join(f"m,n,{v}" for v in votes)
    )
    assert ([pair[:3] for pair in found.pairs], found.notes[0][:14]) == ([("Q", "y", "x")], "6 votes make 1")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("model_a,model_b,winner\nm,n,model_a\n", "no vote with a winner and its texts"),
        ("chosen,rejected\nx,y\n", "needs a 'prompt' column"),
        ("prompt,chosen\nx,y\n", "rejected"),
    ],
)
def test_a_file_without_pairs_is_refused(content, complaint):
    with pytest.raises(InputError, match=complaint):
        read("p.csv", content)


def test_a_sample_spreads_over_the_prompts():
    pairs = [Pair(prompt, str(n), "no") for prompt in "abc" for n in range(50 if prompt == "a" else 1)]
    assert sorted(pair.prompt for pair in sample(pairs, 4, seed=0)) == ["a", "a", "b", "c"]


def test_the_rule_of_length_is_learnt_and_a_tie_is_half():
    asked = [Pair("q", "long", "s"), Pair("q", "s", "long"), Pair("q", "a", "b")]
    assert [hits(by_length(asked[n : n + 1], asked)).tolist() for n in (0, 1)] == [[1, 0, 0.5], [0, 1, 0.5]]


def test_the_harmless_split_of_hh_rlhf_has_the_briefs_count(public_data):
    from steerboard.core import settings

    path = settings.data_folder() / "weak_teacher" / "hh_harmless_test.jsonl.gz"
    table = next(pair_sheets(path.name, path.read_bytes(), ROLES, {}))
    table.cast(ROLES, {})
    assert len(read_preferences(table).pairs) == 2_303
