"""Exact verdicts and bounds for small linear models. It shares no code with the service.

Formulas are tuples: `("event", name)`, `("is", name, value)`, `("true",)`, `("not", f)`, `("and", f, g, ...)`,
`("or", ...)`, `("->", f, g)`, `("<->", f, g)`, and `("atleast", k, f, ...)` with `atmost` and `exactly`.
A world maps names to values.
"""

import itertools
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

TRUE = ("true",)
FALSE = ("not", TRUE)


def holds(formula, world):
    match formula:
        case ("true",):
            return True
        case ("event", name):
            return world[name]
        case ("is", name, value):
            return world[name] == value
        case ("not", part):
            return not holds(part, world)
        case ("and", *parts):
            return all(holds(part, world) for part in parts)
        case ("or", *parts):
            return any(holds(part, world) for part in parts)
        case ("->", first, second):
            return holds(second, world) or not holds(first, world)
        case ("<->", first, second):
            return holds(first, world) == holds(second, world)
        case (word, k, *parts):
            count = sum(holds(part, world) for part in parts)
            return {"atleast": count >= k, "atmost": count <= k, "exactly": count == k}[word]


def written(formula):
    match formula:
        case ("true",):
            return "true"
        case ("event", name):
            return name
        case ("is", name, value):
            return f"({name} is {value})"
        case ("not", part):
            return f"(not {written(part)})"
        case ("atleast" | "atmost" | "exactly" as word, k, *parts):
            return f"{word}({k}, {', '.join(map(written, parts))})"
        case (word, *parts):
            return "(" + f" {word} ".join(map(written, parts)) + ")"


@dataclass(frozen=True)
class Term:
    event: tuple
    condition: tuple = TRUE

    def __str__(self):
        return f"P({written(self.event)}" + (")" if self.condition == TRUE else f" | {written(self.condition)})")


@dataclass(frozen=True)
class Always:
    formula: tuple

    def __str__(self):
        return f"always {written(self.formula)}"

    def groups(self, worlds):
        return []


@dataclass(frozen=True)
class Range:
    term: Term
    lower: Fraction | None
    upper: Fraction | None

    def __str__(self):
        if self.lower is None:
            return f"{self.term} <= {self.upper}"
        if self.upper is None:
            return f"{self.term} >= {self.lower}"
        return f"{self.term} " + (f"= {self.lower}" if self.lower == self.upper else f"in [{self.lower}, {self.upper}]")

    def groups(self, worlds):
        """Each group is a condition, as 0 or 1 for each world, and integer rows that must not be negative."""
        given = [int(holds(self.term.condition, world)) for world in worlds]
        event = [int(holds(self.term.event, world)) for world in worlds]
        rows = [
            [sign * c * (e * limit.denominator - limit.numerator) for c, e in zip(given, event, strict=True)]
            for sign, limit in ((1, self.lower), (-1, self.upper))
            if limit is not None
        ]
        return [(given, rows)]


@dataclass(frozen=True)
class Exchangeable:
    events: tuple[str, ...]
    condition: tuple = TRUE

    def __str__(self):
        given = "" if self.condition == TRUE else f" given {written(self.condition)}"
        return f"exchangeable {', '.join(self.events)}{given}"

    def groups(self, worlds):
        """For each count, each pattern has at least the mass of the next, round a circle."""
        seen = [
            tuple(world[name] for name in self.events) if holds(self.condition, world) else None for world in worlds
        ]
        everything = list(itertools.product((False, True), repeat=len(self.events)))
        for count in range(1, len(self.events)):
            patterns = [pattern for pattern in everything if sum(pattern) == count]
            pairs = zip(patterns, patterns[1:] + patterns[:1], strict=True)
            rows = [[(found == one) - (found == other) for found in seen] for one, other in pairs]
            if any(given := [int(found in patterns) for found in seen]):
                yield given, rows


@dataclass(frozen=True)
class Model:
    """`variables` maps each name to its values, or to None for an event."""

    variables: dict
    statements: tuple
    queries: tuple[Term, ...] = ()

    def text(self):
        declarations = [
            f"variable {name} in {{{', '.join(values)}}}" if values else f"events {name}"
            for name, values in self.variables.items()
        ]
        return (
            "\n".join([*declarations, *map(str, self.statements), *(f"ask {query}" for query in self.queries)]) + "\n"
        )

    @cached_property
    def by_line(self):
        return dict(enumerate(self.statements, len(self.variables) + 1))

    def only(self, lines):
        return replace(self, statements=tuple(self.by_line[line] for line in lines))

    @cached_property
    def worlds(self):
        choices = itertools.product(*(values or (False, True) for values in self.variables.values()))
        logic = [statement.formula for statement in self.statements if isinstance(statement, Always)]
        worlds = (dict(zip(self.variables, choice, strict=True)) for choice in choices)
        return [world for world in worlds if all(holds(formula, world) for formula in logic)]

    @cached_property
    def groups(self):
        return [group for statement in self.statements for group in statement.groups(self.worlds)]

    def consistent(self):
        return bool(self.worlds) and not self._left_over(FALSE)

    def bounds(self, term):
        """The least and greatest value of the term in a consistent model."""
        given = [int(holds(term.condition, world)) for world in self.worlds]
        rows = [row for _, rows in self._left_over(term.condition) for row in rows]
        event = [c * holds(term.event, world) for c, world in zip(given, self.worlds, strict=True)]
        opposite = [c - e for c, e in zip(given, event, strict=True)]
        return 1 - maximise(opposite, given, rows)[0], maximise(event, given, rows)[0]

    def tightened(self):
        """For each line with a limit that cannot be reached, the range that can."""
        ranges = {line: stated for line, stated in self.by_line.items() if isinstance(stated, Range)}
        reached = {line: self.bounds(stated.term) for line, stated in ranges.items() if stated.lower != stated.upper}
        return {
            line: (least, most)
            for line, (least, most) in reached.items()
            if ranges[line].lower not in (None, least) or ranges[line].upper not in (None, most)
        }

    def verdict(self):
        if not self.consistent():
            return "incoherent"
        return "loose" if self.tightened() else "coherent"

    def _left_over(self, null):
        """The groups that no sequence of layers can settle while the formula `null` has no mass."""
        groups = self.groups
        allowed = [not holds(null, world) for world in self.worlds]
        while groups:
            union = [int(free and any(given[i] for given, _ in groups)) for i, free in enumerate(allowed)]
            rows = [[a * inside for a, inside in zip(row, union, strict=True)] for _, rows in groups for row in rows]
            mass, support = maximise(union, union, rows)
            if not mass:
                break
            groups = [group for group in groups if not any(group[0][i] for i in support)]
        return groups


def maximise(objective, scale, rows):
    """The greatest `objective.x` with `scale.x <= 1`, `rows.x >= 0` and `x >= 0`, and where that x is positive.

    The simplex method from the origin, by Bland's rule, on a table of integers over a common denominator.
    """
    table = [[*(-a for a in row), 0] for row in rows] + [[*scale, 1], [*(-a for a in objective), 0]]
    outside = list(range(len(objective)))
    inside = list(range(len(objective), len(objective) + len(rows) + 1))
    denominator = 1
    while entering := [j for j in range(len(outside)) if table[-1][j] < 0]:
        j = min(entering, key=outside.__getitem__)
        leaving = (i for i in range(len(inside)) if table[i][j] > 0)
        i = min(leaving, key=lambda i: (table[i][-1] and Fraction(table[i][-1], table[i][j]), inside[i]))
        pivot_row, pivot = table[i], table[i][j]
        for k, row in enumerate(table):
            if k != i:
                factor = row[j]
                table[k] = [(a * pivot - factor * b) // denominator for a, b in zip(row, pivot_row, strict=True)]
                table[k][j] = -factor
        pivot_row[j], denominator = denominator, pivot
        inside[i], outside[j] = outside[j], inside[i]
    support = [index for index, row in zip(inside, table, strict=False) if index < len(objective) and row[-1]]
    return Fraction(table[-1][-1], denominator), support
