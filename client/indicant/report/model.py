"""The report on a fitted model."""

from collections.abc import Iterator
from functools import partial

from indicant.display import stated_percent
from indicant.records.model import FittedModel, QuestionSummary
from indicant.report import forest
from indicant.report.charts import GREY, INK, Chart
from indicant.report.forest import Row
from indicant.report.page import Page, illustrated


def model_page(model: FittedModel, title: str) -> Page:
    ranked = sorted(model.questions, key=lambda question: -(question.diagnosability.mean or 0))
    charts = {
        "The answers together": _patterns(model),
        "Each answer alone": [_answers(ranked, model.level)],
        "The questions": _ranking(model, ranked),
    }
    return Page("Fitted model", title, "", list(illustrated(model.view(), charts)))


def _patterns(model: FittedModel) -> Iterator[Chart]:
    rows: list[Row] = []
    for pattern in model.patterns:
        rows.append(", ".join(f"{each.question} {pattern.answers[each.question]}" for each in model.questions))
        rows.append(forest.weight_span("as modelled", pattern.weight, colour=INK))
        rows.append(forest.weight_span("if independent", pattern.independent_weight, colour=GREY))
    if rows and len(model.questions) > 1 and model.dependence != "none":
        caption = "Each pattern's weight and credible interval, and what assuming independence would have claimed."
        yield Chart("patterns", caption, partial(forest.weights, rows))


def _answers(ranked: list[QuestionSummary], level: float) -> Chart:
    rows: list[Row] = []
    for question in ranked:
        rows.append(question.question)
        rows += [forest.weight_span(a.answer, a.weight, (a.diseased, a.healthy)) for a in question.answers]
    caption = (
        f"The weight of each answer when nothing else is known, with its {stated_percent(level)} credible interval, "
        f"from the best question down. {forest.GREY_ANSWERS}"
    )
    return Chart("answers", caption, partial(forest.weights, rows))


def _ranking(model: FittedModel, ranked: list[QuestionSummary]) -> Iterator[Chart]:
    together = [forest.sd_span("as modelled", model.diagnosability)] if model.dependence != "none" else []
    together.append(forest.sd_span("if independent", model.independent_diagnosability, GREY))
    alone = [forest.sd_span(question.question, question.diagnosability) for question in ranked]
    if len(alone) > 1:
        caption = (
            "Diagnosability, with one SD on either side. Assuming independence adds up the questions' own, and so "
            "counts any evidence that they share more than once."
        )
        rows: list[Row] = ["All the questions together", *together, "Each question alone", *alone]
        yield Chart("questions", caption, partial(forest.diagnosabilities, rows))
