"""The calls on tables: Weigh, WeighTables and Trace."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, expit, logit

from evidence_service.arrays import Floats
from evidence_service.inputs import credibility, given, prior_patients
from evidence_service.tables import ratios
from evidence_service.tables.joint import MESH_SIDE, REGION_LEVELS, credible_regions, joint_mode
from evidence_service.tables.plain import plain_estimates
from evidence_service.tables.predictive import PredictiveValues
from evidence_service.tables.table import CELLS, Table
from indicant_api.evidence.v1 import tables_pb2 as pb
from indicant_api.evidence.v1.quantities_pb2 import Posterior
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded

MAX_TABLES = 20_000
EXACT_BLOCK, QUICK_BLOCK = 1_000, 5_000
"""The tables that are weighed between looks at the budget."""
SUMMARY = ("mean", "sd", "lower", "upper")


def weigh(request: pb.WeighRequest, budget: Budget) -> pb.WeighResponse:
    table, level, prevalence = _table(request), credibility(given(request, "level")), given(request, "prevalence")
    values = None if prevalence is None else PredictiveValues(table, prevalence)
    reply = pb.WeighResponse(level=level, remarks=_remarks(request))
    law, moments = table.weights(), table.divergence()
    limits = law.interval(level)
    weights = np.array([law.cumulant(1), np.sqrt(law.cumulant(2)), *limits]).T.tolist()
    (tp, fn), (fp, tn) = table.posterior.tolist()
    for answer, weight, diseased, healthy in [
        (reply.positive, weights[0], [tp, fn], [fp, tn]),
        (reply.negative, weights[1], [fn, tp], [tn, fp]),
    ]:
        _fill(answer.weight, *weight)
        _fill_ratio(answer.likelihood_ratio, diseased, healthy, weight[2], weight[3])
        _fill_ratio(answer.inverse_likelihood_ratio, healthy, diseased, -weight[3], -weight[2])
    _fill(reply.diagnosability, moments.mean, math.sqrt(moments.variance))
    _fill(reply.alpha, moments.alpha, math.sqrt(moments.alpha_variance))
    _fill(reply.alpha_prime, moments.alpha_prime, math.sqrt(moments.alpha_prime_variance))

    fill_rate(reply.sensitivity, tp, fn, level)
    fill_rate(reply.specificity, tn, fp, level)
    odds_ratio = ratios.odds(tp, fn).times(ratios.odds(tn, fp))
    _fill(reply.odds_ratio, odds_ratio.mean, odds_ratio.sd)
    plain = plain_estimates(request.tp, request.fn, request.fp, request.tn, level, prevalence)
    for name, estimate in plain.items():
        if estimate:
            getattr(reply.plain, name).MergeFrom(pb.PlainEstimate(**estimate._asdict()))
    reply.plain.SetInParent()

    if values:
        reply.positive.probability, reply.negative.probability = _after(_predictive_weights(request, table), prevalence)
        summaries = np.array([*values.moments(), *values.interval(*limits)]).T.tolist()
        for value, summary in zip((reply.ppv, reply.npv), summaries, strict=True):
            _fill(value, *summary)
        if request.modes:
            _fill_modes(reply, values, joint_mode(table.posterior, prevalence))
    return reply


def weigh_tables(request: pb.WeighTablesRequest, budget: Budget) -> pb.WeighTablesResponse:
    tables, level = Table.of(_columns(request), _prior(request)), credibility(given(request, "level"))
    reply = pb.WeighTablesResponse(level=level)
    size = QUICK_BLOCK if request.skip_intervals and not request.HasField("prevalence") else EXACT_BLOCK
    for start in range(0, len(tables.counts) or 1, size):
        budget.check()
        table = Table(*(part[start : start + size] for part in tables))
        law, moments = table.weights(), table.divergence()
        limits = () if request.skip_intervals else law.interval(level)
        weights = [law.cumulant(1), np.sqrt(law.cumulant(2)), *limits]
        _extend_both(reply.positive_weight, reply.negative_weight, weights)
        _extend(reply.diagnosability, [moments.mean, np.sqrt(moments.variance)])
        if request.HasField("prevalence"):
            values = PredictiveValues(table, request.prevalence)
            _extend_both(reply.ppv, reply.npv, [*values.moments(), *(values.interval(*limits) if limits else ())])
    return reply


def trace(request: pb.TraceRequest, budget: Budget) -> pb.TraceResponse:
    asked, reply = request.table, pb.TraceResponse()
    table, before = _table(asked), (1 - np.cos(np.linspace(0, np.pi, 161))) / 2
    weights = np.array(
        [_predictive_weights(asked, table), *table.weights().interval(credibility(given(asked, "level")))]
    )
    for curve, (predictive, lower, upper) in zip((reply.positive, reply.negative), weights.T, strict=True):
        curve.before.extend(before)
        curve.probability.extend(_after(predictive, before))
        curve.lower.extend(_after(min(lower, predictive), before))
        curve.upper.extend(_after(max(upper, predictive), before))
    if asked.HasField("prevalence"):
        points, densities = PredictiveValues(table, asked.prevalence).densities()
        for density, x, y in zip((reply.ppv, reply.npv), points.T, densities.T, strict=True):
            density.CopyFrom(pb.Curve(x=x, y=y))
        mesh, edges = credible_regions(table.posterior, asked.prevalence)
        regions = [pb.CredibleRegion(level=at, log_density=edge) for at, edge in zip(REGION_LEVELS, edges, strict=True)]
        ppv, npv, log_density = (part.ravel().tolist() for part in mesh)
        reply.joint.CopyFrom(
            pb.JointDensity(side=MESH_SIDE, ppv=ppv, npv=npv, log_density=log_density, regions=regions)
        )
    return reply


def _table(request: pb.WeighRequest) -> Table:
    for cell in CELLS:
        if given(request, cell) is None:
            raise InvalidInput(cell, "is missing: a table needs all of tp, fn, fp and tn")
    return Table.of([request.tp, request.fn, request.fp, request.tn], _prior(request))


def _columns(request: pb.WeighTablesRequest) -> list[Floats]:
    columns = request.tp, request.fn, request.fp, request.tn
    if len(request.tp) > 8 * MAX_TABLES:
        raise LimitExceeded(f"one call weighs at most {MAX_TABLES:,} tables, but this one has {len(request.tp) // 8:,}")
    for cell, column in zip(CELLS, columns, strict=True):
        if len(column) % 8 or len(column) != len(request.tp):
            raise InvalidInput(cell, "must hold one double of 8 bytes for each table, like the other columns")
    return [np.frombuffer(column, "<f8") for column in columns]


def _prior(request: pb.WeighRequest | pb.WeighTablesRequest) -> list[float]:
    """The imagined patients in each of `CELLS`."""

    def right_and_wrong(field: str) -> list[float]:
        if expert := given(request, field):
            return [prior_patients(expert.right, f"{field}.right"), prior_patients(expert.wrong, f"{field}.wrong")]
        return [default, default]

    default = prior_patients(given(request, "prior"))
    return right_and_wrong("sensitivity_prior") + right_and_wrong("specificity_prior")[::-1]


def _unseen(request: pb.WeighRequest) -> list[list[bool]]:
    """By state and answer: whether neither a patient nor an expert speaks for that answer in that state."""
    diseased, healthy = (not request.HasField(field) for field in ("sensitivity_prior", "specificity_prior"))
    return [
        [diseased and not request.tp, diseased and not request.fn],
        [healthy and not request.fp, healthy and not request.tn],
    ]


def _predictive_weights(request: pb.WeighRequest, table: Table) -> list[float]:
    """The logarithm of each answer's predictive ratio. An answer unseen in a state cannot count in its favour."""
    (diseased, healthy), unseen = table.posterior.tolist(), _unseen(request)
    weights = [
        math.log(one * sum(healthy) / (other * sum(diseased))) for one, other in zip(diseased, healthy, strict=True)
    ]
    return [0 if unseen[weight < 0][answer] else weight for answer, weight in enumerate(weights)]


def _after(weight: float | list[float], before: Floats) -> Floats:
    return np.asarray(expit(logit(before) + weight))


def _remarks(request: pb.WeighRequest) -> Iterator[str]:
    totals = request.tp + request.fn, request.fp + request.tn
    for state, unseen, total in zip(("diseased", "healthy"), _unseen(request), totals, strict=True):
        if not total:
            yield f"The table has no {state} patients, so all that is said of them comes from the prior."
        elif any(unseen):
            yield (
                f"No {state} patient had a {'positive' if unseen[0] else 'negative'} answer, so its weight leans on "
                f"the prior, and for one patient it is never taken as a sign of being {state}."
            )


def _fill(message: Posterior | pb.PredictiveValue, *values: Any) -> None:
    """Set the mean, SD and limits in turn. Those that are infinite do not exist, and stay unset."""
    message.SetInParent()
    for field, value in zip(SUMMARY, map(float, values), strict=False):
        if value < math.inf:
            setattr(message, field, value)


def fill_rate(message: Posterior, right: float, wrong: float, level: float) -> None:
    rate, tail = ratios.rate(right, wrong), (1 - level) / 2
    _fill(message, rate.mean, rate.sd, betaincinv(right, wrong, tail), betainccinv(right, wrong, tail))


def _fill_ratio(message: Posterior, above: list[float], below: list[float], *log_limits: float) -> None:
    ratio = ratios.rate(*above).times(ratios.inverse_rate(*below))
    _fill(message, ratio.mean, ratio.sd, *(math.exp(limit) if limit < 709 else math.inf for limit in log_limits))


def _fill_modes(reply: pb.WeighResponse, values: PredictiveValues, peak: tuple[float, float] | None) -> None:
    for value, mode, *limits in zip((reply.ppv, reply.npv), values.modes(), *values.shortest(reply.level), strict=True):
        value.shortest.lower, value.shortest.upper = limits
        if mode is not None:
            value.mode = mode
    if peak:
        reply.joint_mode.ppv, reply.joint_mode.npv = peak


def _extend(columns: pb.PosteriorColumns, values: list[Floats]) -> None:
    for field, column in zip(SUMMARY, values, strict=False):
        setattr(columns, field, getattr(columns, field) + column.astype("<f8").tobytes())


def _extend_both(first: pb.PosteriorColumns, second: pb.PosteriorColumns, values: list[Floats]) -> None:
    _extend(first, [pairs[:, 0] for pairs in values])
    _extend(second, [pairs[:, 1] for pairs in values])
