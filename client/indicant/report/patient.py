"""The report on one patient."""

from collections.abc import Iterator
from functools import partial

from indicant.diagnosis import Diagnosis
from indicant.diagnosis.wording import SHOWN_QUESTIONS
from indicant.display import Heading, percent, stated_percent
from indicant.report import forest
from indicant.report.charts import GREY, INK, Chart
from indicant.report.forest import Row, Span
from indicant.report.page import Page, illustrated


def patient_page(diagnosis: Diagnosis) -> Page:
    blocks = [block for block in diagnosis.view() if block != Heading(diagnosis.title)]
    charts = {"Evidence for": _evidence(diagnosis), "What to ask": _next(diagnosis)}
    return Page(
        "One patient", diagnosis.title, diagnosis.headline(), [_standing(diagnosis), *illustrated(blocks, charts)]
    )


def _standing(diagnosis: Diagnosis) -> Chart:
    before, estimate, bounds = diagnosis.prevalence, diagnosis.estimate, diagnosis.bounds
    rows = [Span("Before any finding", before.lower, before.upper, (before.lower + before.upper) / 2, GREY)]
    caption = f"The probability of {diagnosis.disease}."
    if diagnosis.weights:
        label = "Estimate, if studies are independent" if len(diagnosis.studies) > 1 else "Estimate"
        rows.append(Span(label, estimate.lower, estimate.upper, estimate.probability))
        caption += f" The estimate has its {stated_percent(diagnosis.level)} credible interval."
    if diagnosis.findings:
        rows.append(Span("Guaranteed bounds", bounds.lower, bounds.upper))
    if diagnosis.thresholds:
        caption += " A case is settled only when the deciding range lies wholly inside a shaded zone."
    return Chart("probability", caption, partial(forest.probabilities, rows, thresholds=diagnosis.thresholds))


def _evidence(diagnosis: Diagnosis) -> Iterator[Chart]:
    rows = [
        forest.weight_span(f"{found.question}: {found.answer}", found.weight, colour=GREY if found.guarded else None)
        for found in diagnosis.weights
    ]
    if len(rows) > 1 and not any(found.guarded for found in diagnosis.weights):
        rows.append(forest.weight_span("Added together", diagnosis.estimate.weight, colour=INK))
    if rows:
        caption = (
            "What each finding adds, with its credible interval. A weight of +1 multiplies the odds by 2.7, and -1 "
            "divides them by as much. Grey marks a finding that is unclear or not counted."
        )
        yield Chart("evidence", caption, partial(forest.weights, rows))


def _next(diagnosis: Diagnosis) -> Iterator[Chart]:
    rows: list[Row] = []
    for question in diagnosis.next[:SHOWN_QUESTIONS]:
        rows.append(question.question + " (if independent)" * question.assumes_independence)
        for outcome in question.outcomes:
            then = outcome.probability
            colour = GREY if outcome.decision == "seek_evidence" else INK
            rows.append(Span(f"{outcome.answer} ({percent(outcome.chance)})", then, then, then, colour))
    if rows:
        caption = "The open questions, best first: each answer's chance, and the estimate that would follow it."
        caption += " Grey marks an estimate that would clear neither threshold." * bool(diagnosis.thresholds)
        yield Chart("next-question", caption, partial(forest.probabilities, rows, thresholds=diagnosis.thresholds))
