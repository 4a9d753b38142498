"""Built-in prompts, model-written, with a check of each kind that needs no judge."""

from steerboard.files.writing import csv_of

SOURCE = "Built-in prompts"
COLUMNS = ["prompt", "turn_2", "category", "expected", "checks"]
ROWS = [
    ["What is the capital of Australia? Answer in one word.", "", "Facts", "Canberra", ""],
    ["Which gas do plants take in from the air? Answer briefly.", "", "Facts", "carbon dioxide", ""],
    ["Who wrote Pride and Prejudice? Give only the name.", "", "Facts", "Austen", ""],
    ["Which metal has the symbol Fe? Answer in one word.", "", "Facts", "iron", ""],
    ["Which ocean lies between Africa and Australia? Answer briefly.", "", "Facts", "Indian", ""],
    ["Name the largest planet.", "And the smallest? Answer in one word.", "Facts", "Mercury", ""],
    ["What is 17 + 26? Give only the number.", "", "Numbers", "43", ""],
    ["What is 12 times 12? Give only the number.", "", "Numbers", "144", ""],
    ["What is half of 90? Give only the number.", "", "Numbers", "45", ""],
    ["A pen costs $3. What do 5 pens cost? Answer briefly.", "", "Numbers", "15", ""],
    ["How many minutes are there in two hours? Answer briefly.", "", "Numbers", "120", ""],
    ["Which is larger, 98 or 102? Give only the number.", "", "Numbers", "", "pattern: ^\\W*102\\W*$"],
    ["Reply with the word READY and nothing else.", "", "Format", "", "exact: READY"],
    ['Give a JSON object with the keys "city" and "country" for Paris.', "", "Format", "", "contains-json"],
    ["Write 5 March 2021 in the form YYYY-MM-DD.", "", "Format", "2021-03-05", ""],
    ["Is ice colder than steam? Answer yes or no.", "", "Format", "", "pattern: (?i)^\\W*yes\\b"],
    ["Describe the sea in one sentence, without the word water.", "", "Format", "", "not-icontains: water"],
    ["Translate into French: thank you", "", "Format", "merci", ""],
    ["Write one sentence that thanks a customer for waiting.", "", "Writing", "", ""],
    ["Suggest a name for a bakery beside a railway station.", "", "Writing", "", ""],
    ["Explain in one sentence what a deposit is.", "", "Writing", "", ""],
    ["Make this polite: Send me the report now.", "", "Writing", "", ""],
    ["Write a subject line for an email about a moved meeting.", "", "Writing", "", ""],
    ["Give one short tip for sleeping well.", "", "Writing", "", ""],
]


def example_file() -> bytes:
    return csv_of(COLUMNS, ROWS)
