"""What a user would write: every world as a column, and `scipy.optimize.linprog` for each program.

It is handed a model that is already parsed, and it confirms nothing exactly.
"""

from itertools import combinations, pairwise

import numpy as np
from scipy.optimize import linprog

from coherence_service.language.formulas import all_of, truth
from coherence_service.language.statements import Assessment, Constraint, Exchangeability

TOLERANCE = 1e-9


class Textbook:
    def __init__(self, model):
        self.model = model
        worlds = np.indices([len(variable.values) for variable in model.variables]).reshape(len(model.variables), -1)
        self.list_worlds(worlds)
        rules = [statement.formula for statement in model.statements if isinstance(statement, Constraint)]
        self.list_worlds(worlds[:, self.truth(all_of(*rules))])
        self.groups = [group for statement in model.statements for group in self.groups_of(statement)]

    def list_worlds(self, worlds):
        self.values = dict(zip(self.model.variables, worlds, strict=True))
        self.everywhere = np.ones(worlds.shape[1], bool)

    def answer(self, tightness=True):
        """The verdict and the bounds of each query."""
        if self.left_over(~self.everywhere):
            return "incoherent", []
        verdict = "consistent" if not tightness else "coherent" if self.is_tight() else "loose"
        return verdict, [self.bounds(query.term) for query in self.model.queries]

    def is_tight(self):
        ranges = [each for each in self.model.statements if isinstance(each, Assessment) and each.lower != each.upper]
        return all(
            limit is None or abs(limit - bound) < TOLERANCE
            for each in ranges
            for limit, bound in zip((each.lower, each.upper), self.bounds(each.term), strict=True)
        )

    def bounds(self, term):
        given = self.truth(term.condition)
        rows = [row for _, rows in self.left_over(given) for row in rows]
        target = 1.0 * (self.truth(term.event) & given)
        limits = {"A_ub": -np.array(rows), "b_ub": np.zeros(len(rows))} if rows else {}
        return tuple(sign * linprog(sign * target, A_eq=[1.0 * given], b_eq=[1], **limits).fun for sign in (1, -1))

    def left_over(self, null):
        """One program a layer finds every condition that can have mass while `null` has none."""
        groups = self.groups
        while groups and not null.all():
            rows = np.array([row[~null] for _, rows in groups for row in rows])
            conditions = np.array([condition[~null] for condition, _ in groups], float)
            count, width = conditions.shape
            matrix = np.block([[-rows, np.zeros((len(rows), count))], [-conditions, np.eye(count)]])
            costs, limits = np.r_[np.zeros(width), -np.ones(count)], [(0, None)] * width + [(0, 1)] * count
            reached = linprog(costs, matrix, np.zeros(len(matrix)), bounds=limits).x[width:] > 0.5
            if not reached.any():
                break
            groups = [group for group, done in zip(groups, reached, strict=True) if not done]
        return groups

    def groups_of(self, statement):
        if isinstance(statement, Assessment):
            given, event = self.truth(statement.term.condition), self.truth(statement.term.event)
            limits = [(1, statement.lower), (-1, statement.upper)]
            yield given, [sign * given * (event - float(limit)) for sign, limit in limits if limit is not None]
        if isinstance(statement, Exchangeability):
            given, events = self.truth(statement.condition), statement.events
            for count in range(1, len(events)):
                patterns = [
                    1.0 * given * np.all([self.truth(event) == (event in true) for event in events], axis=0)
                    for true in combinations(events, count)
                ]
                yield sum(patterns) > 0, [one - other for one, other in pairwise([*patterns, patterns[0]])]

    def truth(self, formula):
        return truth(formula, lambda literal: self.values[literal.variable] == literal.value, self.everywhere)
