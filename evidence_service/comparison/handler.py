"""The Compare call."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from evidence_service.comparison.pairs import chances_of_beating
from evidence_service.divergence import divergence
from evidence_service.inputs import credibility, given
from evidence_service.models.messages import read_records
from evidence_service.models.records import HEALTHY, Records
from evidence_service.tables.handlers import fill_rate
from indicant_api.evidence.v1 import comparison_pb2 as pb
from service_runtime.budget import Budget

MAX_PAIRED_QUESTIONS = 20
MAX_PAIRED_CELLS = 400
"""The most pairs of answers that two questions may have, to be set against each other."""
YES_NO = ("positive", "negative")


def compare(requests: Iterator[pb.CompareRequest], budget: Budget) -> pb.CompareResponse:
    first = next(requests, pb.CompareRequest())
    level = credibility(given(first, "level"))
    records = read_records(first.design, (request.records for request in itertools.chain([first], requests)), budget)
    alone = {index: _alone(records, index, level) for index in range(len(records.questions))}
    answered = [index for index, question in alone.items() if question.diseased and question.healthy]
    ranked = sorted(alone, key=lambda index: (index not in answered, -alone[index].diagnosability.mean))
    pairs = [
        _pair(records, one, other, budget)
        for one, other in itertools.combinations(ranked[: min(len(answered), MAX_PAIRED_QUESTIONS)], 2)
        if len(records.questions[one].answers) * len(records.questions[other].answers) <= MAX_PAIRED_CELLS
    ]
    reply = pb.CompareResponse(questions=[alone[index] for index in ranked], pairs=pairs, level=level)
    reply.remarks.extend(_remarks(reply, records))
    return reply


def _alone(records: Records, index: int, level: float) -> pb.ComparedQuestion:
    question, counts = records.questions[index], records.tally([index])
    diseased, healthy = counts + 2 * records.prior / len(question.answers)
    moments = divergence(diseased, healthy)
    found = pb.ComparedQuestion(question=question.name, diseased=counts[0].sum(), healthy=counts[1].sum())
    found.diagnosability.mean, found.diagnosability.sd = float(moments.mean), math.sqrt(moments.variance)
    if question.answers == YES_NO:
        fill_rate(found.sensitivity, diseased[0], diseased[1], level)
        fill_rate(found.specificity, healthy[1], healthy[0], level)
    return found


def _pair(records: Records, one: int, other: int, budget: Budget) -> pb.ComparedPair:
    first, second = records.questions[one], records.questions[other]
    shape = 2, len(first.answers) + 1, len(second.answers) + 1
    cells = np.ravel_multi_index((records.states == HEALTHY, records.codes[one], records.codes[other]), shape)
    counts = np.bincount(cells, records.counts, math.prod(shape)).astype(float).reshape(shape)
    greater, *rates = chances_of_beating(counts, records.prior, budget)
    pair = pb.ComparedPair(first=first.name, second=second.name, diagnosability=greater, paired=counts[:, 1:, 1:].sum())
    if first.answers == second.answers == YES_NO:
        pair.sensitivity, pair.specificity = rates
    return pair


def _remarks(reply: pb.CompareResponse, records: Records) -> Iterator[str]:
    if records.skipped:
        yield f"{records.skipped:,.0f} patients with no diagnosis were left out, which can bias every figure here."
    if not records.codes.all():
        yield (
            "Some patients did not answer every question, and each question is judged on those who answered it. "
            "The comparison is fair only if who was asked did not depend on their other answers."
        )
    if unranked := [question.question for question in reply.questions if not question.diseased * question.healthy]:
        yield f"Placed last and not compared, for want of answers from both states: {', '.join(unranked)}."
    if len(reply.pairs) < math.comb(len(reply.questions) - len(unranked), 2):
        yield (
            f"Pairs are given among the {MAX_PAIRED_QUESTIONS} best questions, "
            f"where the two have at most {MAX_PAIRED_CELLS} pairs of answers."
        )
