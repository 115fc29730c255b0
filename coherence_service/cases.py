"""A model's text made ready for questions, and kept, since callers send the same text again and again."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from coherence_service.agreeing import AgreeingClass
from coherence_service.language.formulas import TRUE, Formula
from coherence_service.language.parser import parse_model
from coherence_service.language.statements import Assessment, Comparison, Constraint, Query, Statement
from coherence_service.linear.layers import Agreement, Refutation
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, Violation

KEPT_MODELS = 16
KEPT_SIZE = 2_000_000
IMPOSSIBLE = "expected a condition that can be true, but the model's logic makes this one impossible"


class Case:
    """A parsed model without the statements of some kinds."""

    def __init__(self, text: str, without: frozenset[type], budget: Budget) -> None:
        self.key = (text, without)
        self.model = parse_model(text, budget)
        self.statements = [statement for statement in self.model.statements if type(statement) not in without]
        self.agreeing = AgreeingClass(self.statements)
        self._outcome: Agreement | Refutation | None = None

    @property
    def size(self) -> int:
        """Its characters and coefficients, which each take about as much memory."""
        return len(self.key[0]) + self.agreeing.engine.effort.entries

    def check(self, budget: Budget) -> Agreement | Refutation:
        if self._outcome is None:
            self._refuse_impossible_conditions(budget)
            self._outcome = self.agreeing.check(budget)
        return self._outcome

    def rules_out(self, condition: Formula, budget: Budget) -> bool:
        """Logic that allows no atom at all is a conflict, and no fault of any one condition."""
        engine = self.agreeing.engine
        return condition != TRUE and not engine.possible(condition, budget) and engine.possible(TRUE, budget)

    def _refuse_impossible_conditions(self, budget: Budget) -> None:
        lines: list[Statement | Query] = [*self.model.statements, *self.model.queries]
        places = [(line.source.line, column, condition) for line in lines for column, condition in _conditions(line)]
        impossible = {condition for condition in {place[2] for place in places} if self.rules_out(condition, budget)}
        faults = sorted({(line, column) for line, column, condition in places if condition in impossible})
        refuse([Violation(f"line {line}, column {column}", IMPOSSIBLE) for line, column in faults])


def refuse(violations: list[Violation]) -> None:
    if violations:
        raise InvalidInput(*violations[0], *violations[1:])


def _conditions(line: Statement | Query) -> Iterator[tuple[int, Formula]]:
    if isinstance(line, Assessment | Query):
        yield line.term.column, line.term.condition
    elif isinstance(line, Comparison):
        yield from ((term.column, term.condition) for term in (line.left, line.right))
    elif not isinstance(line, Constraint):
        yield 1, line.condition


_idle: deque[Case] = deque(maxlen=KEPT_MODELS)
_lock = threading.Lock()


@contextmanager
def borrowed(text: str, budget: Budget, without: frozenset[type] = frozenset()) -> Iterator[Case]:
    """A kept case or a new one, for this thread alone. So no call ever waits for another's search."""
    with _lock:
        if case := next((kept for kept in reversed(_idle) if kept.key == (text, without)), None):
            _idle.remove(case)
    case = case or Case(text, without, budget)
    yield case
    with _lock:
        _idle.append(case)
        while len(_idle) > 1 and sum(kept.size for kept in _idle) > KEPT_SIZE:
            _idle.popleft()
