"""What a run came to: the gap, what each recipe gained on long documents, and what it cost on short tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from steerboard.measures.overlap import holds, overlap
from steerboard.methods import estimates
from steerboard.methods.contract import Asset, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, stated
from steerboard.methods.longpo.charts import OWN, PASSAGE, WHOLE
from steerboard.methods.longpo.documents import Document
from steerboard.methods.longpo.turns import Turn

ADAPTERS = {OWN: "adapter.zip", "SFT": "adapter-sft.zip", "DPO": "adapter-dpo.zip"}
FEW_QUESTIONS = 30


@dataclass
class Material:
    pairs: list[tuple[Document, list[Turn]]]
    asked: list[tuple[Document, Turn]]  # Held out.
    left_out: Counter[str]
    overlong: int
    warnings: list[str]

    @property
    def groups(self) -> list[str]:
        return [document.text for document, _ in self.asked]

    def overlaps(self, answers: Sequence[str]) -> list[float]:
        return [overlap(answer, turn.target) for answer, (_, turn) in zip(answers, self.asked, strict=True)]

    def hit_rate(self, answers: Sequence[str]) -> Score:
        """Unlike overlap, it does not mark down a right answer in a whole sentence."""
        hits = (holds(answer, turn.right) for answer, (_, turn) in zip(answers, self.asked, strict=True))
        return estimates.share("", hits, self.groups) if self.known else Score(name="", value=None)

    @property
    def known(self) -> bool:
        return all(turn.right for _, turn in self.asked)


class Marks(NamedTuple):
    """Of one model. All but the last are by held-out question."""

    answers: list[str]
    log_probs: list[float]  # log π(yS|xL), for each token.
    margins: list[float]  # h.
    divergences: list[float]  # KL(π(·|xL) ‖ π_S(·|xS)), for each token of yS.
    short_losses: list[float]

    def gain(self, start: "Marks", material: Material) -> Score:
        return _change(self.log_probs, start.log_probs, material.groups)

    def drift(self, start: "Marks") -> Score:
        return _change(self.short_losses, start.short_losses)


def adapter_file(name: str) -> str:
    return ADAPTERS.get(name, f"adapters/{name.encode().hex()}.zip")


def gap_alone(material: Material) -> Outcome:
    found = _gap(material)
    found.verdict += " No pair was left to train on, so nothing was trained."
    return found


def outcome(material: Material, start: Marks, marks: Mapping[str, Marks]) -> Outcome:
    found, groups, before = _gap(material), material.groups, material.overlaps(start.answers)
    overlaps = {name: material.overlaps(own.answers) for name, own in marks.items()}
    scores = [estimates.share(name, own, groups) for name, own in overlaps.items()]
    gains, drifts = {}, {}
    rows = []
    for score, (name, own) in zip(scores, marks.items(), strict=True):
        gains[name], drifts[name] = own.gain(start, material), own.drift(start)
        rows.append(
            {"Training": name, "Overlap": brief(score, ".0%")}
            | {"Change in overlap": brief(estimates.lead(overlaps[name], before, groups), "+.0%")}
            | ({"Holds the right answer": brief(material.hit_rate(own.answers), ".0%")} if material.known else {})
            | {"Long-context gain": brief(gains[name], "+.3f"), "Short-context drift": brief(drifts[name], "+.3f")}
            | {"Change in margin h": brief(_change(own.margins, start.margins, groups), "+.2f")}
            | {"Change in KL": brief(_change(own.divergences, start.divergences, groups), "+.3f")}
        )
        found.metrics |= {f"gain/{name}": gains[name].value or 0, f"drift/{name}": drifts[name].value or 0}
    lead = estimates.lead(overlaps[OWN], before, groups)
    found.verdict += f" After LongPO it is {scores[0].value:.0%} from the whole document: {against(lead)} before."
    found.notes.insert(
        0,
        f"LongPO changed the log-probability of the passage's answer, given the whole document, by "
        f"{stated(gains[OWN], '+.3f')} a token. The loss on short tasks changed by {stated(drifts[OWN], '+.3f')}.",
    )
    if direction(drifts[OWN]) > 0:
        found.warnings.append("LongPO made the model clearly worse at predicting the short tasks' answers.")
    found.scores = scores + found.scores
    found.metrics |= estimates.values_of("overlap", scores)
    answers = dict(found.sheets["answers"].columns) | {name: own.answers for name, own in marks.items()}
    pairs = [
        {"question": turn.question, "chosen": turn.short, "rejected": turn.long, "passage": turn.passage}
        for _, turns in material.pairs
        for turn in turns
    ]
    found.sheets = {
        "arms": Sheet.of("Each way of training, with 95% intervals", rows),
        "answers": Sheet("Held-out answers", answers),
        "pairs": Sheet.of("The pairs that it trained on", pairs),
    }
    found.downloads = {file: Asset("adapter", f"Adapter: {name}") for name, file in ADAPTERS.items()}
    return found


def _gap(material: Material) -> Outcome:
    turns, groups = [turn for _, turn in material.asked], material.groups
    long, short = material.overlaps([turn.long for turn in turns]), material.overlaps([turn.short for turn in turns])
    scores, warnings = [estimates.share(WHOLE, long, groups)], list(material.warnings)
    if material.known:
        scores.append(estimates.share(PASSAGE, short, groups))
        gap = estimates.lead(short, long, groups)
        verdict = (
            f"Untrained, its overlap with the right answers is {scores[1].value:.0%} from the passage: {against(gap)} "
            f"{stated(scores[0], '.0%')} from the whole document."
        )
    else:
        verdict = (
            "Untrained, its answers from a whole document overlap those from the passage by "
            f"{stated(scores[0], '.0%')}."
        )
        warnings.append("Not every held-out question has a right answer, so the passage's answer is trusted unchecked.")

    taught = [turn for _, own in material.pairs for turn in own]
    words = median(len(text.split()) for text in groups)
    notes = [
        f"{len(taught)} pairs from {len(material.pairs)} documents were trained on. {len(turns)} questions on "
        f"{len(set(groups))} others, of about {words:,.0f} words, are the test."
    ]
    if checked := [
        overlap(turn.short, turn.right) - overlap(turn.long, turn.right)
        for turn in (*taught, *turns)
        if turn.right and not turn.flaw
    ]:
        notes.append(
            f"The passage's answer is assumed to be better. Of {len(checked)} differing pairs with a known answer, it "
            f"was better in {sum(gap > 0 for gap in checked)} and worse in {sum(gap < 0 for gap in checked)}."
        )
    if material.known:
        notes.append(
            f"Untrained, {stated(material.hit_rate([turn.short for turn in turns]), '.0%')} of its answers from the "
            f"passage hold the right one, and {brief(material.hit_rate([turn.long for turn in turns]), '.0%')} of "
            "those from the whole document."
        )
    if material.known and direction(gap) <= 0:
        notes.append("The gap in overlap is not clear. To see one, try more or longer documents, or fill short ones.")
    if {each.source for each, _ in material.pairs} & {each.source for each, _ in material.asked}:
        warnings.append("With so few documents, the test uses other stretches of those that it trained on.")
    if len(turns) < FEW_QUESTIONS:
        warnings.append(
            f"With {len(turns)} test questions, only a very large difference can show. Choose a larger size."
        )
    if material.left_out:
        warnings.append(f"Pairs left out: {', '.join(f'{n} {why}' for why, n in material.left_out.items())}.")
    if material.overlong:
        warnings.append(f"Documents left out as too long for the model's window: {material.overlong:,}.")
    columns: dict[str, Any] = {
        "Question": [turn.question for turn in turns],
        "Right answer": [turn.right or None for turn in turns],
    }
    columns |= {PASSAGE: [turn.short for turn in turns], WHOLE: [turn.long for turn in turns]}
    metrics = estimates.values_of("overlap", scores) | {"pairs": len(taught), "overlong_documents": material.overlong}
    metrics |= {f"{why}_pairs": material.left_out[why] for why in ("empty", "identical")}
    return Outcome(
        verdict, scores, metrics, notes, warnings, {"answers": Sheet("Held-out answers", columns).without_blanks()}
    )


def _change(after: Sequence[float], before: Sequence[float], groups: Sequence[str] | None = None) -> Score:
    return estimates.mean("", (one - other for one, other in zip(after, before, strict=True)), groups)
