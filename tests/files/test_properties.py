"""What must hold of the parsers and the statistics for any input. conftest.py seeds the draws."""

import csv
import gzip
import io
import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from steerboard import InputError
from steerboard.access.visitors import network_of
from steerboard.checks.syntax import checks_in
from steerboard.files.documents import read_document
from steerboard.files.tables import open_table
from steerboard.kinds.rank.board import leaderboard
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import RankRequest
from steerboard.measures.intervals import Rate

OPENINGS = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"[{", b'{"a":', b"a,b\n", b'"']
NAMES = st.sampled_from(
    [f"file.{end}" for end in ("csv", "tsv", "json", "jsonl", "xlsx", "parquet", "txt", "docx", "csv.gz")]
)
PIECES = st.lists(st.sampled_from([*'{}[]",;:\t\n\r1-.ae', "null", "model_a", "model_b", "winner", "tie"]), max_size=30)
FILES = st.builds(
    bytes.__add__, st.sampled_from(OPENINGS), st.binary(max_size=40) | PIECES.map(lambda p: "".join(p).encode())
)
PAIRS = st.sampled_from([("a", "b"), ("b", "c"), ("c", "a"), ("d", "a")])
VOTES = st.lists(st.tuples(PAIRS, st.sampled_from(["model_a", "model_b", "tie"])), min_size=1, max_size=30)


def votes_in(name, content):
    return read_files(RankRequest(files=[{"name": name, "content": content}]).files)[0]


@pytest.mark.parametrize("read", [lambda name, content: open_table(name, content, ()), read_document, votes_in])
@given(name=NAMES, content=FILES)
def test_a_damaged_file_is_read_or_refused_by_name(read, name, content):
    try:
        read(name, content)
    except InputError as error:
        assert name in str(error)


@given(
    rows=st.lists(
        st.lists(st.from_regex(r'[a-zé]([a-z,;"\n |]{0,6}[a-z])?', fullmatch=True), min_size=2, max_size=2),
        min_size=1,
        max_size=5,
    ),
    mark=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_a_table_reads_the_same_however_it_was_saved(rows, mark, encoding, pack):
    csv.writer(text := io.StringIO(), delimiter=mark).writerows([["First", "Second"], *rows])
    table = open_table("file.csv", pack(text.getvalue().encode(encoding)), ())
    assert (list(table.columns), list(map(list, table.rows))) == (["First", "Second"], rows)


@given(st.text(max_size=30), st.sampled_from(["", "contains:", "regex:", "is-json", "similar(0.5):", "not-equals:"]))
def test_a_typed_check_is_understood_or_refused(text, kind):
    with suppress(InputError, ValueError):
        assert all(check.name for check in checks_in(kind + text, typed=True))


@given(st.integers(0, 500), st.integers(1, 500))
def test_a_rates_interval_is_wilsons(hits, misses):
    wanted = stats.binomtest(hits, hits + misses).proportion_ci(method="wilson")
    assert Rate(count=hits, total=hits + misses).interval == pytest.approx(tuple(wanted), abs=1e-4)


@pytest.mark.slow
@given(VOTES, st.randoms(use_true_random=False))
def test_ratings_are_finite_and_ignore_the_order_of_rows_and_sides(votes, random):
    def rated(rows):
        content = "\n".join(["model_a,model_b,winner", *(f"{a},{b},{winner}" for (a, b), winner in rows)]).encode()
        board = leaderboard(votes_in("votes.csv", content), RankRequest(resamples=100))
        for each in board.models:
            assert -math.inf < each.lower <= each.rating <= each.upper < math.inf
        return {each.model: each.rating for each in board.models}

    other = {"model_a": "model_b", "model_b": "model_a", "tie": "tie"}
    turned = [(pair[::-1], other[winner]) for pair, winner in random.sample(votes, len(votes))]
    assert rated(turned) == pytest.approx(rated(votes), abs=0.01)


@given(st.integers(1, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1))
def test_one_subscribers_addresses_are_one_network(prefix, first, second):
    def address(high, low):
        return ":".join(f"{(high << 64 | low) >> shift & 0xFFFF:x}" for shift in range(112, -1, -16))

    assert (
        network_of(address(prefix, first))
        == network_of(address(prefix, second))
        != network_of(address(prefix ^ 2**63 or 1, first))
    )
