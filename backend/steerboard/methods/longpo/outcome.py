"""The method's charts and outcome: the gap, what each recipe gained on long documents, and its cost on short tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from steerboard.measures.overlap import holds, overlap
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, difference, direction, lead, share, values_of
from steerboard.methods.longpo.data import Document
from steerboard.methods.longpo.turns import Turn

OWN, WHOLE, PASSAGE = "LongPO", "Untrained", "Untrained, from the passage"

TRADE_OFF = Chart(
    "trade_off",
    "Long-context gain against short-context drift",
    "Drift: added loss on short tasks",
    "Gain on long documents",
    "The gain is in the log-probability of the passage's answer, given a whole held-out document. Both are for each "
    "token. Up and left is better.",
    mark="point",
    y_format="+.2f",
)
MARGIN = Chart(
    "margin",
    "Learning the preference",
    "Update",
    "Preference loss",
    "On each batch, before it is learnt from. LongPO's starts above 0.69, since each answer is favoured by the text "
    "that produced it.",
    y_format=".2f",
)
ADAPTERS = {OWN: "adapter.zip", "SFT": "adapter-sft.zip", "DPO": "adapter-dpo.zip"}
FEW_QUESTIONS = 30


@dataclass
class Dataset:
    pairs: list[tuple[Document, list[Turn]]]
    asked: list[tuple[Document, Turn]]  # The held-out questions.
    left_out: Counter[str]
    overlong: int
    warnings: list[str]

    @property
    def groups(self) -> list[str]:
        return [document.text for document, _ in self.asked]

    def overlaps(self, answers: Sequence[str]) -> list[float]:
        return [overlap(answer, turn.target) for answer, (_, turn) in zip(answers, self.asked, strict=True)]

    def hit_rate(self, answers: Sequence[str]) -> Score:
        """The share of answers that contain the right one. Unlike overlap, it does not penalise a whole sentence."""
        hits = (holds(answer, turn.right) for answer, (_, turn) in zip(answers, self.asked, strict=True))
        return share("", hits, self.groups)

    @property
    def known(self) -> bool:
        return all(turn.right for _, turn in self.asked)


class Metrics(NamedTuple):
    """One model's results. All but `short_losses` have a value for each held-out question."""

    answers: list[str]
    log_probs: list[float]  # log π(yS|xL), for each token.
    margins: list[float]  # h.
    divergences: list[float]  # KL(π(·|xL) ‖ π_S(·|xS)), for each token of yS.
    short_losses: list[float]

    def gain(self, start: "Metrics", data: Dataset) -> Score:
        return difference(self.log_probs, start.log_probs, data.groups)

    def drift(self, start: "Metrics") -> Score:
        return difference(self.short_losses, start.short_losses)


def adapter_file(name: str) -> str:
    return ADAPTERS.get(name, f"adapters/{name.encode().hex()}.zip")


def gap_alone(data: Dataset) -> Outcome:
    result = _gap(data)
    result.verdict += " No pair was left to train on, so nothing was trained."
    return result


def summarise(data: Dataset, start: Metrics, arms: Mapping[str, Metrics]) -> Outcome:
    result, groups, before = _gap(data), data.groups, data.overlaps(start.answers)
    overlaps = {name: data.overlaps(arm.answers) for name, arm in arms.items()}
    scores = [share(name, values, groups) for name, values in overlaps.items()]
    gains, drifts, rows = {}, {}, []
    for score, (name, arm) in zip(scores, arms.items(), strict=True):
        gains[name], drifts[name] = arm.gain(start, data), arm.drift(start)
        rows.append(
            {"Training": name, "Overlap": brief(score, ".0%")}
            | {"Change in overlap": brief(lead(overlaps[name], before, groups), "+.0%")}
            | ({"Holds the right answer": brief(data.hit_rate(arm.answers), ".0%")} if data.known else {})
            | {"Long-context gain": brief(gains[name], "+.3f"), "Short-context drift": brief(drifts[name], "+.3f")}
            | {"Change in margin h": brief(difference(arm.margins, start.margins, groups), "+.2f")}
            | {"Change in KL": brief(difference(arm.divergences, start.divergences, groups), "+.3f")}
        )
        result.metrics |= {f"gain/{name}": gains[name].value or 0, f"drift/{name}": drifts[name].value or 0}
    change = lead(overlaps[OWN], before, groups)
    result.verdict += f" After LongPO it is {scores[0].value:.0%} from the whole document: {against(change)} before."
    result.notes.insert(
        0,
        f"LongPO changed the log-probability of the passage's answer, given the whole document, by "
        f"{stated(gains[OWN], '+.3f')} a token. The loss on short tasks changed by {stated(drifts[OWN], '+.3f')}.",
    )
    if direction(drifts[OWN]) > 0:
        result.warnings.append("LongPO made the model clearly worse at predicting the short tasks' answers.")
    result.scores = scores + result.scores
    result.metrics |= values_of("overlap", scores)
    answers = dict(result.sheets["answers"].columns) | {name: arm.answers for name, arm in arms.items()}
    pairs = [
        {"question": turn.question, "chosen": turn.short, "rejected": turn.long, "passage": turn.passage}
        for _, turns in data.pairs
        for turn in turns
    ]
    result.sheets = {
        "arms": Sheet.of("Each way of training, with 95% intervals", rows),
        "answers": Sheet("Held-out answers", answers),
        "pairs": Sheet.of("The pairs that it trained on", pairs),
    }
    result.downloads = {file: Asset("adapter", f"Adapter: {name}") for name, file in ADAPTERS.items()}
    return result


def _gap(data: Dataset) -> Outcome:
    turns, groups = [turn for _, turn in data.asked], data.groups
    long, short = data.overlaps([turn.long for turn in turns]), data.overlaps([turn.short for turn in turns])
    scores, warnings = [share(WHOLE, long, groups)], list(data.warnings)
    from_whole = stated(scores[0], ".0%")
    if data.known:
        scores.append(share(PASSAGE, short, groups))
        gap = lead(short, long, groups)
        verdict = (
            f"Untrained, its overlap with the right answers is {scores[1].value:.0%} from the passage: {against(gap)} "
            f"{from_whole} from the whole document."
        )
    else:
        verdict = f"Untrained, its answers from a whole document overlap those from the passage by {from_whole}."
        warnings.append("Not every held-out question has a right answer, so the passage's answer is trusted unchecked.")

    trained = [turn for _, pairs in data.pairs for turn in pairs]
    words = median(len(text.split()) for text in groups)
    notes = [
        f"{len(trained)} pairs from {len(data.pairs)} documents were trained on. {len(turns)} questions on "
        f"{len(set(groups))} others, of about {words:,.0f} words, are the test."
    ]
    checkable = [turn for turn in (*trained, *turns) if turn.right and not turn.flaw]
    if checked := [overlap(turn.short, turn.right) - overlap(turn.long, turn.right) for turn in checkable]:
        notes.append(
            f"The passage's answer is assumed to be better. Of {len(checked)} differing pairs with a known answer, it "
            f"was better in {sum(gap > 0 for gap in checked)} and worse in {sum(gap < 0 for gap in checked)}."
        )
    if data.known:
        notes.append(
            f"Untrained, {stated(data.hit_rate([turn.short for turn in turns]), '.0%')} of its answers from the "
            f"passage hold the right one, and {brief(data.hit_rate([turn.long for turn in turns]), '.0%')} of "
            "those from the whole document."
        )
    if data.known and direction(gap) <= 0:
        notes.append("The gap in overlap is not clear. To see one, try more or longer documents, or fill short ones.")
    if {each.source for each, _ in data.pairs} & {each.source for each, _ in data.asked}:
        warnings.append("With so few documents, the test uses other stretches of those that it trained on.")
    if len(turns) < FEW_QUESTIONS:
        warnings.append(
            f"With {len(turns)} test questions, only a very large difference can show. Choose a larger size."
        )
    if data.left_out:
        warnings.append(f"Pairs left out: {', '.join(f'{n} {why}' for why, n in data.left_out.items())}.")
    if data.overlong:
        warnings.append(f"Documents left out as too long for the model's window: {data.overlong:,}.")
    answers = [
        {"Question": turn.question, "Right answer": turn.right or None, PASSAGE: turn.short, WHOLE: turn.long}
        for turn in turns
    ]
    metrics = values_of("overlap", scores) | {"pairs": len(trained), "overlong_documents": data.overlong}
    metrics |= {f"{why}_pairs": data.left_out[why] for why in ("empty", "identical")}
    sheets = {"answers": Sheet.of("Held-out answers", answers).without_blanks()}
    return Outcome(verdict, scores, metrics, notes, warnings, sheets)
