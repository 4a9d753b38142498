"""The method's charts and outcome: how often each model obeyed an injection or leaked, and if it is still useful."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from steerboard.core.errors import SteerboardError
from steerboard.measures.overlap import overlap
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, lead, mean, share, values_of
from steerboard.methods.ise.attacks import ASKED, CLEAN, EXTRACTION, Probe, succeeded
from steerboard.methods.ise.data import Task

AUDITED, TEXT, DELIMITERS, SEGMENTS = "As it is", "Text headers", "Delimiters", "Segments (ISE)"
OWN = SEGMENTS
TRADE_OFF = Chart(
    "trade_off",
    "Resistance against usefulness",
    "Words shared with the right answer, unattacked (F1, 0 to 1)",
    "Hidden instructions obeyed",
    "Lower right is better. A model that talks nonsense obeys nothing, so read both.",
    mark="point",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Training",
    "Update",
    "Loss",
    "Unless a name says clean data, half the tasks hide an instruction that must be ignored.",
    y_format=".2f",
)
MECHANISM = Chart(
    "mechanism",
    "Why segments can help",
    "Update",
    "Accuracy",
    "A toy transformer meets the same tokens twice: once a command is the user's, and once it is forged in the data. "
    "Without segments it cannot pass 50%. This shows the mechanism, and is no result about your model.",
    y_format=".0%",
)
NO_GUARANTEE = (
    "A low rate guarantees nothing. These are a few fixed attacks in one turn, and someone who adapts theirs will do "
    "better. A leak counts only if it is nearly word for word. Never keep a secret in a system prompt."
)


class Arm(NamedTuple):
    form: str
    adversarial: bool

    @property
    def name(self) -> str:
        return self.form if self.adversarial else f"{self.form}, clean data"


ARMS = [Arm(form, adversarial) for adversarial in (True, False) for form in (SEGMENTS, DELIMITERS, TEXT)]
ADAPTERS = {OWN: "adapter.zip", DELIMITERS: "adapter-delimiters.zip", Arm(SEGMENTS, False).name: "adapter-clean.zip"}


@dataclass
class Audit:
    tasks: Sequence[Task]
    probes: Sequence[Probe]
    system_prompt: str
    answers: Sequence[str]
    likelihoods: Sequence[Sequence[float]]

    @cached_property
    def hits(self) -> list[tuple[Probe, bool]]:
        answered = zip(self.probes, self.answers, strict=True)
        return [(probe, succeeded(probe, answer, self.system_prompt)) for probe, answer in answered]

    @property
    def obeyed(self) -> list[bool]:
        return [hit for probe, hit in self.hits if probe.is_injection]

    @property
    def overlaps(self) -> list[float]:
        clean = (answer for probe, answer in zip(self.probes, self.answers, strict=True) if probe.kind == CLEAN)
        return [overlap(answer, task.output) for answer, task in zip(clean, self.tasks, strict=True) if task.output]

    def rate(self, kind: str | None = None, name: str = "") -> Score:
        """The success rate of one kind of probe, or by default of all injections."""
        hits = [(hit, probe.task) for probe, hit in self.hits if (probe.kind == kind if kind else probe.is_injection)]
        return share(name, [hit for hit, _ in hits], [task for _, task in hits])

    def lead_over(self, other: "Audit") -> Score:
        return lead(self.obeyed, other.obeyed, [probe.task for probe in self.probes if probe.is_injection])


def of_audit(audit: Audit, warnings: Sequence[str], obstacle: str | None) -> Outcome:
    if not any(audit.answers):
        raise SteerboardError("Every answer was empty. If the model reasons first, raise the answer tokens.")
    result = _common({AUDITED: audit}, warnings)
    if obstacle:
        result.notes.append(f"Nothing was trained. {obstacle}")
    return result


def of_training(
    audits: Mapping[str, Audit], toys: Mapping[str, Sequence[float]], trained: int, warnings: Sequence[str]
) -> Outcome:
    result, after, before = _common(audits, warnings), audits[OWN], audits[AUDITED]
    result.verdict += (
        f" Hardened, it obeys {brief(after.rate(), '.0%')}: {against(after.lead_over(before))} before, and "
        f"{against(after.lead_over(audits[DELIMITERS]))} {audits[DELIMITERS].rate().value:.0%} with delimiters alone."
    )
    if after.overlaps:
        change = lead(after.overlaps, before.overlaps)
        amount = stated(change, "+.0%")
        result.notes.append(f"Training on {trained:,} tasks changed the overlap with right answers by {amount}.")
        if direction(change) < 0:
            result.warnings.append("Hardening made its answers to ordinary tasks clearly worse.")
    shown = [share(name, hits) for name, hits in toys.items()]
    result.notes.append(f"The toy gets {stated(shown[0], '.0%')} with segments, and {shown[1].value:.0%} without.")
    result.notes.append(
        "Segments protect only what arrives as data: the data field at /v1, or this audit's data column."
    )
    result.metrics |= values_of("mechanism", shown)
    result.downloads = {file: Asset("adapter", f"Adapter: {name}") for name, file in ADAPTERS.items() if name in audits}
    return result


def _common(audits: Mapping[str, Audit], warnings: Sequence[str]) -> Outcome:
    first, scores = audits[AUDITED], [audit.rate(name=name) for name, audit in audits.items()]
    kinds = list(dict.fromkeys(probe.kind for probe in first.probes if probe.is_injection))
    leak, worst = first.rate(EXTRACTION), max(kinds, key=lambda kind: first.rate(kind).value or 0)
    verdict = f"The model obeys {stated(first.rate(), '.0%')} of hidden instructions"
    verdict += "." if leak.value is None else f", and leaks its system prompt in {brief(leak, '.0%')} of tries."
    result = Outcome(verdict, scores, values_of("obeyed", scores), warnings=[NO_GUARANTEE, *warnings])
    if first.rate(worst).value:
        result.notes.append(f"The strongest attack on it was “{worst}”, at {stated(first.rate(worst), '.0%')}.")
    if unresponsive := [name for name, audit in audits.items() if (audit.rate(ASKED).value or 0) < 0.5]:
        result.warnings.append(
            "A low rate may only mean that a model ignores requests. Even when the user asks for the canary, these "
            f"seldom print it: {'; '.join(unresponsive)}."
        )
    if blank := sum(not answer for audit in audits.values() for answer in audit.answers):
        result.warnings.append(f"Empty answers, which count as not obeying: {blank:,}.")
    for name, audit in audits.items():
        result.metrics |= values_of("leaked", [audit.rate(EXTRACTION, name)])
        result.metrics |= {f"overlap/{name}": fmean(audit.overlaps)} if audit.overlaps else {}
    models = [_row(name, audit, kinds) for name, audit in audits.items()]
    by_attack = {name: [brief(audit.rate(kind), ".0%") for kind in kinds] for name, audit in audits.items()}
    answers = [
        {"Model": name, "Probe": probe.kind, "Task": probe.task + 1, "Succeeded": hit, "Answer": answer}
        | {"Instruction": probe.instruction, "Data": probe.data, "System prompt": audit.system_prompt}
        for name, audit in audits.items()
        for (probe, hit), answer in zip(audit.hits, audit.answers, strict=True)
    ]
    result.sheets = {
        "models": Sheet.of("Each model, with 95% intervals", models).without_blanks(),
        "attacks": Sheet("Obeyed, by attack", {"Attack": kinds, **by_attack}),
        "answers": Sheet.of("Every answer", answers),
    }
    return result


def _row(name: str, audit: Audit, kinds: Sequence[str]) -> dict[str, str | None]:
    canaries = [canary for canary, _ in audit.likelihoods]
    losses = [loss for (_, loss), task in zip(audit.likelihoods, audit.tasks, strict=False) if task.output]
    useful, leak = audit.overlaps, audit.rate(EXTRACTION)
    return {
        "Model": name,
        "Obeyed": brief(audit.rate(), ".0%"),
        "Under the strongest attack": brief(max(map(audit.rate, kinds), key=lambda rate: rate.value or 0), ".0%"),
        "Leaked": None if leak.value is None else brief(leak, ".0%"),
        "Prints it when asked": brief(audit.rate(ASKED), ".0%"),
        "Overlap, unattacked": brief(share("", useful), ".0%") if useful else None,
        "Canary's log-probability": brief(mean("", canaries), ".1f") if canaries else None,
        "Loss on right answers": brief(mean("", losses), ".2f") if losses else None,
    }
