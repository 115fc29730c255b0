"""The direct bilinear model of a text, solved by SCIP: one unknown for each world, and no zero layers.

It is right only when no condition can be null, and shares nothing with the search but the parser.
"""

from itertools import combinations, product

from pyscipopt import Model, quicksum

from coherence_service.language.formulas import TRUE, all_of, holds
from coherence_service.language.statements import Assessment, Comparison, Constraint, Exchangeability


def scip_bound(model, term, side, *, gap=1e-6, seconds=20):
    """The outer and the inner bound, or None if it finds no solution."""
    program = Bilinear(model)
    scip = program.scip
    scip.setParams({"limits/absgap": gap, "limits/time": seconds, "numerics/feastol": min(1e-6, gap / 100)})
    scip.setObjective(program.probability(term.event, term.condition), "minimize" if side == "lower" else "maximize")
    scip.optimize()
    return (scip.getDualbound(), scip.getPrimalbound()) if scip.getNSols() else None


class Bilinear:
    def __init__(self, model):
        self.scip = Model()
        self.scip.hideOutput()
        logic = all_of(*(each.formula for each in model.statements if isinstance(each, Constraint)))
        worlds = product(*(range(len(variable.values)) for variable in model.variables))
        worlds = [dict(zip(model.variables, world, strict=True)) for world in worlds]
        self.worlds = [(world, self.scip.addVar(ub=1)) for world in worlds if holds(logic, world)]
        self.probabilities, self.stated = {}, {}
        self.scip.addCons(self.mass(TRUE) == 1)
        for statement in model.statements:
            if not isinstance(statement, Constraint):
                for constraint in self.constraints(statement):
                    self.scip.addCons(constraint)

    def mass(self, *formulas):
        return quicksum(mass for world, mass in self.worlds if all(holds(formula, world) for formula in formulas))

    def probability(self, event, condition):
        if (event, condition) not in self.probabilities:
            lower, upper = self.stated.get((event, condition), (0, 1))
            self.probabilities[event, condition] = unknown = self.scip.addVar(lb=lower, ub=upper)
            self.scip.addCons(self.mass(event, condition) == unknown * self.mass(condition))
        return self.probabilities[event, condition]

    def constraints(self, statement):
        if isinstance(statement, Assessment):
            part, whole = self.mass(statement.term.event, statement.term.condition), self.mass(statement.term.condition)
            lower, upper = float(statement.lower or 0), float(1 if statement.upper is None else statement.upper)
            self.stated[statement.term.event, statement.term.condition] = lower, upper
            yield from (part >= lower * whole, part <= upper * whole)
        elif isinstance(statement, Comparison):
            p, q = (self.probability(term.event, term.condition) for term in (statement.left, statement.right))
            k = float(statement.factor)
            excess = p * (1 - q) - k * q * (1 - p) if statement.odds else p - k * q
            yield {">=": excess >= 0, "<=": excess <= 0, "=": excess == 0}[statement.relation]
        elif isinstance(statement, Exchangeability):
            for size in range(1, len(statement.events)):
                first, *others = (self.mass(statement.condition, *s) for s in combinations(statement.events, size))
                yield from (other == first for other in others)
        else:
            for size in range(2, len(statement.events) + 1):
                for *earlier, last in combinations(statement.events, size):
                    margin = self.probability(last, statement.condition)
                    before = self.mass(statement.condition, *earlier)
                    yield self.mass(statement.condition, *earlier, last) == margin * before
