"""The full tree of Pereira and Pericchi (1990, section 4): each question is conditioned on all the earlier ones."""

import math
from functools import cached_property

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence, divergence
from evidence_service.models import weighing
from evidence_service.models.gaps import sum_over_gaps
from evidence_service.models.model import Contrast, with_prior
from evidence_service.models.patterns import Codes, Flags, Indices, cell_numbers, distinct
from evidence_service.models.weighing import COLUMNS, LOG_RATIO, MEAN, SIGNS, VARIANCE, Posterior
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

REMEMBERED_PATTERNS = 1 << 18
"""A tree with no more patterns than this, "not answered" included, works each one out only once."""
PATTERNS_AT_ONCE = 4096
WEIGHT, GAP_LAW = range(2)
"""The two rows that are worked out for a pattern: its columns and, if it has a gap, the six numbers of its law."""


class Tree:
    """A `Weigher`. Each level is an array by state, context and answer; a cell's number is a context of the next."""

    def __init__(self, contrast: Contrast, prior: float) -> None:
        self.order = tuple(factor.question for factor in contrast.factors)
        self.sizes = [factor.margin.shape[1] for factor in contrast.factors]
        self.counts = [
            (factor.contexts[0].counts if factor.contexts else factor.margin).reshape(2, -1, size)
            for factor, size in zip(contrast.factors, self.sizes, strict=True)
        ]
        self.levels = [with_prior(counts, prior) for counts in self.counts]
        patterns = math.prod(size + 1 for size in self.sizes)
        self._known = np.zeros(patterns if patterns <= REMEMBERED_PATTERNS else 0, bool)
        self._rows = np.empty((2, len(self._known), COLUMNS))

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        return self._worked_out(WEIGHT, codes[list(self.order)], budget)

    def _worked_out(self, row: int, codes: Codes, budget: Budget) -> Floats:
        if not len(self._known):
            rows, places = self._weigh_anew(codes, budget)
            return np.take(rows[row], places, axis=0)
        cells = cell_numbers(codes, [size + 1 for size in self.sizes]).astype(np.intp)
        if (new := ~self._known.take(cells)).any():
            rows, places = self._weigh_anew(codes.compress(new, axis=1), budget)
            distinct_cells = np.empty(rows.shape[1], np.intp)
            distinct_cells[places] = cells[new]
            self._rows[:, distinct_cells] = rows
            self._known[distinct_cells] = True  # only now, so that another thread never reads an unwritten row
        return np.take(self._rows[row], cells, axis=0)

    def _weigh_anew(self, codes: Codes, budget: Budget) -> tuple[Floats, Indices]:
        """The rows of the distinct patterns, and each patient's place among them."""
        patterns, places = distinct(codes)
        rows = np.empty((2, patterns.shape[1], COLUMNS))
        for start in range(0, patterns.shape[1], PATTERNS_AT_ONCE):
            budget.check()
            part = slice(start, start + PATTERNS_AT_ONCE)
            rows[:, part] = self._weigh_distinct(patterns[:, part], budget)
        return rows, places

    def _weigh_distinct(self, codes: Codes, budget: Budget) -> Floats:
        """Follows each pattern down to its first unanswered question, and sums the tree if it goes on after that.

        A pattern that no patient in a state had may not speak for that state. Where those patients were merely never
        asked the next question, the answers before it keep their say.
        """
        columns, laws = found = np.zeros((2, codes.shape[1], COLUMNS))
        ceilings, vouched_variance = np.full((2, len(columns)), np.inf), np.zeros(len(columns))
        for depth, (rows, contexts, answers) in enumerate(self._paths(codes)):
            counts = self.counts[depth]
            states, places = np.nonzero((counts[:, contexts, answers] == 0) & np.isinf(ceilings[:, rows]))
            never_asked, unseen = ~counts[states, contexts[places]].any(axis=-1), rows[places]
            ceilings[states, unseen] = never_asked * SIGNS[states] * columns[unseen, LOG_RATIO]
            vouched_variance[unseen] = never_asked * columns[unseen, VARIANCE]
            columns[rows] += self._steps[depth][contexts, answers]
        if (gaps := _has_gap(codes)).any():
            summed = sum_over_gaps(self.levels, self.counts, codes.compress(gaps, axis=1), budget)
            columns[gaps] = weighing.columns_of(summed.law, summed.log_ratio)
            columns[gaps, MEAN], laws[gaps] = summed.mean, np.hstack(summed.law)
            ceilings[:, gaps] = np.where(~summed.seen & np.isinf(ceilings[:, gaps]), 0, ceilings[:, gaps])
        at_odds = ceilings.sum(axis=0) < 0
        weighing.guard(columns, np.where(at_odds, 0, ceilings), vouched_variance)
        return found

    @cached_property
    def _steps(self) -> list[Floats]:
        return [
            weighing.columns_of(law, weighing.log_ratios(level))
            for law, level in zip(self._laws, self.levels, strict=True)
        ]

    @cached_property
    def _laws(self) -> list[WeightLaw]:
        return [weighing.dirichlet_law(level) for level in self.levels]

    def _paths(self, codes: Codes) -> list[tuple[Indices, Indices, Indices]]:
        """For each level, the patients who have answered every question down to it, with their context and answer."""
        steps: list[tuple[Indices, Indices, Indices]] = []
        rows, contexts = np.arange(codes.shape[1]), np.zeros(codes.shape[1], np.intp)
        for column, size in zip(codes, self.sizes, strict=True):
            answered = column[rows] > 0
            rows, contexts = rows[answered], contexts[answered]
            steps.append((rows, contexts, column[rows] - 1))
            contexts = contexts * size + steps[-1][2]
        return steps

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        """Two terms for each run of levels that lose no records: Beta(a, b) Beta(c, a - c) is Beta(c, a + b - c)."""
        codes = codes[list(self.order)]
        shape = (codes.shape[1], self._runs[-1] + 1, 2)
        a, b, scale = np.ones(shape), np.zeros(shape), np.zeros(shape)
        for run, step, (rows, contexts, answers) in zip(self._runs, self._laws, self._paths(codes), strict=True):
            a[rows, run], scale[rows, run] = step.a[contexts, answers], SIGNS
            b[rows, run] += step.b[contexts, answers]
        if (gaps := _has_gap(codes)).any():
            scale[gaps] = 0
            laws = self._worked_out(GAP_LAW, codes.compress(gaps, axis=1), budget)
            a[gaps, 0], b[gaps, 0], scale[gaps, 0] = laws.reshape(-1, 3, 2).swapaxes(0, 1)
        return WeightLaw(*(part.reshape(len(a), -1) for part in (a, np.where(scale, b, 1), scale)))

    @cached_property
    def _runs(self) -> list[int]:
        answered = [counts.sum() for counts in self.counts]
        return [int(run) for run in np.cumsum(np.diff(answered, prepend=answered[0]) != 0)]

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        return tuple(earlier for earlier in self.order[: self.order.index(question)] if answers[earlier])

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        answered = [question for question in self.order if answers[question]]
        so_far = np.zeros((len(answers), len(answered) + 1), np.uint8)
        so_far[answered] = np.triu(np.broadcast_to(answers[answered, None], so_far[answered].shape), 1)
        steps = zip(answered, so_far.T, np.diff(self.weigh(so_far, budget)[:, MEAN]), strict=False)
        return [
            weighing.answer_posterior(self._conditional(earlier, question), answers[question], level).moved_to(mean)
            for question, earlier, mean in steps
        ]

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        parameters = self._conditional(answers, question)
        return weighing.chances(parameters), float(divergence(*parameters).mean)

    def _conditional(self, answers: Codes, question: int) -> Floats:
        """Dirichlet parameters of a question given other answers: its exact chances, times the patients behind them."""
        codes, place = answers[list(self.order)].tolist(), self.order.index(question)
        depth = max(level for level, code in enumerate(codes) if code or level == place)
        matching = [slice(code - 1, code) if code else slice(None) for code in codes[: depth + 1]]
        others = tuple(level + 2 for level in range(depth + 1) if level != place)
        chance, patients = self._joint[depth][:, :, *matching].sum(axis=others)
        return np.asarray(weighing.chances(chance) * patients.sum(axis=-1, keepdims=True))

    @cached_property
    def _joint(self) -> list[Floats]:
        """For each level, the predictive chance of reaching each cell and its parameter, with an axis a question."""
        joint, reach = [], np.ones((2, 1))
        for depth, level in enumerate(self.levels):
            reach = reach.reshape(2, -1, 1) * weighing.chances(level)
            joint.append(np.array([reach, level]).reshape(2, 2, *self.sizes[: depth + 1]))
        return joint

    def divergence(self) -> Divergence:
        below = None
        for depth in reversed(range(len(self.sizes))):
            diseased, healthy = self.levels[depth].reshape(2, *self.sizes[: depth + 1])
            below = divergence(diseased, healthy, below)
        assert below is not None
        return below


def _has_gap(codes: Codes) -> Flags:
    """Whether an answer follows an unanswered question."""
    return np.asarray(((codes[:-1] == 0) & (codes[1:] > 0)).any(axis=0))
