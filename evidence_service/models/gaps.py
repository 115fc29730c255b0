"""The chance of a pattern that skips questions of a tree: a sum of products of Dirichlet shares.

Its first three moments are exact, and a beta law is matched to two of them. That law is exact where no records were
lost on the way down the tree. Elsewhere, if few patients had the pattern or the third moment is off, the logarithm's
mean, variance and skewness are found by quadrature, and a beta law is moved and stretched to agree with them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Codes, Flags, Indices
from evidence_service.models.rules import Rule, log_beta, log_mixture, log_product
from evidence_service.models.weighing import SIGNS
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

TOLERANCE = 0.004
"""The likely error, in the mean or SD of one state's logarithm, above which the matched beta law is not trusted."""
FEW_PATIENTS = 3
POINTS, FINE_POINTS, SMALL_TREE = 12, 28, 36
"""Of a quadrature rule. A sum costs their cube, so the finer rule is for trees of few patterns."""
SUMS_AT_ONCE = 32
SHAPES = np.geomspace(1 / 16, 64, 61)
"""The multiples of the matched parameters among which the skewness chooses."""

CERTAIN, IMPOSSIBLE = -1, -2
"""In place of a sum's number: no answers are left to match, or the patient gave another."""


class Summed(NamedTuple):
    log_ratio: Floats
    mean: Floats
    law: WeightLaw
    seen: Flags
    """By state: whether any record has the pattern."""


class _Sums(NamedTuple):
    """The distinct sums that start at one level: each is the chance of some later answers, given a context."""

    contexts: Indices
    below: Indices
    """For each sum and answer, the sum of the next level that it multiplies."""


class _Matched(NamedTuple):
    a: Floats
    b: Floats
    doubtful: Flags


def sum_over_gaps(levels: Sequence[Floats], counts: Sequence[Floats], codes: Codes, budget: Budget) -> Summed:
    """The weights of patterns that each hold at least one answer."""
    sums, tops = _unfold(levels, codes, budget)
    states = [_sum_state([level[state] for level in levels], sums, budget) for state in range(2)]
    log_chance, mean, a, b, stretch = np.stack(states, axis=-1)[:, tops]
    seen: Flags = np.zeros((2, 0), bool)
    for level, (contexts, below) in zip(counts[::-1], sums[::-1], strict=True):
        seen = (level[:, contexts] * _with_ends(seen)[:, below]).sum(axis=-1) > 0
    return Summed(log_chance @ SIGNS, mean @ SIGNS, WeightLaw(a, b, stretch * SIGNS), seen[:, tops])


def _unfold(levels: Sequence[Floats], codes: Codes, budget: Budget) -> tuple[list[_Sums], Indices]:
    """The sums that the patterns need, each once, and which of the first level is each pattern's."""
    left = np.zeros(codes.shape[1], np.int64)  # the answers still to match, as digits: the next is the lowest
    for level, column in zip(levels[::-1], codes[::-1], strict=True):
        left = left * (level.shape[-1] + 1) + column
    keys, tops = np.unique_inverse(left)
    sums = []
    for level in levels:
        budget.check()
        _, width, size = level.shape
        left, contexts = np.divmod(keys, width)
        left, code = np.divmod(left[:, None], size + 1)
        matches = (code == 0) | (code == np.arange(size) + 1)
        goes_on = matches & (left > 0)
        below = np.where(matches, CERTAIN, IMPOSSIBLE)
        keys, below[goes_on] = np.unique_inverse(((left * width + contexts[:, None]) * size + np.arange(size))[goes_on])
        sums.append(_Sums(contexts, below))
    return sums, tops


def _with_ends(values: Floats | Flags) -> Floats:
    """Appends the values of IMPOSSIBLE and CERTAIN to each row."""
    return np.concatenate([values, np.tile([0.0, 1.0], (len(values), 1))], axis=1)


def _sum_state(levels: Sequence[Floats], sums: Sequence[_Sums], budget: Budget) -> Floats:
    """For each sum of the first level: the logarithm of its mean, the mean of its logarithm, and that one's law."""
    matched: list[_Matched] = []
    moments, intact = np.zeros((3, 0)), np.zeros(0)
    for level, (contexts, below) in zip(levels[::-1], sums[::-1], strict=True):
        parameters = level[contexts]
        patients, kept = parameters.sum(axis=-1), _with_ends(intact[None])[0, below]
        exact = ((below < 0) | (kept > parameters * (1 - 1e-12))).all(axis=-1)  # no records are lost below
        moments, intact = _moments(parameters, _with_ends(moments)[:, below]), patients * exact
        matched.insert(0, _match(moments, patients, exact))
    a, b, doubtful = matched[0]
    laws = np.array([np.log(a / (a + b)), digamma(a) - digamma(a + b), a, b, np.ones_like(a)])
    if doubtful.any():
        size = FINE_POINTS if levels[-1].size <= SMALL_TREE else POINTS
        rule = _rules(levels, sums, matched, np.flatnonzero(doubtful), size, budget)
        laws[1:, doubtful] = rule.mean(), *_reshaped(a[doubtful], b[doubtful], rule)
    return laws


def _reshaped(a: Floats, b: Floats, rule: Rule) -> tuple[Floats, Floats, Floats]:
    """Beta parameters in the same ratio and a stretch, under which the logarithm has the rule's variance and skew."""
    shapes = WeightLaw(np.outer(SHAPES, a)[..., None], np.outer(SHAPES, b)[..., None], np.ones(1))
    stretch = np.sqrt(rule.central_moment(2) / np.maximum(shapes.cumulant(2), 1e-300))
    best = np.abs(shapes.cumulant(3) * stretch**3 - rule.central_moment(3)).argmin(axis=0)
    return a * SHAPES[best], b * SHAPES[best], stretch[best, np.arange(len(best))]


def _moments(parameters: Floats, below: Floats) -> Floats:
    """Three moments of sum p S. With p as gamma variables over their total, the terms' cumulants add."""
    first, second, third = _rising(parameters) * below
    mean, variance = first.sum(axis=-1), (second - first**2).sum(axis=-1)
    skew = (third - first * (3 * second - 2 * first**2)).sum(axis=-1)
    raw = np.array([mean, variance + mean**2, skew + mean * (3 * variance + mean**2)])
    return np.asarray(raw / _rising(parameters.sum(axis=-1)))


def _rising(values: Floats) -> Floats:
    return np.array([values, values * (values + 1), values * (values + 1) * (values + 2)])


def _match(moments: Floats, patients: Floats, exact: Flags) -> _Matched:
    """A sum cannot be better known than from all the `patients` at its top; saying so absorbs rounding."""
    mean, second, third = moments
    rest = np.maximum(1 - mean, 1e-15)
    total = np.maximum(mean * rest / np.maximum(second - mean**2, mean * rest / (patients + 1)) - 1, 1e-12)
    a, b = mean * total, rest * total
    mismatch = np.abs(third * _rising(total)[2] / _rising(a)[2] - 1)
    sd = np.sqrt(rest / mean / (total + 1)) + 1e-6
    return _Matched(a, b, ~exact & ((a < FEW_PATIENTS) | (mismatch * (0.5 / sd + 5) > TOLERANCE)))


def _rules(
    levels: Sequence[Floats],
    sums: Sequence[_Sums],
    matched: Sequence[_Matched],
    wanted: Indices,
    size: int,
    budget: Budget,
) -> Rule:
    """Quadrature rules for the logarithms of some sums of the first of these levels."""
    a, b, doubtful = matched[0].a[wanted], matched[0].b[wanted], matched[0].doubtful[wanted]
    rules = Rule.empty(len(wanted), size)
    if (trusted := np.flatnonzero(~doubtful)).size:
        rules.put(trusted, log_beta(a[trusted], b[trusted], size))
    if not doubtful.any():
        return rules
    parameters, below = levels[0][sums[0].contexts[wanted]], sums[0].below[wanted]
    needed = np.unique(below[doubtful][below[doubtful] >= 0])
    later = _rules(levels[1:], sums[1:], matched[1:], needed, size, budget)  # a sum of the last level is never doubtful
    skipped = (below != IMPOSSIBLE).all(axis=-1)
    for combine, chosen in ((_skip, doubtful & skipped), (_follow, doubtful & ~skipped)):
        for start in range(0, chosen.sum(), SUMS_AT_ONCE):
            rows = np.flatnonzero(chosen)[start : start + SUMS_AT_ONCE]
            places = np.where(below[rows] >= 0, np.searchsorted(needed, below[rows]), IMPOSSIBLE)
            rules.put(rows, combine(parameters[rows], later, places, budget))
    return rules


def _follow(parameters: Floats, later: Rule, below: Indices, budget: Budget) -> Rule:
    budget.check()
    given = below >= 0
    share = log_beta(parameters[given], (parameters * ~given).sum(axis=-1), later.size)
    return log_product(share, later.take(below[given]))


def _skip(parameters: Floats, later: Rule, below: Indices, budget: Budget) -> Rule:
    """Breaks the Dirichlet shares off one at a time, each a beta variable."""
    rule = later.take(below[:, 0])
    for answer in range(1, below.shape[1]):
        budget.check()
        rule = log_mixture(
            parameters[:, answer], parameters[:, :answer].sum(axis=-1), later.take(below[:, answer]), rule
        )
    return rule
