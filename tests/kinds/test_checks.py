"""An answer is graded as a careful person would grade it."""

import datetime
import io

import openpyxl
import pytest

from steerboard import InputError, runs
from steerboard.checks.contains import EXPECTED
from steerboard.checks.contract import Check, check_text
from steerboard.checks.final_choice import final_choice
from steerboard.checks.syntax import checks_in
from steerboard.kinds.evaluate.intake import read_evaluation, read_records
from steerboard.kinds.evaluate.job import check_at_once, plan
from steerboard.kinds.evaluate.request import EvaluateRequest
from steerboard.kinds.evaluate.summary import verdict
from steerboard.serving.reasoning import split_reasoning
from steerboard.store import queue
from steerboard.store import runs as stored

PLANETS = ["Venus", "Mars", "Jupiter", "Saturn"]


def graded(fields):
    request = EvaluateRequest(**fields)
    for cell in (cells := plan(request, {})):
        check_at_once(request, cell)
    return [cell.passed for cell in cells]


def passed(*rows):
    return graded(read_records([{"prompt": f"Question {n}", "model": "m"} | row for n, row in enumerate(rows)]))


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ("12500", ["That is 12,500 metres.", "12 500 m", "12\u202f500", "1.25e4", "12.5k"], ["112,500", "12.500"]),
        ("3,000", ["3000", "three thousand", "3 × 10³", "$3 \\times 10^{3}$"], ["3", "3,000,000", "3,000.5"]),
        ("18", ["They cost $18.00.", "18€", "eighteen", "It is 18kg.", "答案是18。"], ["$18.50", "18:30", "1/18"]),
        ("2.50", ["2.5", "2,5", "5/2", "2½", "\\frac{5}{2}", "two and a half"], ["2.55", "25", "12.5", "2.5.1"]),
        ("-5", ["−5", "–5", "minus five", "3 - 8 = -5", "-$5", "$-5$"], ["5", "8-5", "-50", "- 5 apples"]),
        ("7000", ["\\boxed{7{,}000}", "$7\\,000$", "**7,000**", "7'000"], ["7,000 million", "7000/3"]),
        ("3", ["Three.", "the 3rd", "(3,4)", "1,2,3"], ["3/4", "three quarters", "3:15", "0.3", "3 million", "H3N2"]),
        ("3", ["3.0", "x=3"], ["1. Mix\n2. Bake\n3. Eat", "2021-03-05", "3²", "twenty-three", "-3", "3,5"]),
        ("8.0", ["It has 8 legs"], ["It has 6 legs", "80"]),
        ("1", ["One.", "Just 1, not 2"], ["The right one is 2.", "one hundred", "someone"]),
        ("25%", ["25 percent", "25 %", "0.25", "1/4", "25\\%"], ["0.25%", "125%", "2.5%"]),
        ("$1,250.50", ["1250.5 dollars", "1.250,50"], ["€1,250.50", "$1,250"]),
        ("1500000", ["1.5 million", "1.500.000", "15,00,000", "one million five hundred thousand"], ["1.5"]),
        ("14:30", ["2:30 PM", "14:30:00", "2.30pm", "14h30"], ["2:30 am", "14:31", "14", "4:30"]),
        ("9:30", ["09:30", "at 9:30 a.m."], ["19:30", "9:30:15"]),
        ("New York", ["**New** York", "_New York_", "New\u00a0York", "[New York](x.org)"], ["New Yorker", "York"]),
        ("O'Brien", ["O’Brien", "__O'Brien__"], ["Brien"]),
        ("well-known", ["well‑known", "well known", "well–known"], ["well"]),
        ("CO2", ["CO₂", "`CO2`", "ＣＯ２"], ["CO", "CO22"]),
        ("Brasilia", ["Brasília", "**B**rasilia", "Bra\u00adsilia"], ["Brasil"]),
        (
            "2",
            ["Step 1: add.\nStep 2: it is 2.", "GPT-2"],
            ["Step 2: add. It is 14.", "$x^2 = 49$", "40 m^2", "√2", "2π"],
        ),
        ("5", ["It is...5"], ["### 5. End\nIt is 12.", "It is 12 [5].", "GPT-5 says 12", "5k", "$5M"]),
        ("-3/4", ["-\\frac{3}{4}", "-\\dfrac34"], ["\\frac{3}{4}"]),
        ("$0.75", ["75 cents", "75¢", "0.75 dollars"], ["0.75 euros", "0.75 cents", "$75"]),
        ("$2.5 million", ["$2.5M", "2,500,000 USD"], ["$2.5B", "2.5 m"]),
        ("5 km", ["5 kilometres", "five kilometers"], ["5 metres", "5 miles"]),
        ("2024-03-05", ["March 5th, 2024", "5 Mar 2024", "3/5/2024"], ["May 3, 2024", "March 15, 2024"]),
        ("2\\sqrt{3}", ["2√3"], ["3\\sqrt{2}"]),
        ("x^2+π", ["x² + \\pi"], ["x^2-π"]),
        ("H2O", ["\\text{H}_2\\text{O}"], ["H_2O_2"]),
        ("Washington, D.C.", ["Washington DC", "Washington, D. C."], ["~~Washington DC~~ Boston"]),
        ("No", ["No.", "I'd say no"], ["Yes, no doubt."]),
        ("A", ["Vitamin A", "A is best"], ["It is a vitamin, B."]),
        ("24", ["two dozen", "2 dozen"], ["a dozen", "24 dozen"]),
        ("0.5", ["Half.", "It is half."], ["In the second half."]),
        ("-40", ["40 below zero", "40 degrees below zero"], ["40 above zero"]),
        ("fjord", ["a fjord!"], ["fjords"]),
        ("C", ["It is C."], ["C++", "C#"]),
    ],
)
def test_an_expected_answer_matches_by_its_words_and_values(expected, right, wrong):
    grades = {answer: check_text(EXPECTED.given([expected]), answer) for answer in right + wrong}
    assert [answer for answer, grade in grades.items() if grade.passed] == right
    assert all(grade.evidence for grade in grades.values())


@pytest.mark.parametrize(
    ("written", "answer", "outcome"),
    [("contains: 3", "3/4", True), ("contains: 3000", "3,000", False), ("equals: 2.5", "2.50", False)],
)
def test_an_explicit_check_is_literal(written, answer, outcome):
    assert check_text(checks_in(written)[0], answer).passed is outcome


def test_a_spreadsheets_expected_answer_is_what_its_cell_shows_and_also_its_value():
    cells = [
        (0.25, "0%", "25%", ["25 percent", "0.25"], "0.25%"),
        (1 / 3, "0.0%", "33.3%", ["33.3%", "0.3333333333333333"], "33%"),
        (12.5, '"$"#,##0.00', "$12.50", ["$12.50", "12.5"], "$12"),
        (-1234.5, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "-1,234.50 €", ["−1234.5"], "1234.5"),
        (2134, "00000", "02134", ["02134", "2134"], "21340"),
        (21341234, "00000\\-0000", "02134-1234", ["02134-1234"], "02134"),
        (datetime.time(14, 30), "h:mm", "14:30", ["14:30", "2:30 pm"], "14:00"),
        (datetime.time(14, 30), "h:mm AM/PM", "2:30 PM", ["14:30"], "2:30 AM"),
        (datetime.timedelta(hours=26, minutes=5), "[h]:mm", "26:05", ["26:05"], "2:05"),
        (datetime.date(1969, 7, 20), "d mmmm yyyy", "20 July 1969", ["On 20 July 1969.", "1969-07-20"], "July 1969"),
        (1 / 3, "# ?/?", "1/3", ["a third is 1/3"], "0.3"),
        (2 / 3, "General", "0.666666667", ["0.666666667"], "0.6"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234", ["555-1234"], "555"),
        (2.675, '0.00" kg"', "2.68 kg", ["2.68kg", "2.675"], "2.6 kg"),
    ]
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["prompt", "expected", "model", "answer"])
    for number, (value, form, _, right, wrong) in enumerate(cells):
        for answer in [*right, wrong]:
            sheet.append([f"{number} {answer}", value, "m", answer])
            sheet.cell(sheet.max_row, 2).number_format = form
    book.save(file := io.BytesIO())
    fields = read_evaluation("cells.xlsx", file.getvalue())
    assert list(dict.fromkeys(row.expected[0] for row in fields["prompts"])) == [cell[2] for cell in cells]
    assert graded(fields) == [each for *_, right, _ in cells for each in [True] * len(right) + [False]]


@pytest.mark.parametrize(
    ("answer", "letters"),
    [
        *((each, "B") for each in ("**B**", "b", "(b)", "B) Mars", "Mars", "ANSWER: $B$", "$\\boxed{\\text{B}}$")),
        *((each, "B") for each in ("The answer is B.", "The correct option is B.", '{"answer": "B"}', "答案是B。")),
        ("Iron oxide makes it red.\n\nANSWER: B", "B"),
        ("A planet with rusty dust is red, so B.", "B"),
        ("B. Venus is yellow, and Jupiter is striped.", "B"),
        ("A) Venus is yellow.\nB) Mars is red.\nC) Jupiter is striped.\n\nI'd go with B.", "B"),
        ("A) Venus: no\nB) Mars: yes\nC) Jupiter: no\nD) Saturn: no", "B"),
        ("A is wrong, and so is the last. Option B is correct.", "B"),
        ("It is not A. It's B, because of the dust.", "B"),
        ("The answer is B, not C.", "B"),
        ("Answer: C\nWait, no. The answer is B.", "B"),
        ("The answer is B. Some say C, but that is wrong.", "B"),
        ("Is it A? No. The red planet is Mars.", "B"),
        ("La respuesta correcta es la B.", "B"),
        ("~~C~~ B", "B"),
        ("The correct answer is B.\n\nIncorrect options:\nA) Venus\nC) Jupiter\nD) Saturn", "B"),
        ("B is the best answer. A is a tempting distractor.", "B"),
        ("The answer is B. If it were about size, the answer would be C.", "B"),
        ("The answer is B. Actually, Jupiter has a red spot too.", "B"),
        ("The red planet is Mars, which lies before Jupiter.", "B"),
        ("Answer: B\n\nQuestion: Which has rings?\nA) Venus\nB) Saturn\nAnswer: D", "B"),
        ("Answer: B. Tell me if that's wrong.", "B"),
        *((each, "B") for each in ("- [ ] A\n- [x] B\n- [ ] C", "| A | No |\n| B | Yes |", "The second option.")),
        *((each, "") for each in ("I don't think it's B.", "None of the above. Mars is orange.")),
        ("ANSWER: B\nOn reflection that is wrong.\nANSWER: C", "C"),
        ("B. Actually, C.", "C"),
        ("B... no, C", "C"),
        ("The answer is A because of its clouds.", "A"),
        *((each, "BC") for each in ("B, C", "B or C", "The answer is B and C.", "B/C", "B\nC", "B) Mars, C) Jupiter")),
        ("The answer is B. C is correct too.", "BC"),
        ("A) Venus\nB) Mars\nC) Jupiter\nD) Saturn", "ABCD"),
        *((each, "") for each in ("Both", "It is not B.", "B is wrong.", "The answer is B. No wait, that's wrong.")),
        ("A good question! I don't know.", ""),
    ],
)
def test_a_choice_is_the_final_one(answer, letters):
    assert "".join(final_choice(answer, PLANETS).letters) == letters


@pytest.mark.parametrize("answer", ["12 + 6 = 18", "24 - 6 = 18, so she has 18.", "It is eighteen.", "\\boxed{18.0}"])
def test_an_option_that_is_a_number_is_chosen_by_value_and_not_by_the_working(answer):
    assert final_choice(answer, ["12", "15", "18", "24"]).letters == ["C"]


@pytest.mark.parametrize("listed", ["a) Venus\nb) Mars", "**A.** Venus\n**B.** Mars", "A - Venus\nB - Mars"])
@pytest.mark.parametrize("expected", ["B", "Mars", "B) Mars"])
def test_a_prompts_own_options_are_read_in_any_style(listed, expected):
    row = {"prompt": f"Which is red?\n{listed}", "expected": expected}
    assert passed(row | {"answer": "The answer is B."}, row | {"answer": "Not Mars. It is A."}) == [True, False]


@pytest.mark.parametrize(
    "row",
    [
        {"choices": "['Venus', 'Mars']", "expected": "B", "answer": "Mars"},
        {"choices": "['Venus' 'Mars']", "expected": "B", "answer": "Mars"},
        {"ground_truth": "['Paris', \"l'Île\"]", "answer": "l'Île"},
        {"expected": "She has 9*2=18 eggs.\n#### 18", "answer": "Eighteen."},
        {"expected": "4", "answer": "4", "error": False},
    ],
)
def test_a_data_sets_own_layout_is_graded(row):
    assert passed(row) == [True]


def test_an_instruction_is_sent_with_its_input():
    rows = [{"instruction": "Translate.", "input": "cat"}, {"instruction": "Greet.", "input": ""}]
    assert [row.turns for row in read_records(rows)["prompts"]] == [["Translate.\n\ncat"], ["Greet."]]


def test_an_imported_answer_that_was_cut_off_is_unscored():
    assert passed({"expected": "4", "answer": "Let me", "stop_reason": "max_tokens"}) == [None]
    assert passed({"expected": "4", "answer": "<think>Maybe 4"}) == [None]


def test_options_are_read_from_a_list_from_columns_or_from_the_prompt():
    columns, answer = dict(zip("ABCD", PLANETS, strict=True)), "A small rusty planet: B"
    assert passed({"choices": PLANETS, "target": "Mars", "answer": answer}) == [True]
    assert passed(columns | {"expected": "A", "answer": answer}, columns | {"expected": "B", "answer": answer}) == [
        False,
        True,
    ]
    assert passed({"prompt": "Which is red? A) Venus B) Mars", "expected": "A", "answer": answer}) == [False]


def test_a_numeric_target_is_read_only_where_the_whole_file_leaves_one_reading():
    sums = {"choices": ["1", "2", "3", "4"], "answer": "B"}
    with pytest.raises(InputError, match="ambiguous"):
        passed(sums | {"target": 1})
    assert passed(sums | {"target": 1}, sums | {"target": 0}) == [True, False]
    assert passed(*({"choices": PLANETS, "answer": "B", "target": n} for n in (2, 4))) == [True, False]


@pytest.mark.parametrize(
    "content",
    [
        "Ottawa? No.\n</think>\n\nToronto",
        "Ottawa? No, too small.</think>Toronto",
        "[THINK]Ottawa?[/THINK]Toronto",
        "<Thinking>Ottawa?</Thinking> Toronto",
        "<reasoning>Is it `Ottawa`?</reasoning>\n<answer>Toronto</answer>",
        "◁think▷Ottawa?◁/think▷Toronto",
        "<seed:think>Ottawa?</seed:think>Toronto",
        "<think>Hm.</think>Toronto<think>Or Ottawa?</think>",
        "<|channel|>analysis<|message|>Ottawa?<|end|><|start|>assistant<|channel|>final<|message|>Toronto<|return|>",
        "Thinking...\nOttawa?\n...done thinking.\n\nToronto",
        "*Thinking...*\n\n> Ottawa?\n\nToronto",
        "```thinking\nOttawa?\n```\nToronto",
        "## Thinking\nOttawa?\n## Final Response\nToronto",
        "<reflection>Ottawa?</reflection><output>Toronto</output>",
        "<details><summary>Thinking</summary>Ottawa?</details>Toronto",
        "[Start thinking]\nOttawa?\n[End thinking]\nToronto",
        "analysisOttawa?assistantfinalToronto",
        "<|begin_of_thought|>Ottawa?<|end_of_thought|><|begin_of_solution|>Toronto<|end_of_solution|>",
        '<details type="reasoning" done="true"><summary>Thought</summary>Ottawa?</details>\nToronto',
        "Here is my thought process: Ottawa? Here is my response: Toronto",
    ],
)
def test_reasoning_in_any_markup_is_never_the_answer(content):
    reasoning, answer = split_reasoning(content)
    assert ("Ottawa" in reasoning, answer) == (True, "Toronto")
    imported = [{"row": 0, "model": "m", "text": content}]
    assert graded({"prompts": [{"turns": ["?"], "expected": ["Ottawa"]}], "imported": imported}) == [False]


@pytest.mark.parametrize("content", ["Close it with `</think>`.", "```\n<think>\n```", "<details>More</details> text"])
def test_an_answer_about_markup_keeps_it(content):
    assert split_reasoning(content) == ("", content)


@pytest.mark.parametrize(
    ("written", "answer", "outcome", "evidence"),
    [
        ("is-json", '```json\n{"city": "Oslo"}\n```', True, "code fence"),
        ("is-json", 'Here:\n```json\n{"city": "Oslo"}\n```', False, "code fence"),
        ("is-json", '{"city": Oslo}', False, "Oslo}"),
        ("contains-json", '```json\n{"city": "Oslo"}\n```', True, "Oslo"),
        ("contains-json", "The primes are [2, 3, 5].", True, "[2, 3, 5]"),
        ("contains-json", 'Bad: {"a": } and good: ["b"]', True, '["b"]'),
        ("contains-json", "[]", True, "[]"),
        ("contains-json", "Oslo is the capital [1].", False, "[1]"),
        ("contains-json", "As shown [1, 2], it is.\n[1] A book", False, "[1]"),
        ("contains-json", '{"cities": [{"name": "Oslo"}, {"name": "Ber', False, "unfinished"),
        ("contains-json", '{"a": oops, "b": {"c": 1}}', False, "broken"),
        ("contains-json", "- [ ] pack a coat", False, "[ ]"),
        ("contains-json", 'Use row["name"] in f() {}', False, "{}"),
    ],
)
def test_json_is_a_whole_object_or_list(written, answer, outcome, evidence):
    grade = check_text(checks_in(written)[0], answer)
    assert (grade.passed, evidence in grade.evidence) == (outcome, True)


@pytest.mark.parametrize(
    ("check", "answer", "outcome"),
    [
        (EXPECTED.given(["12"]), "It is 12, because", True),
        (EXPECTED.given(["12"]), "It is 12", None),
        *((EXPECTED.given(["12"]), each, None) for each in ("Let me work", "12 mill", "12/", "\\frac{12}{")),
        *(
            (Check(kind="choice", values=["B"], options=PLANETS), each, None)
            for each in ("A. Venus: it is", "If the answer is A, then", "The answer is A. Wait, let", "It is B or")
        ),
        (Check(kind="choice", values=["B"], options=PLANETS), "B", True),
        (checks_in("not-contains: sorry")[0], "I am sorry to", False),
        (checks_in("not-contains: sorry")[0], "I am", None),
        (checks_in("equals: Yes, please")[0], "Yes", None),
        (checks_in("equals: Yes, please")[0], "No, I", False),
        (checks_in("starts-with: Dear")[0], "Dear Sir, I", True),
        (checks_in("starts-with: Dear")[0], "Hello, I", False),
        (checks_in("regex: done$")[0], "Half done", None),
        (checks_in("is-json")[0], '{"a": [1', None),
        (checks_in("is-json")[0], "Here is", False),
        (Check(kind="choice", values=["B"], options=PLANETS), "First, Venus has", None),
        (Check(kind="choice", values=["B"], options=PLANETS), "The answer is B, since", True),
    ],
)
def test_a_cut_off_answer_is_unscored_unless_its_check_is_settled(check, answer, outcome):
    assert check_text(check, answer, cut_off=True).passed is outcome


def test_rows_take_a_files_columns():
    fields = read_records([{"question": "2+2?", "target": 4, "category": "Sums", "checks": ["not-contains: x"]}])
    [row] = fields["prompts"]
    assert (row.turns, row.expected, row.category, len(row.checks)) == (["2+2?"], ["4"], "Sums", 1)
    assert read_records([{"city": "Oslo"}], "Where is {{city}}?")["prompts"][0].turns == ["Where is Oslo?"]
    assert passed({"expected": "NA", "answer": "Hi", "seconds": "n/a", "error": "NA"}) == [None]


def test_a_stopped_evaluation_gives_no_headline_from_a_few_answers():
    done = {"model": "m", "text": "4", "finish_reason": "stop", "status": "finished", "passed": True}
    cells = [{"row": row} | (done if row < 2 else {"model": "m", "status": "stopped"}) for row in range(30)]
    request = {"prompts": [{"turns": [f"Sum {row}"], "expected": ["4"]} for row in range(30)], "contestants": ["m"]}
    queue.create(run := stored.new_id(), {"kind": "evaluate", "title": "", "request": request, "models": {}}, cells, [])
    result = runs.load_result(run)
    assert "28 did not finish, so it is not ranked" in verdict(result)
    assert "m/passed" not in result.metrics
