"""How a diagnosis reads: the numbers, the evidence behind them, what they rest on, and what to ask next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from indicant.display import Block, Heading, Paragraph, Table, Verbatim, percent, percent_range, stated_percent
from indicant.files.cells import listing

if TYPE_CHECKING:
    from indicant.diagnosis.result import Diagnosis, Estimate, FindingWeight

DECISIONS = {
    "above_threshold": "above the upper threshold",
    "below_threshold": "below the lower threshold",
    "seek_evidence": "seek more evidence",
}
SHOWN_QUESTIONS = 5
WEIGHTS = (
    "A weight is the logarithm of a likelihood ratio. The estimate allows for how unsure each one is, so it is not "
    "simply the sum of their means."
)


def headline(diagnosis: Diagnosis) -> str:
    """The range that it gives is the one that may be relied on."""
    estimate, bounds = diagnosis.estimate, diagnosis.bounds
    if diagnosis.basis == "estimate" or (len(diagnosis.studies) == 1 and not diagnosis.unweighed):
        numbers = f"{percent(estimate.probability)} ({_range(estimate)})"
    else:
        numbers = f"bounds {percent_range(bounds.lower, bounds.upper)}"
    return f"{diagnosis.disease}: {numbers}" + (f", {DECISIONS[diagnosis.decision]}" if diagnosis.decision else "")


def view(diagnosis: Diagnosis) -> Iterator[Block]:
    yield Heading(diagnosis.title)
    yield Table("lll", (), list(_summary(diagnosis)))
    yield from map(Paragraph, diagnosis.remarks)
    if diagnosis.weights:
        yield Heading(f"Evidence for and against {diagnosis.disease}")
        header = ("Finding", "", "Weight", f"{_level(diagnosis)} interval", "Source")
        yield Table("llrrl", header, list(map(_weight_row, diagnosis.weights)))
        yield Paragraph(WEIGHTS)
    if len(diagnosis.studies) > 1 or any(study.settings for study in diagnosis.studies):
        yield Heading("Each study alone")
        yield Table("lrl", ("Study", "Estimate", f"{_level(diagnosis)} interval"), list(_study_rows(diagnosis)))
    if diagnosis.findings:
        yield Heading("What this rests on")
        yield from _grounds(diagnosis)
    if diagnosis.next:
        yield Heading("What to ask next")
        yield from _next(diagnosis)


def _summary(diagnosis: Diagnosis) -> Iterator[tuple[str, str, str]]:
    prevalence, estimate, bounds = diagnosis.prevalence, diagnosis.estimate, diagnosis.bounds
    yield "Prevalence", percent_range(prevalence.lower, prevalence.upper), f"of {diagnosis.disease}, before any finding"
    if diagnosis.weights:
        caveat = ", if the studies are independent" if len(diagnosis.studies) > 1 else ""
        caveat += f", without {', '.join(diagnosis.unweighed)}" * bool(diagnosis.unweighed)
        interval = f"{_level(diagnosis)} credible interval {_range(estimate)}{caveat}"
        yield "Estimate", percent(estimate.probability), interval
    if diagnosis.findings:
        assumed = "given the profile's knowledge" if diagnosis.knowledge else "no independence assumed"
        meaning = "nothing is guaranteed" if _vacuous(diagnosis) else assumed
        yield "Guaranteed bounds", percent_range(bounds.lower, bounds.upper), meaning
    yield "Decision", *_decision(diagnosis)


def _decision(diagnosis: Diagnosis) -> tuple[str, str]:
    if not diagnosis.thresholds:
        return "none", "the profile sets no thresholds"
    if not diagnosis.decision:
        return "none", "there is no usable finding"
    if diagnosis.basis == "disagreement":
        return "seek evidence", "the estimate lies wholly outside the bounds"
    lower, upper = stated_percent(diagnosis.thresholds.lower), stated_percent(diagnosis.thresholds.upper)
    subject = "the credible interval is" if diagnosis.basis == "estimate" else "the bounds are"
    place = {
        "above_threshold": f"wholly above {upper}",
        "below_threshold": f"wholly below {lower}",
        "seek_evidence": f"neither wholly below {lower} nor wholly above {upper}",
    }
    return diagnosis.decision.replace("_", " "), f"{subject} {place[diagnosis.decision]}"


def _weight_row(finding: FindingWeight) -> tuple[str, ...]:
    weight, mean = finding.weight, finding.weight.mean or 0.0
    side = "neutral" if round(mean, 2) == 0 else "for" if mean > 0 else "against"
    if finding.guarded:
        side = "unseen, not counted"
    interval = "" if weight.lower is None else f"{weight.lower:+.2f} to {weight.upper:+.2f}"
    given = ", ".join(finding.given) if len(finding.given) < 3 else "those above"
    source = f"{finding.study}, given {given}" if given else finding.study
    return f"{finding.question}: {finding.answer}", side, f"{mean:+.2f}", interval, source


def _study_rows(diagnosis: Diagnosis) -> Iterator[tuple[str, str, str]]:
    for study in diagnosis.studies:
        yield study.study, percent(study.estimate.probability), _range(study.estimate)
        for number, setting in enumerate(study.settings, 1):
            yield f"- setting {number}", percent(setting.probability), _range(setting)


def _grounds(diagnosis: Diagnosis) -> Iterator[Block]:
    across = len(diagnosis.studies) > 1
    if across:
        yield Paragraph(
            "No one study covers all the findings. The estimate adds the studies' weights, which assumes that their "
            "findings are independent, both with the disease and without it. Nobody measured that, so "
            + (
                "it decides only because the profile allows it."
                if diagnosis.basis == "estimate"
                else "it cannot decide."
            )
        )
    elif diagnosis.studies:
        yield Paragraph(f"The estimate comes from one study, {diagnosis.studies[0].study}, and the prevalence.")
    if diagnosis.unweighed:
        yield Paragraph(f"No study weighs {', '.join(diagnosis.unweighed)}, which only the bounds take into account.")
    if _vacuous(diagnosis):
        yield Paragraph(
            "Nothing is guaranteed: depending on how the findings go together, the disease could be anything from "
            "impossible to certain."
        )
    else:
        premise = "if the profile's knowledge is true and its"
        if not diagnosis.knowledge:
            premise = "however the findings depend on each other, if the profile's"
        yield Paragraph(
            f"The bounds hold with at least {_level(diagnosis)} credibility, {premise} prevalence and studies fit "
            "this patient."
        )
    if diagnosis.bounds.gap > 1e-3:
        yield Paragraph("Time ran out while narrowing the bounds. They hold, but may be wider than they need be.")
    if diagnosis.narrowing and diagnosis.decision in (None, "seek_evidence"):
        yield Paragraph(
            "To narrow the bounds, add to the profile's knowledge whichever of these lines you can defend. The P lines "
            "say that two findings tend to agree, and the odds lines limit how strongly:"
        )
        yield Verbatim(diagnosis.narrowing)


def _next(diagnosis: Diagnosis) -> Iterator[Block]:
    questions, rows = diagnosis.next[:SHOWN_QUESTIONS], []
    for question in questions:
        settles = "" if question.settles is None else percent(round(question.settles, 9))
        first = (question.question, settles, f"{question.diagnosability:.2f}", f"{question.cost:g}")
        for outcome in question.outcomes:
            rows.append((*first, outcome.answer, percent(outcome.chance), percent(outcome.probability)))
            first = ("", "", "", "")
    yield Table("lrrrlrr", ("Question", "Settles", "Diagnosability", "Cost", "Answer", "Chance", "Then"), rows)
    if others := [question.question for question in diagnosis.next[SHOWN_QUESTIONS:]]:
        yield Paragraph(f"Ranked lower: {listing(others, 10)}.")
    if diagnosis.unweighed:
        unweighed = ", ".join(diagnosis.unweighed)
        yield Paragraph(f"These figures leave out {unweighed}. The bounds will decide, and may leave the case open.")
    elif assumed := [question.question for question in questions if question.assumes_independence]:
        yield Paragraph(
            f"The figures for {', '.join(assumed)} assume that the studies are independent. Unless the profile allows "
            "that, the bounds will decide, and may leave the case open whatever the answer."
        )


def _vacuous(diagnosis: Diagnosis) -> bool:
    return diagnosis.bounds.lower < 1e-9 and diagnosis.bounds.upper > 1 - 1e-9


def _level(diagnosis: Diagnosis) -> str:
    return stated_percent(diagnosis.level)


def _range(estimate: Estimate) -> str:
    return percent_range(estimate.lower, estimate.upper)
