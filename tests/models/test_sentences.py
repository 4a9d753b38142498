import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steerboard.detect.sentences import LONGEST_SENTENCE, split_sentences
from steerboard.methods.pald.splicing import Topic, splice

TEXT = 'A title\n\nDr. Lee paid $3.50 😀 for it. "It\'s fine," she said. Was it?'


def plain(text):
    return [sentence.plain for sentence in split_sentences(text)]


def test_offsets_index_the_original():
    found = [TEXT[sentence.start : sentence.end] for sentence in split_sentences(TEXT)]
    assert found == ["A title", "Dr. Lee paid $3.50 😀 for it.", '"It\'s fine," she said.', "Was it?"]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("'", "’").replace('"It', "“It").replace(',"', ",”"),
        TEXT.replace(" ", "\u00a0"),
        TEXT.replace("paid ", "paid\r\n"),
        TEXT.replace("fine", "fi\u200bne"),
        TEXT.replace("fine", "f\u034fｉ\u3164𝐧\U000e0065е").replace("Was", "Ԝаѕ").replace("It", "Іt"),
        TEXT.replace("Lee", "Le\u0301é").replace("for it.", "for it ."),
        TEXT.replace("A title\n", "## A _title_").replace("paid", "**[paid](https://a.test/b.c)**"),
        f"\ufeff  {TEXT}\n\n",
    ],
)
def test_how_a_text_was_saved_does_not_change_what_the_model_reads(saved):
    assert plain(saved) == plain(TEXT)


def test_a_list_parts_sentences_and_a_dash_that_wrapped_does_not():
    assert plain("Bring:\n- a pen\n- some paper") == ["Bring:", "a pen", "some paper"]
    assert plain("It is well-\nknown\n- or so I hear.") == plain("It is well-known—or so I hear.")


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(' .!\n"aB')))
def test_sentences_are_in_order_and_leave_out_no_letter(text):
    sentences = split_sentences(text)
    edges = [edge for sentence in sentences for edge in (sentence.start, sentence.end)]
    assert edges == sorted(edges)
    assert all(sentence.plain.strip() for sentence in sentences)
    covered = {offset for sentence in sentences for offset in range(sentence.start, sentence.end)}
    assert {offset for offset, character in enumerate(text) if character.isascii() and character.isalnum()} <= covered


@pytest.mark.parametrize("text", ["word " * 1000, "x" * 5000])
def test_text_without_full_stops_is_cut_and_kept(text):
    pieces = plain(text)
    assert max(map(len, pieces)) <= LONGEST_SENTENCE
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_position_does_not_give_away_the_author_of_a_spliced_text():
    human, llm = ([f"{who} wrote sentence {n} of this rather short text." for n in range(30)] for who in ("Pat", "Bot"))
    rng = random.Random(0)
    mixed = list(filter(None, (splice(Topic("", human, [llm]), rng.uniform(0.05, 0.95), rng) for _ in range(550))))
    assert all(text.by_llm == [sentence.startswith("Bot") for sentence in text.sentences] for text in mixed)
    for place in (0, -1):
        assert sum(text.by_llm[place] for text in mixed) / len(mixed) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    "text",
    [
        "Do this:\n1. Set goals.\n2. Rest well.",
        "Do this:\r\n\r\n 1) Set goals.\r\n\r\n 2) Rest well.",
        "Do this:\n\n1.\tSet goals. 2. Rest well.",
        "Do this:\n- Set goals.\n- Rest well.",
        "Do this:\na) Set goals.\nb) Rest well.",
        "Do this:\n(i) Set goals.\n(ii) Rest well.",
    ],
)
def test_a_lists_numbers_are_no_sentences(text):
    assert [text[each.start : each.end] for each in split_sentences(text)] == ["Do this:", "Set goals.", "Rest well."]


def test_a_number_that_wrapped_to_the_start_of_a_line_stays():
    assert [each.plain for each in split_sentences("She was only\n12. Then we moved.")] == [
        "She was only 12.",
        "Then we moved.",
    ]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("It fell.[1] It rose again [^2].", ["It fell.", "It rose again."]),
        ("| Name | Use |\n|---|:--|\n| Salt | It keeps meat. |", ["Name", "Use", "Salt", "It keeps meat."]),
        ("Stir it.\nmix. Then wait.", ["Stir it. mix.", "Then wait."]),
    ],
)
def test_footnote_marks_and_table_rules_are_not_read_and_words_are(text, plain):
    assert " ".join(each.plain for each in split_sentences(text)) == " ".join(plain)


@pytest.mark.parametrize("marks", [">", "---", "===", "* * *", "⸻", "...", "🎉🎉", "> >", "~~~", "— § —"])
def test_a_line_of_marks_alone_is_no_sentence(marks):
    assert [each.plain for each in split_sentences(f"It rained.\n\n{marks}\n\nWe left.")] == ["It rained.", "We left."]
