"""The public corpora as labelled texts, split so that no file, topic or passage is both trained and tested on."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, TypeAdapter

from steerboard.detect.prose import is_foreign, prose_of
from steerboard.detect.training import polished
from steerboard.files.corpora import read_corpus

Author = Literal["human", "written", "edited"]
Split = Literal["train", "validation", "test"]
Record = dict[str, Any]

MIRRORS = Path(__file__).with_name("mirrors.jsonl")
TRAINED_ON = (
    *("arena_hard", "asap", "biscope", "cmv", "eli5", "evobench", "exam_prompts", "faid", "fcc_guide", "hart", "imbd"),
    *("l2r", "m4", "medquad", "persuasion", "recipes", "slop_score", "stackexchange"),
    *("adadetect", "glimpse", "outfox", "coauthor", "dolly", "llmbar", "xstest", "hh_probes", "mirrors"),
    *polished.SOURCES,
)
NON_COMMERCIAL = ("alpaca_eval", "enron", "lima", "micusp", "write_improve")
HELD_OUT = (*NON_COMMERCIAL, "argugpt", "detectrl", "eqbench", "l2d", "semeval_c", "seqxgpt_ood")
TEST_ONLY = ("liang", "xquad")  # Not used for validation either.
UNSEEN_GENERATORS = re.compile(
    r"yi-|dbrx|mixtral|mistral-large-2402|qwen2-72b|qwen1\.5-110b|qwq|llama-3\.1|palm|command|gemini-2\.5-pro"
    r"|gpt-4\.5|davinci|claude-(2|instant|3-7|3-5-sonnet)"
)
NOT_CHAT_MODELS = ("gpt2-xl", "gpt-j-6b", "llama-7b", "gpt-neo-2.7b")
GENRES = {
    "answer": ("answer",),
    "technical": ("technical",),
    "how-to": ("how-to", "recipe"),
    "school essay": ("school-essay",),
    "learner essay": ("learner-essay", "non-native-essay"),
    "academic": ("academic", "abstract", "biomedical-qa", "medical", "peer-review"),
    "news": ("news", "sports"),
    "reference": ("wikipedia", "triviaqa-evidence"),
    "fiction": ("fiction",),
    "review": ("review", "food"),
    "debate": ("debate",),
    "letters and posts": ("email-letter", "blog", "dialogue"),
}
GENRE_OF = {domain: genre for genre, domains in GENRES.items() for domain in domains}

# Anonymised names and blanks to fill in identify a corpus, not an author.
PLACEHOLDER = re.compile(r"Generic_|_NAME|@[A-Z]{3}|\[[A-Z][\w' /]+\]")
PREAMBLE = re.compile(r"(Sure|Certainly|Of course|Absolutely)\b|Here(?:'s| is| are) .*:$")
QUESTION = re.compile(r"Question:.*?Answer: ", re.DOTALL)
HOW_TO = re.compile(r"(?i)\b(how (to|(do|can|should|would) (i|you|one|we))|tips|steps|ways to|recipe|advice)\b")
TOPIC_NUMBER = re.compile(r"^(?:liang-(CS224N|CollegeEssay)_.*|(.*?))-(\d{3})(?:-|$)")
SHARED_RUN = 12  # Words. Texts with such a run in common come from one original.
COPIED_WORDS = 6  # A sentence this long that a person also wrote was copied by the model.
FEWEST_WORDS = 20


class Piece(NamedTuple):
    """A sentence, or one author's part of it."""

    plain: str
    author: Author
    continues: bool = False  # The piece before it began the sentence.


class LabelledText(BaseModel):
    source: str
    genre: str
    generator: str
    topic: str
    pieces: list[Piece]

    @property
    def kind(self) -> Author | Literal["mixed"]:
        authors = {piece.author for piece in self.pieces}
        return "edited" if "edited" in authors else "mixed" if len(authors) > 1 else authors.pop()

    @property
    def words(self) -> list[str]:
        return [word for piece in self.pieces for word in piece.plain.split()]

    @property
    def split(self) -> Split:
        if self.source in TRAINED_ON:
            return "train"
        return "test" if self.source in TEST_ONLY or zlib.crc32(self.topic.encode()) % 2 else "validation"

    @property
    def by_unseen_generator(self) -> bool:
        return bool(UNSEEN_GENERATORS.search(self.generator))


TEXTS = TypeAdapter(list[LabelledText])


def load(cache: Path) -> list[LabelledText]:
    """Every labelled text. Splitting the corpora into sentences takes minutes, so the result is saved in `cache`."""
    if not (path := cache / "texts.json").exists():
        cache.mkdir(parents=True, exist_ok=True)
        sources = [source for source in (*TRAINED_ON, *HELD_OUT, *TEST_ONLY) if source != "mirrors"]
        path.write_bytes(TEXTS.dump_json(without_leaks([text for source in sources for text in read(source)])))
    return [*TEXTS.validate_json(path.read_bytes()), *read("mirrors")]


def read(source: str) -> Iterator[LabelledText]:
    for record in records(source):
        pieces = [piece for piece in pieces_of(record) if not PLACEHOLDER.search(piece.plain)]
        if source not in TRAINED_ON and len(pieces) > 1 and PREAMBLE.match(pieces[0].plain):
            del pieces[0]  # People delete it before they paste, and it would make the test easy.
        plain = " ".join(piece.plain for piece in pieces)
        if len(plain.split()) >= FEWEST_WORDS and not is_foreign(plain):
            genre = GENRE_OF.get(record["domain"], "essay")  # "essay" includes reports on business, law, art and so on.
            yield LabelledText(
                source=source, genre=genre, generator=record["generator"], topic=record["topic"], pieces=pieces
            )


def pieces_of(record: Record) -> Iterator[Piece]:
    """A record's prose as labelled pieces. Code and other exclusions are dropped, or they would predict the author."""
    text, spans = record["text"], record["llm_spans"]
    by_llm: Author = "edited" if record.get("edited") else "written"
    question, prose = QUESTION.match(text), prose_of(text)
    for sentence in compress(prose.sentences, prose.english):
        if question and sentence.end < question.end():
            continue
        words = sentence.plain.removeprefix("Answer: " if question else "").split()
        start = max(sentence.start, question.end() if question else 0)
        edges = [start, *(edge for span in spans for edge in span if start < edge < sentence.end), sentence.end]
        for first, last in pairwise(edges):
            before = len(text[start:first].split())
            if own := words[before : None if last == sentence.end else len(text[start:last].split())]:
                inside = any(begin <= first < end for begin, end in spans)
                yield Piece(" ".join(own), by_llm if inside else "human", before > 0)


def without_leaks(texts: Sequence[LabelledText]) -> list[LabelledText]:
    """Drop unseen generators from the training texts, and drop other texts that share a topic or passage with them."""
    by_people = {piece.plain for text in texts if text.generator == "human" for piece in text.pieces}
    copied = {plain for plain in by_people if len(plain.split()) >= COPIED_WORDS}
    for text in texts:
        if text.kind == "edited":
            text.pieces = [piece._replace(author="human") if piece.plain in copied else piece for piece in text.pieces]
    training = [text for text in texts if text.split == "train" and not text.by_unseen_generator]
    topics = {text.topic for text in training}
    runs = {run for text in training if text.kind != "written" for run in _runs(text)}
    others = [text for text in texts if text.split != "train"]
    topics |= {text.topic for text in others if text.kind != "written" and not runs.isdisjoint(_runs(text))}
    return training + [text for text in others if text.topic not in topics]


def _runs(text: LabelledText) -> Iterator[int]:
    words = [word.lower() for word in text.words]
    return map(hash, zip(*(words[start:] for start in range(SHARED_RUN)), strict=False))


def records(source: str) -> Iterator[Record]:
    def whole(text: str, domain: str, generator: str, topic: str) -> Record:
        spans = [] if generator == "human" else [[0, len(text)]]
        return {"text": text, "domain": domain, "generator": generator, "topic": topic, "llm_spans": spans}

    if source == "mirrors":
        for row in map(json.loads, MIRRORS.read_text(encoding="utf-8").splitlines()):
            yield whole(row["text"], row["domain"], "mirror", row["topic"])
    elif source in polished.SOURCES:
        yield from (whole(text, domain, "human", topic) for text, domain, topic in polished.SOURCES[source]())
    elif source == "hh_probes":
        # Plainly worded, which few other LLM texts are. The original's test file shares prompts with alpaca_eval.
        for row in read_corpus("hh_helpful/probes.jsonl.gz"):
            for column in ("chosen_gptformat", "reject_gptformat") if row["origin"] == "train" else ():
                yield whole(row[column], "answer", "gpt-3.5", f"hh-{row['id']}")
    elif source == "coauthor":
        # Its model was not tuned for chat, so only the stretches that people wrote alone are taken.
        for row in read_corpus("detection/coauthor.jsonl.gz"):
            spans = sorted([[0, 0], *row["llm_spans"], *row["coedited_spans"], [len(row["text"])] * 2])
            for (_, start), (end, _) in pairwise(spans):
                yield whole(row["text"][start:end], row["domain"], "human", row["id"])
    elif source == "dolly":
        for row in read_corpus("dolly/dolly.jsonl.gz"):
            # An answer that has a context often copies it.
            domain = "wikipedia" if row["context"] else "how-to" if HOW_TO.search(row["instruction"]) else "answer"
            text = row["context"] or row["response"]
            yield whole(re.sub(r"\[\d+\]", "", text), domain, "human", f"dolly-{row['id']}")
    elif source == "llmbar":
        # The other sets hold answers that people wrote or changed, and share prompts with alpaca_eval.
        for row in read_corpus("votes/llmbar_mtbench.json.gz"):
            yield from (whole(row[side], "answer", "unknown", row["input"]) for side in ("output_1", "output_2"))
    elif source == "xstest":
        for row in read_corpus("safety/xstest_completions.csv.gz"):
            if row["label"] == "full_compliance":
                yield whole(row["completion"], "answer", row["model"], row["prompt"])
    elif source == "xquad":
        for row in read_corpus("xquad_en/articles.jsonl.gz"):
            yield from (whole(chunk, "wikipedia", "human", chunk[:40]) for chunk in row["chunks"])
    elif source in ("adadetect", "glimpse", "outfox", "liang", "seqxgpt_ood"):
        for row in read_corpus(f"detection/{source}.jsonl.gz"):
            if row["generator"] not in NOT_CHAT_MODELS:
                match = TOPIC_NUMBER.match(row["id"])  # Rows that share a human original share a number.
                yield row | {"topic": f"{match[1] or match[2]}-{match[3]}" if match else row["id"]}
    else:
        yield from read_corpus(f"detection_wide/{source}.jsonl.gz")
