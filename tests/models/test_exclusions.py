"""Reference lists, block quotations and code are found, and prose is not taken for them."""

import textwrap
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steerboard.detect.exclusions import find_exclusions

BEFORE = "The night bus is seldom full, yet the town keeps it running because nurses have no other way of getting home."
AFTER = "Nobody expects the service to pay for itself, and the treasurer stopped asking in 2019. It costs very little."
QUOTED = "I have driven this route for eleven years and I know every face on it. When one is missing, I wait a minute."

LISTS = {
    "APA": [
        "Adler, B., & Moss, K. (2016). Buses after dark and the people who depend on them. *Journal of Town Transport*,"
        " 4(2), 10–31. https://doi.org/10.0000/jtt.2016.2",
        "Office for Roads and Bridges. (n.d.). Who rides at night? Retrieved May 4, 2021, from https://roads.test/night",
        "O'Neil, C. (2016). Is it safe to ride at night? What riders say and why it matters to the town. Crown.",
        "van Dijk, Ö. (2011). The last stop: A history of waiting (2nd ed.). Lantern Press.",
    ],
    "Harvard": [
        "Adler, B. and Moss, K. (2016) 'Buses after dark', Journal of Town Transport, 4(2), pp. 10-31.",
        "Pike, R. (2011) The last stop. Leeds: Lantern Press.",
    ],
    "MLA": [
        "Adler, Beth, and Karl Moss. “Buses after Dark.” Journal of Town Transport, vol. 4, no. 2, 2016, pp. 10-31.",
        "Pike, Rosa. The Last Stop. Lantern Press, 2011.",
        "---. Waiting Rooms. Lantern Press, 2014.",
        "“Who Rides at Night?” The Evening Post, 4 May 2020, www.post.test/night. Accessed 9 June 2021.",
    ],
    "Chicago": [
        'Adler, Beth, and Karl Moss. "Buses after Dark." Journal of Town Transport 4, no. 2 (2016): 10–31.',
        "Pike, Rosa M. 2011. The Last Stop: A History of Waiting. Leeds: Lantern Press.",
    ],
    "IEEE": [
        '[1] B. Adler and K. Moss, "Buses after dark and who depends on them," J. Town Transp., vol. 4, no. 2,'
        " pp. 10-31, Mar. 2016.",
        "[2] R. M. Pike, The Last Stop. Leeds, U.K.: Lantern Press, 2011.",
    ],
    "IEEE, by an organisation": ['[1] Roads Office, "Who rides at night," 2018. [Online]. Available: https://a.test/b'],
    "Springer": ["Adler B (2016) Buses after dark. J Town Transp 4:10–31"],
    "Vancouver": [
        "1. Adler B, Moss KL, Ito M, et al. Buses after dark and the people who depend on them. J Town Transp."
        " 2016;4(2):10-31.",
        "2. Pike RM. The last stop. 2nd ed. Leeds: Lantern Press; 2011.",
    ],
}


def excluded(text):
    return [(each.kind, text[each.start : each.end]) for each in find_exclusions(text)]


def wrapped(text, first="", rest=""):
    return textwrap.fill(text, 60, initial_indent=first, subsequent_indent=rest, break_long_words=False)


@pytest.mark.parametrize("style", LISTS)
@pytest.mark.parametrize("heading", ["", "Works Cited\n", "## 7. References\n\n"])
def test_a_reference_list_is_left_out_and_the_appendix_after_it_is_not(style, heading):
    entries = LISTS[style]
    for listed in (
        "\n\n".join(entries),
        "\r\n".join(entries),
        "\n".join(map(wrapped, entries)),
        "\n".join(wrapped(entry, rest="    ") for entry in entries),
    ):
        for gap in ("\n\n", "\n"):
            text = f"{BEFORE}{gap}{heading}{listed}{gap}Appendix A{gap}{AFTER}"
            assert excluded(text) == [("references", heading + listed)]


def test_links_are_references_only_under_a_heading():
    links = "- Night buses: https://roads.test/night\n- https://post.test/2020/buses\n- Town Transport Survey (2019)"
    assert excluded(f"{BEFORE}\n\n**Sources:**\n{links}") == [("references", f"**Sources:**\n{links}")]
    assert excluded(f"{BEFORE}\n\n{links}") == []


def test_an_annotated_bibliographys_notes_are_prose():
    first, second = LISTS["Harvard"]
    assert excluded(f"{first}\n\n{BEFORE}\n\n{second}\n{AFTER}") == [("references", first), ("references", second)]


@pytest.mark.parametrize(
    "quotation",
    [
        f"> {QUOTED}",
        f"> {QUOTED}\n>\n> > {QUOTED}",
        wrapped(QUOTED, "> "),
        wrapped(QUOTED, "    ", "    "),
        wrapped(QUOTED, "\t", "\t") + "\n\n" + wrapped(QUOTED, "\t", "\t"),
        f"    {QUOTED}",
    ],
)
def test_a_block_quotation_is_left_out(quotation):
    assert excluded(f"{BEFORE}\n\n{quotation}\n\n{AFTER}") == [("quotation", quotation.strip())]


def test_a_reply_under_a_quoted_mail_is_prose():
    assert excluded(f"> {QUOTED}\n{AFTER}") == [("quotation", f"> {QUOTED}")]


def test_a_quotation_is_told_from_first_line_indents_by_its_depth_and_its_introduction():
    text = f"\t{BEFORE} One driver put it like this:\n\t\t{QUOTED}\n\t{AFTER}"
    assert excluded(text) == [("quotation", QUOTED)]


@pytest.mark.parametrize(
    "code",
    [
        "```python\n# Count them.\n\nriders\n```",
        "````\n```\n> inner\n```\n````",
        "~~~\nmake all\n~~~",
        "    def count(rows):\n        n = 0\n\n        for row in rows:\n            n += row\n        return n",
        "const fare = 2;\nif (late) {\n  // Nobody pays.\n  refund(fare);\n}",
        "SELECT route, COUNT(*)\nFROM rides\nGROUP BY route;",
        "pip install timetable",
    ],
)
def test_code_is_left_out(code):
    assert excluded(f"{BEFORE}\n\n{code}\n\n{AFTER}") == [("code", code.strip())]


@pytest.mark.parametrize(
    "text",
    [
        f"Sources\n\n{AFTER}\n\nMost of the counts came from the census of May 4, 2011.",
        f"References\n\nThey are available on request, or at https://jobs.test/me if you prefer.\n\n{AFTER}",
        "Pike, R. (2011) argues that nobody waits gladly.\n\nAdler and Moss (2016), in turn, counted riders (pp. 4-9).",
        "However, Rosa Pike. That was the name on the list in May 2011, and nobody at the depot knew who she was.",
        "Leeds, England. We moved there in March 2011. The buses were late and the drivers were always very kind.",
        "R. M. Pike, the author, was born on July 31, 1965. She grew up in Leeds.",
        "Thanks, Al. See you on May 4, 2021.",
        "Rosa M. Pike was the 23rd head of the depot. She retired, aged 70, with Al, 2010.",
        f"{BEFORE}\n\nExperience\n\n{wrapped(QUOTED, '    ', '    ')}\n\n{AFTER}",
        "3. Trams and the Gilded Age (1877-1900):",
        "1. In 2011, the route was shortened.\n2. In May 2016, the fare was halved.",
        f"\t{BEFORE}\n\t{QUOTED}\n\t{AFTER}",
        f"{BEFORE}\n\n\t{QUOTED}\n\n\t{AFTER}",
        "\n\n".join(wrapped(part, "    ") for part in (BEFORE, QUOTED, AFTER)),
        "\n".join(wrapped(part, "    ") for part in (BEFORE, QUOTED, AFTER)),
        "Buses\n\n" + "\n\n".join(wrapped(part, "    ", "    ") for part in (BEFORE, QUOTED, AFTER)),
        f"{BEFORE}\n\n- Drivers say:\n    - {QUOTED}\n\n{wrapped(QUOTED, '    ', '    ')}\n\n{AFTER}",
        f"Dear Ms Pike:\n\n    {BEFORE}\n\nYours,\nAl",
        "The difference was small, with p\n> 0.05 in each of the towns.\n\n>50% of riders agreed.",
        "We agreed to run a smaller bus (after midnight);\nreturn fares would stay as they were;\nfor now:",
        f"Here is your letter:\n\n```\nDear Ms Pike,\n\n{BEFORE}\n\n{AFTER}\n```",
        f"```\n{BEFORE}",
    ],
)
def test_prose_is_kept(text):
    assert excluded(text) == []


PIECES = ["\n", "\r\n", "\n\n", "    ", "> ", "```", "References", "x = 1", "- ", '"', "*", BEFORE, *LISTS["MLA"]]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
@settings(max_examples=100)
def test_exclusions_are_in_order_and_inside_the_text(text):
    edges = [edge for each in find_exclusions(text) for edge in (each.start, each.end)]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(text) for edge in edges)


@pytest.mark.parametrize("piece", [" ", "A", "Aa, ", "A. ", "`", "(", "a = (", "http://", "```\n", "Pike, R.\n"])
def test_repetitive_text_is_read_quickly(piece):
    started = time.process_time()
    find_exclusions(piece * (50_000 // len(piece)))
    assert time.process_time() - started < 1
